// Turns a model's Markdown into elements. No HTML is ever parsed, and nothing is fetched. Text that is still
// arriving is fine: an open fence is code so far, and any other unfinished mark is plain text.
import type { ComponentChild } from 'preact';
import { strings } from '../strings';

const MAX_DEPTH = 6;
const MAX_COLUMNS = 24;
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}#{1,6} +/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})(?:[-*+]|(\d{1,9})[.)]) +/;
const DIVIDER = /^(?=.*\|)[ |:]*-[ |:-]*$/;

export const markdown = (text: string) => blocks(text.split(/\r?\n/), 0);

function blocks(lines: string[], depth: number): ComponentChild[] {
  if (depth > MAX_DEPTH) return [lines.join('\n')];
  const out: ComponentChild[] = [];
  let at = 0;
  const take = (belongs: (line: string) => unknown) => {
    const from = at;
    while (at < lines.length && belongs(lines[at]!)) at++;
    return lines.slice(from, at);
  };
  const atTable = () => lines[at]!.includes('|') && DIVIDER.test(lines[at + 1] ?? '');

  while (at < lines.length) {
    const line = lines[at]!;
    const fence = FENCE.exec(line)?.[1];
    const item = ITEM.exec(line);
    if (!line.trim()) {
      at++;
    } else if (fence) {
      at++;
      out.push(<pre dir="ltr">{take((next) => !next.trimStart().startsWith(fence)).join('\n')}</pre>);
      at++;
    } else if (HEADING.test(line)) {
      out.push(<h2 dir="auto">{inline(lines[at++]!.replace(HEADING, ''))}</h2>);
    } else if (RULE.test(line)) {
      at++;
      out.push(<hr />);
    } else if (QUOTE.test(line)) {
      const quoted = take((next) => QUOTE.test(next)).map((next) => next.replace(QUOTE, ''));
      out.push(<blockquote>{blocks(quoted, depth + 1)}</blockquote>);
    } else if (item) {
      const items: ComponentChild[] = [];
      const inside = ' '.repeat(item[1]!.length + 2);
      for (let mark: string[] | null = item; mark && !mark[2] === !item[2]; mark = ITEM.exec(lines[at] ?? '')) {
        const width = mark[0]!.length;
        const first = lines[at++]!.slice(width);
        const rest = take((next) => !next.trim() || next.startsWith(inside));
        const body = rest.map((next) => next.slice(Math.min(width, next.length - next.trimStart().length)));
        items.push(<li>{blocks([first, ...body], depth + 1)}</li>);
      }
      const side = RIGHT_TO_LEFT.test(line) ? 'rtl' : 'ltr';
      out.push(
        item[2] ? (
          <ol dir={side} start={Number(item[2])}>
            {items}
          </ol>
        ) : (
          <ul dir={side}>{items}</ul>
        ),
      );
    } else if (atTable()) {
      at += 2;
      out.push(
        table(
          line,
          take((next) => next.includes('|')),
        ),
      );
    } else {
      at++;
      const rest = take(
        (next) => next.trim() && !atTable() && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((start) => start.test(next)),
      );
      out.push(<p dir="auto">{inline([line, ...rest].join('\n'))}</p>);
    }
  }
  return out;
}

/** A list's `dir="auto"` would skip its paragraphs, which have their own. */
const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}]/u;

function table(head: string, rows: string[]) {
  const cells = (row: string, Cell: 'th' | 'td') =>
    row
      .trim()
      .replaceAll(/^\||\|$/g, '')
      .split(/(?<!\\)\|/)
      .map((cell, i) => <Cell key={i}>{inline(cell.trim())}</Cell>);
  const heads = cells(head, 'th');
  if (heads.length > MAX_COLUMNS) return <pre>{[head, ...rows].join('\n')}</pre>;
  return (
    <table dir="auto">
      <thead>
        <tr>{heads}</tr>
      </thead>
      <tbody>
        {rows.map((row, i) => (
          <tr key={i}>{cells(row, 'td')}</tr>
        ))}
      </tbody>
    </table>
  );
}

// Every span has a longest length, so that a mark with no partner costs a bounded search.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,2})(?<code>[^`].{0,500}?)\k<ticks>/,
    /(?<image>!?)\[(?<label>[^[\]]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,2000})(?: "[^"]{0,200}")?\)/,
    /(?<bare>https?:\/\/[^\s<>"]{0,2000}[\p{L}\p{N}/=])/u,
    /(?<pair>\*\*|~~|(?<![\p{L}\p{N}])__)(?<paired>\S.{0,500}?)(?<!\s)\k<pair>(?!\*)/u,
    /(?<![\p{L}\p{N}*_])(?<single>[*_])(?<stressed>[^\s*_].{0,500}?)(?<![\s*])\k<single>(?![\p{L}\p{N}*])/u,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gu',
);

function inline(text: string, depth = 0): ComponentChild[] {
  if (depth > MAX_DEPTH) return [text];
  const out: ComponentChild[] = [];
  let at = 0;
  for (const match of text.matchAll(INLINE)) {
    const { escaped, code, image, label, target, bare, pair, paired, stressed } = match.groups!;
    out.push(text.slice(at, match.index));
    at = match.index + match[0].length;
    if (escaped) out.push(escaped);
    else if (code) out.push(<code dir="ltr">{code}</code>);
    else if (target) out.push(link(target, image ? `${strings.transcript.image}: ${label}` : label!) ?? match[0]);
    else if (bare) out.push(link(bare, bare) ?? bare);
    else if (pair === '~~') out.push(<s>{inline(paired!, depth + 1)}</s>);
    else if (pair) out.push(<strong>{inline(paired!, depth + 1)}</strong>);
    else out.push(<em>{inline(stressed!, depth + 1)}</em>);
  }
  return [...out, text.slice(at)];
}

/** Only web and mail addresses become links, and a label never hides where one leads. */
function link(target: string, label: string) {
  if (!URL.canParse(target)) return undefined;
  const { protocol, username, password, href, host, pathname } = new URL(target);
  if (!['https:', 'http:', 'mailto:'].includes(protocol) || username || password) return undefined;
  const place = host || pathname;
  return (
    <>
      <a href={href} target="_blank" rel="noopener noreferrer nofollow">
        <bdi>{label === target || !label.trim() ? href : label}</bdi>
      </a>
      {label !== target && label !== place && (
        <>
          {' '}
          <bdi class="fine" dir="ltr">
            ({place})
          </bdi>
        </>
      )}
    </>
  );
}
