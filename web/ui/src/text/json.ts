// Lays out JSON without parsing its values: JSON.parse would round large integers and drop repeated keys.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
const opens = (token?: string) => token === '{' || token === '[';
const closes = (token?: string) => token === '}' || token === ']';

export interface Field {
  name: string;
  /** A string's own text, or else indented JSON. */
  value: string;
  isText: boolean;
}

/** The members of a JSON object, in order. Any other JSON is one field with no name. */
export function fields(json: string): Field[] {
  const tokens = json.match(TOKEN) ?? [];
  if (tokens[0] !== '{') return [field('', tokens)];
  const found: Field[] = [];
  let depth = 0;
  let start = 1;
  for (const [i, token] of tokens.entries()) {
    if (opens(token)) depth++;
    if (depth === 1 && (token === ',' || token === '}') && i > start) {
      found.push(field(JSON.parse(tokens[start]!), tokens.slice(start + 2, i)));
      start = i + 1;
    }
    if (closes(token)) depth--;
  }
  return found;
}

function field(name: string, tokens: string[]): Field {
  const text: string = tokens[0]?.startsWith('"') ? JSON.parse(tokens[0]) : '';
  return text.trim() ? { name, value: text, isText: true } : { name, value: indent(tokens), isText: false };
}

function indent(tokens: string[]): string {
  let depth = 0;
  const line = () => `\n${'  '.repeat(depth)}`;
  const laidOut = tokens.map((token, i) => {
    if (opens(token) && !closes(tokens[i + 1])) {
      depth++;
      return token + line();
    }
    if (closes(token) && !opens(tokens[i - 1])) {
      depth--;
      return line() + token;
    }
    if (token === ',') return token + line();
    return token === ':' ? ': ' : token;
  });
  return laidOut.join('');
}
