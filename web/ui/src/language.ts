import { type Strings, strings } from './strings';

const translations = {
  es: () => import('./languages/es'),
  fr: () => import('./languages/fr'),
  ar: () => import('./languages/ar'),
};

export type Language = 'en' | keyof typeof translations;

/** Each language by its own name. */
export const languages: Record<Language, string> = { en: 'English', es: 'Español', fr: 'Français', ar: 'العربية' };

const english = overwrite({}, strings) as Strings;
let shown: Language = 'en';
let wanted: Language = 'en';

export const language = () => shown;

/** The language that the page has for a BCP 47 tag, if any. */
export function languageOf(tag: string): Language | undefined {
  const base = tag.trim().toLowerCase().split(/[-_]/)[0]!;
  return Object.hasOwn(languages, base) ? (base as Language) : undefined;
}

/**
 * Fills `strings` and sets the document's `lang` and `dir`; the caller then draws again. An unknown tag means
 * English, and a translation that cannot be fetched changes nothing.
 */
export async function setLanguage(tag: string): Promise<void> {
  const next = (wanted = languageOf(tag) ?? 'en');
  const words = next === 'en' ? english : (await translations[next]().catch(() => undefined))?.default;
  if (!words || next !== wanted) return;
  overwrite(strings, words);
  document.documentElement.lang = shown = next;
  document.documentElement.dir = next === 'ar' ? 'rtl' : 'ltr';
}

type Tree = Record<string, unknown>;

/** Works in place, since views hold on to parts of `strings`. */
function overwrite(target: Tree, source: Tree): Tree {
  for (const [key, value] of Object.entries(source)) {
    target[key] = typeof value === 'object' ? overwrite((target[key] ?? {}) as Tree, value as Tree) : value;
  }
  return target;
}
