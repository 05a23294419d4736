import { strings } from '../strings';
import { reveal } from '../text/hidden';

/** Text from a tool or a model, shown so that no character in it can hide or move another. */
export function Literal({ text }: { text: string }) {
  return <bdi dir="ltr">{reveal(text).map((run, i) => (run.hidden ? <mark key={i}>{run.text}</mark> : run.text))}</bdi>;
}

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
