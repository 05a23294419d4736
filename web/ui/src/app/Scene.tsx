import type { ComponentChildren } from 'preact';
import { Avatar } from '../components/Avatar';
import { callState } from '../components/CallBar';
import { lazy } from '../components/lazy';
import { Orb } from '../components/Orb';
import { TranscriptView } from '../components/TranscriptView';
import { Welcome } from '../components/Welcome';
import type { Session } from '../state/session';
import type { Entry } from '../state/transcript';
import { underway } from '../state/work';

const Work = lazy(async () => (await import('../work/Work')).Work);

export interface Staging {
  /** The assistant takes the place of the transcript. */
  staged: boolean;
  /** Whether the stage shows the latest words. */
  captions: boolean;
  /** Agents' cards are drawn under their activities, rather than over the conversation. */
  holdsCards?: boolean;
}

interface Props extends Staging {
  session: Session;
  /** What to show before anything is said. */
  children: ComponentChildren;
}

/** The conversation itself: a welcome, a transcript, or a stage with the avatar or the orb. */
export function Scene({ session, staged, captions, holdsCards = false, children }: Props) {
  const { call, conversation, notice, video } = session;
  if (!conversation.thread && !call) {
    return <Welcome session={session}>{children}</Welcome>;
  }

  // The server also stores what the notice bar says; once on the screen is enough.
  const all = conversation.link === 'opening' ? [] : conversation.transcript.entries;
  const entries = all.filter(({ message, step }) =>
    step ? !conversation.work.tells(step) : message?.role !== 'notice' || message.text !== notice?.text,
  );
  const thinking = (call?.status ?? conversation).activity === 'thinking';
  const orb = <Orb state={call ? callState(call.status) : thinking ? 'thinking' : 'rest'} call={call} />;
  return (
    <>
      {video ? <Avatar stream={video} /> : staged && <div class="stage">{orb}</div>}
      <TranscriptView
        key={`${conversation.thread} ${staged}`}
        entries={staged ? latest(entries, captions) : entries}
        thinking={thinking && !staged}
        announce={!call && conversation.link === 'live'}
        label={staged ? 'captions' : 'label'}
        work={(entry) => <Work key={entry.id} entry={entry} session={session} holdsCards={holdsCards} />}
      >
        {children && (
          <div class="welcome">
            {orb}
            {children}
          </div>
        )}
      </TranscriptView>
    </>
  );
}

/** The last thing said and, even without captions, how this turn's tool calls went and the work that is still open. */
function latest(entries: Entry[], captions: boolean): Entry[] {
  const turn = entries.findLastIndex(({ message }) => message?.role === 'user');
  const said = entries.findLast(({ message }) => message);
  return entries.filter((entry, i) => {
    const work = entry.activity ?? entry.plan;
    if (work && (underway(work) || work.status === 'proposed')) return true;
    return entry.message ? captions && entry === said : i > turn;
  });
}
