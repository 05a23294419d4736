export type Theme = 'light' | 'dark' | 'auto';

/** Every colour is a `light-dark()` pair, so the colour scheme is all there is to set. */
export function setTheme(theme: Theme) {
  document.documentElement.style.colorScheme = theme === 'auto' ? '' : theme;
}
