/*! Sayso (Apache-2.0). The page includes Preact (MIT), (c) Jason Miller. */
function n(t){let e=new CSSStyleSheet;e.replaceSync(t),document.adoptedStyleSheets.push(e)}export{n as a};
