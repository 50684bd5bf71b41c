export const THEMES = ['system', 'light', 'dark'] as const;
export type Theme = (typeof THEMES)[number];

const ITEM = 'mcp-pdp.theme';

export function storedTheme(): Theme {
  return THEMES.find((theme) => theme === localStorage.getItem(ITEM)) ?? 'system';
}

export function applyTheme(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem(ITEM, theme);
}
