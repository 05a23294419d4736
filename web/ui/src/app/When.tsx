import { language } from '../language';

const formats = new Map<string, Intl.DateTimeFormat>();

/** A moment, in the page's language and the device's region. */
export function When({ time }: { time: string }) {
  const locale = navigator.languages.find((tag) => tag.startsWith(language())) ?? language();
  if (!formats.has(locale)) {
    formats.set(
      locale,
      new Intl.DateTimeFormat(locale, { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' }),
    );
  }
  return <time dateTime={time}>{formats.get(locale)!.format(new Date(time))}</time>;
}
