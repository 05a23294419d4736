import { strings } from '../strings';
import { reveal, splitByDirection } from '../text/hidden';

/** Text from a tool or a model, shown so that no character in it can hide or move another. */
export function Literal({ text }: { text: string }) {
  return (
    <bdi dir="ltr">
      {reveal(text).map((run, i) => (run.hidden ? <mark key={i}>{run.text}</mark> : isolate(run.text)))}
    </bdi>
  );
}

/** A right-to-left phrase reads its own way, but cannot pull the digits and punctuation around it along. */
const isolate = (text: string) => splitByDirection(text).map((part, i) => (i % 2 ? <bdi key={i}>{part}</bdi> : part));

export function ToolName({ of: { tool, connector } }: { of: { tool: string; connector: string } }) {
  return (
    <span class="tool-name">
      <code>
        <Literal text={tool} />
      </code>{' '}
      {connector && (
        <span>
          {strings.card.on} <Literal text={connector} />
        </span>
      )}
    </span>
  );
}

/** Who asks, when that is not the conversation's own assistant. */
export function Requester({ of: { requester } }: { of: { requester?: string } }) {
  if (!requester) return null;
  return (
    <span class="requester">
      {strings.card.askedBy} <Literal text={requester} />
    </span>
  );
}
