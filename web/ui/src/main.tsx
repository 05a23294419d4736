import { render } from 'preact';
import { App } from './components/App';
import { Gate } from './components/Gate';
import {
  forgetToken,
  linkedThread,
  linkedToken,
  onTokenForgotten,
  showThreadInAddress,
  takeToken,
} from './state/address';
import { Session } from './state/session';
import './styles/index.css';

const root = document.getElementById('app')!;

function run(token: string) {
  let queued = false;
  const draw = () => {
    queued = false;
    render(<App session={session} />, root);
  };
  const session = new Session(new URL('.', location.href), token, {
    changed() {
      if (!queued) queueMicrotask(draw);
      queued = true;
    },
    threadOpened: showThreadInAddress,
    signedOut: () => forgetToken(token),
  });
  void session.load(linkedThread());

  onTokenForgotten(() => session.signOut());
  addEventListener('focus', () => session.refresh());
  addEventListener('pagehide', () => session.leave());
}

// A link opened over this page changes only the fragment, and a page back from the cache has already left its session.
addEventListener('hashchange', () => (linkedToken() || linkedThread()) && location.reload());
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());

const token = takeToken();
if (token) run(token);
else render(<Gate reason="signed_out" />, root);
