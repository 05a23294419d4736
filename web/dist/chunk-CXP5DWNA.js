var e="sayso-audio";export{e as a};
