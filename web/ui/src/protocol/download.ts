/** Saves an answer as a file. A plain link could not have carried the token. */
export async function saveAs(name: string, response: Response) {
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // the download reads it in its own time
}
