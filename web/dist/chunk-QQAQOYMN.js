/*! Sayso (Apache-2.0). The page includes Preact (MIT), (c) Jason Miller. */
var e="sayso-audio";export{e as a};
