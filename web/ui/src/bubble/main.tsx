import { render } from 'preact';
import { Bubble } from './Bubble';
import { Controller } from './controller';
import './bubble.css';

const link = new URLSearchParams(location.hash.slice(1));
if (location.hash) history.replaceState(null, '', location.pathname);

let queued = false;
const controller = new Controller(link, () => {
  if (queued) return;
  queued = true;
  queueMicrotask(() => {
    queued = false;
    render(<Bubble controller={controller} />, document.getElementById('bubble')!);
  });
});

// A page back from the cache has already left its session.
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());
