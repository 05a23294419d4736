/** Adds the styles of a part that is loaded on demand. A <style> element would need a looser policy. */
export function adopt(css: string) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  document.adoptedStyleSheets.push(sheet);
}
