import { languageOf, setLanguage } from '../language';
import { stored } from '../state/address';
import { setTheme, type Theme } from '../theme';

const KEY = 'sayso.preferences';

interface Choices {
  language?: string;
  theme: Theme;
  microphone?: string;
  transcript: boolean;
  captions: boolean;
}

const saved = (): Partial<Choices> | null => stored((storage) => JSON.parse(storage.getItem(KEY) ?? '{}'));

/** How the learner likes the page on this browser. Every tab follows them. */
export class Preferences {
  chosen: Choices = { theme: 'auto', transcript: true, captions: true, ...saved() };

  constructor(private readonly changed: () => void) {
    addEventListener('storage', ({ key }) => key === KEY && this.apply({ microphone: undefined, ...saved() }));
  }

  choose(change: Partial<Choices>) {
    void this.apply(change);
    stored((storage) => storage.setItem(KEY, JSON.stringify(this.chosen)));
  }

  async apply(change?: Partial<Choices>) {
    this.chosen = { ...this.chosen, ...change };
    setTheme(this.chosen.theme);
    await setLanguage(this.chosen.language ?? navigator.languages.find(languageOf) ?? 'en');
    this.changed();
  }
}
