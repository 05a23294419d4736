import { useRef } from 'preact/hooks';
import { verbatim } from './fields';

const INDENT = '    ';

interface Props {
  id?: string;
  value: string;
  onInput(value: string): void;
  /** A line to mark as being at fault. */
  marked?: number;
}

/** A text area with line numbers that indents as Python does. After Escape, Tab leaves it. */
export function CodeEditor({ value, onInput, marked, ...control }: Props) {
  const leavingRef = useRef(false);
  const lines = value.split('\n');

  function press(event: KeyboardEvent) {
    const box = event.currentTarget as HTMLTextAreaElement;
    const leaving = leavingRef.current;
    if (event.key !== 'Shift') leavingRef.current = event.key === 'Escape';
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.key === 'Enter') breakLine(box);
    else if (event.key === 'Tab' && !leaving) indent(box, event.shiftKey);
    else return;
    event.preventDefault();
  }

  return (
    <div class="code-editor">
      <div aria-hidden="true">
        {lines.map((_, i) => (
          <span key={i} class={i + 1 === marked ? 'marked' : undefined}>
            {i + 1}
          </span>
        ))}
      </div>
      <textarea
        {...control}
        {...verbatim}
        dir="ltr"
        wrap="off"
        rows={Math.max(lines.length + 1, 12)}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={press}
      />
    </div>
  );
}

/** Nothing else edits a text area and keeps its undo history. */
const type = (text: string) => document.execCommand('insertText', false, text);
const lineStart = ({ value, selectionStart }: HTMLTextAreaElement) =>
  value.slice(0, selectionStart).lastIndexOf('\n') + 1;

function breakLine(box: HTMLTextAreaElement) {
  const line = box.value.slice(lineStart(box), box.selectionStart);
  type(`\n${/^\s*/.exec(line)![0]}${line.trimEnd().endsWith(':') ? INDENT : ''}`);
}

function indent(box: HTMLTextAreaElement, out: boolean) {
  const { selectionStart, selectionEnd, value } = box;
  if (selectionStart === selectionEnd && !out) return type(INDENT);
  const start = lineStart(box);
  const end = selectionEnd + (value[selectionEnd - 1] === '\n' ? 0 : value.slice(selectionEnd).search(/$/m));
  const block = value.slice(start, end);
  const moved = out ? block.replaceAll(/^( {1,4}|\t)/gm, '') : block.replaceAll(/^(?=.)/gm, INDENT);
  if (moved === block) return false;
  box.setSelectionRange(start, end);
  type(moved);
  if (selectionStart !== selectionEnd) box.setSelectionRange(start, start + moved.length);
  return true;
}
