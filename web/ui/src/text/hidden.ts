/**
 * Runs of characters that draw nothing, pass for a space or reorder their neighbours, and
 * piles of accents tall enough to cover another line. Plain spaces and line breaks are left alone.
 */
const HIDDEN = /((?:(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+|\p{M}{5,})/u;

const codePoint = (character: string) => `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`;

export const hasHidden = (text: string) => HIDDEN.test(text);

/** Splits text into runs to show as they are and runs spelled out as code points. */
export function reveal(text: string): { text: string; hidden: boolean }[] {
  return text
    .split(HIDDEN)
    .map((run, i) =>
      i % 2 ? { text: Array.from(run, codePoint).join(' '), hidden: true } : { text: run, hidden: false },
    );
}

const RTL = String.raw`[\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC\u{10800}-\u{10FFF}\u{1E800}-\u{1EFFF}]+`;
const RTL_PHRASE = new RegExp(`(${RTL}(?: ${RTL})*)`, 'u');

/** Splits text so that every second part is a phrase in a right-to-left script. */
export const splitByDirection = (text: string) => text.split(RTL_PHRASE);
