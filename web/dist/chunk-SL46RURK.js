/*! Sayso (Apache-2.0). The page includes Preact (MIT), (c) Jason Miller. */
var r=t=>`${Math.floor(t/60)}:${String(t%60).padStart(2,"0")}`;export{r as a};
