import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { launchChromium, openConsole, type ConsoleTab } from '#support/browser';

/** One browser for a test file. A test fails if any of its tabs logged an error that it didn't expect. */
export function useBrowser() {
  let browser: Browser;
  let tabs: (ConsoleTab & { expected?: RegExp })[] = [];
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterEach(async () => {
    const faults = tabs.flatMap(({ faults, expected }) => faults.filter((fault) => !expected?.test(fault)));
    await Promise.all(tabs.map(({ page }) => page.context().close()));
    tabs = [];
    expect(faults).toEqual([]);
  });
  afterAll(() => browser?.close());
  return async (
    url: string,
    key?: string,
    { expected, ...options }: BrowserContextOptions & { expected?: RegExp } = {},
  ) => {
    const tab = await openConsole(browser, url, key, options);
    tabs.push({ ...tab, expected });
    return tab.page;
  };
}

type Scope = Page | Locator;

export const button = (scope: Scope, name: string | RegExp) => scope.getByRole('button', { name, exact: true });
export const link = (scope: Scope, name: string) => scope.getByRole('link', { name, exact: true });
export const region = (scope: Scope, name: string | RegExp) => scope.getByRole('region', { name, exact: true });
export const field = (scope: Scope, name: string) => scope.getByLabel(name, { exact: true });
export const editor = (page: Page) => page.getByRole('textbox', { name: 'Cedar text' });

export const textOf = (locator: Locator) => expect.poll(() => locator.innerText(), { timeout: 20_000 });

export async function replaceText(page: Page, cedar: string) {
  await editor(page).press('ControlOrMeta+a');
  await page.keyboard.insertText(cedar);
}

/** The number in one of a card's tiles. */
export async function figure(scope: Scope, name: string) {
  const text = await scope.getByRole('group', { name, exact: true }).locator('strong').innerText();
  return Number(text.replaceAll(',', ''));
}
