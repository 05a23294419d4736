// Reads the flat JSON Schema of an MCP elicitation, and what a learner types into it.
import { strings } from '../strings';

const words = strings.question.faults;

interface Choices {
  enum?: string[];
  enumNames?: string[];
  oneOf?: { const: string; title?: string }[];
  anyOf?: { const: string; title?: string }[];
}

interface Property extends Choices {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  format?: string;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  minItems?: number;
  maxItems?: number;
  items?: Choices;
}

export interface Schema {
  properties?: Record<string, Property>;
  required?: string[];
}

export interface Field extends Property {
  name: string;
  required: boolean;
  /** The value and the name of each thing that can be picked. */
  options?: [string, string][];
}

/** What a control holds: its text, whether it is ticked, or what is picked in it. */
export type Draft = string | boolean | string[];

export function fieldsOf({ properties, required }: Schema = {}): Field[] {
  return Object.entries(properties ?? {}).map(([name, property]) => {
    const { enum: values, enumNames, oneOf, anyOf } = property.items ?? property;
    const options =
      (oneOf ?? anyOf)?.map((option): [string, string] => [option.const, option.title || option.const]) ??
      values?.map((value, i): [string, string] => [value, enumNames?.[i] || value]);
    return { ...property, name, required: !!required?.includes(name), options };
  });
}

export function firstDraft({ type, format, default: given }: Field): Draft {
  if (type === 'boolean') return given === true;
  if (type === 'array') return Array.isArray(given) ? given : [];
  const time = format === 'date-time' && new Date(String(given));
  if (!time) return String(given ?? '');
  // The control shows the device's own time, with no zone.
  return isNaN(+time) ? '' : new Date(+time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** A draft's value, which is undefined for an optional field left empty, or what is wrong with it. */
export function read(field: Field, draft: Draft): { value?: unknown; fault?: string } {
  if (typeof draft === 'boolean') return { value: draft };
  const given = typeof draft === 'string' && !field.options ? draft.trim() : draft;
  if (given.length === 0) return field.required ? { fault: words.required } : {};
  if (Array.isArray(given))
    return { value: given, fault: outside(given.length, field.minItems, field.maxItems, words.picks) };
  if (field.type === 'number' || field.type === 'integer') return readNumber(field, given);
  if (field.format === 'date-time')
    return isNaN(Date.parse(given)) ? { fault: words.date } : { value: new Date(given) };
  if (field.format === 'email' && !/^[^\s@]+@[^\s@]+$/.test(given)) return { fault: words.email };
  if (field.format === 'uri' && !URL.canParse(given)) return { fault: words.uri };
  return { value: given, fault: outside([...given].length, field.minLength, field.maxLength, words.length) };
}

function readNumber({ type, minimum, maximum }: Field, typed: string) {
  const text = typed.replaceAll(/[٠-٩۰-۹]/g, (digit) => String(digit.charCodeAt(0) % 16)).replace(/٫|,(?!\d{3}$)/, '.'); // "1,500" could be either of two numbers, so it is refused
  const value = Number(text);
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) || !isFinite(value)) return { fault: words.number };
  if (type === 'integer' && !Number.isInteger(value)) return { fault: words.integer };
  // Past this, the number sent would not be the one typed.
  const most = type === 'integer' ? Number.MAX_SAFE_INTEGER : Infinity;
  return { value, fault: outside(value, minimum, maximum, words.size) ?? outside(value, -most, most, words.size) };
}

type Bounds = Record<'min' | 'max', (bound: number) => string>;

function outside(amount: number, min: number | undefined, max: number | undefined, say: Bounds) {
  if (min !== undefined && amount < min) return say.min(min);
  return max !== undefined && amount > max ? say.max(max) : undefined;
}
