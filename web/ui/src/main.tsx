import { render } from 'preact';
import { App } from './app/App';
import { Preferences } from './app/preferences';
import { Gate } from './app/Gate';
import { setLanguage } from './language';
import { administers } from './protocol/roles';
import {
  forgetToken,
  linkedAssistant,
  linkedCall,
  linkedThread,
  linkedToken,
  onTokenChanged,
  showThreadInAddress,
  takeToken,
} from './state/address';
import { Session } from './state/session';
import { strings } from './strings';
import './styles/index.css';
import './app/styles/index.css';

const root = document.getElementById('app')!;
const link = { assistant: linkedAssistant(), thread: linkedThread(), call: linkedCall() };
const token = await takeToken(async (who) => {
  await setLanguage(navigator.language);
  return strings.gate.switchTo(who);
});

let queued = false;
function changed() {
  if (!queued) queueMicrotask(draw);
  queued = true;
}

function draw() {
  queued = false;
  render(session ? <App session={session} preferences={preferences} /> : <Gate reason="signed_out" />, root);
}

const preferences = new Preferences(() => {
  session?.chooseMicrophone(preferences.chosen.microphone);
  changed();
});
const session: Session | undefined = token
  ? new Session(new URL('.', location.href), token, {
      changed,
      threadOpened: showThreadInAddress,
      signedOut: () => forgetToken(token),
    })
  : undefined;

onTokenChanged((next) => {
  if (!next) session?.signOut();
  else if (session?.phase !== 'ready') location.reload();
});
addEventListener('focus', () => session?.refresh());
addEventListener('pagehide', () => session?.leave());
// A link opened over this page changes only the fragment, and a page back from the cache has already left its session.
addEventListener(
  'hashchange',
  () => (linkedToken() || linkedThread() || location.hash.includes('assistant=')) && location.reload(),
);
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());

await preferences.apply();
await session?.load(link.thread);
if (session?.phase === 'ready' && link.assistant && !session.conversation.thread) {
  const assistant = session.assistants.find(({ name }) => name === link.assistant);
  if (assistant) session.choose(assistant);
  else session.notice = { text: strings.welcome.unknownAssistant };
  // The console's "Try it". With no click behind it the browser may withhold sound, and the call bar then offers it.
  if (link.call && assistant?.voice && administers(session.me?.role)) session.startCall();
  changed();
}
