// Both steps of an LTI launch. The first keeps a proof in this browser and goes to the platform; the second, when the
// platform has answered, trades the proof for the learner's token. No cookie is involved.

const { platform, nonce, proof, next, frame, auth } = document.body.dataset;
const key = `sayso.lti.${nonce}`;
const PATIENCE_MS = 1500;

function show(id) {
  for (const section of document.querySelectorAll('section')) section.hidden = section.id !== id;
}

/** Browsers that block site data in frames throw. */
function inThisTab(access) {
  try {
    return access(sessionStorage);
  } catch {
    return null;
  }
}

/** Uses the platform's storage, if it offers any. Only the origin of its auth address is told or believed. */
function inPlatform(subject, fields) {
  const { origin } = new URL(auth);
  const id = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const host = parent === window ? opener : parent;
  if (!frame || !host) return null;
  return new Promise((resolve) => {
    addEventListener('message', ({ origin: from, data }) => {
      if (from === origin && data?.message_id === id && data.subject === `${subject}.response`) resolve(data.error ? null : data);
    });
    setTimeout(resolve, PATIENCE_MS, null);
    (frame === '_parent' ? host : host.frames[frame]).postMessage({ subject, message_id: id, key, ...fields }, origin);
  }).catch(() => null); // the frame that it named is not there
}

async function begin() {
  const keptHere = inThisTab((storage) => {
    storage.setItem(key, proof);
    return true;
  });
  const keptThere = await inPlatform('lti.put_data', { value: proof });
  if (keptHere || keptThere) location.replace(next);
  else if (parent !== window) show('window');
  else throw new Error('this browser blocks all site data; allow it for this site');
}

async function finish() {
  const kept = inThisTab((storage) => storage.getItem(key)) ?? (await inPlatform('lti.get_data'))?.value;
  inThisTab((storage) => storage.removeItem(key));
  const response = await fetch(`/v1/auth/lti/${platform}/finish`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ nonce, proof: kept ?? '' }),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  location.replace(answer.url);
}

try {
  await (next ? begin() : finish());
} catch (error) {
  document.getElementById('problem').textContent = error.message;
  show('failed');
}
