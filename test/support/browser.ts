import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
export const OFFLINE = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-first-run',
  '--disable-quic',
];

export function findChromium(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find((file) => existsSync(file));
  const executablePath = process.env.CHROMIUM ?? onPath;
  if (!executablePath) throw new Error('Chromium is not on PATH: install it, or set CHROMIUM to its executable');
  return executablePath;
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(), args: OFFLINE });
}

export interface ConsoleTab {
  page: Page;
  /** Console errors (policy violations among them), uncaught errors and requests to any other origin. */
  faults: string[];
}

/** A fresh browser profile at `url`. With a `key`, it signs in and waits for the screen. */
export async function openConsole(
  browser: Browser,
  url: string,
  key?: string,
  options?: BrowserContextOptions,
): Promise<ConsoleTab> {
  const { origin } = new URL(url);
  const page = await (
    await browser.newContext({ baseURL: origin, viewport: { width: 1360, height: 900 }, ...options })
  ).newPage();
  const faults: string[] = [];
  page.setDefaultTimeout(20_000);
  page.on(
    'console',
    (message) => message.type() === 'error' && faults.push(`${message.text()} (${message.location().url})`),
  );
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'request',
    (request) => new URL(request.url()).origin === origin || faults.push(`requested ${request.url()}`),
  );
  await page.goto(url);
  if (key) {
    await signIn(page, key);
    await page.locator('main#main').waitFor();
  }
  return { page, faults };
}

export async function signIn(page: Page, key: string): Promise<void> {
  await page.getByLabel('Key', { exact: true }).fill(key);
  await page.keyboard.press('Enter');
}

declare const document: { querySelector(selector: string): unknown };

/** Waits for a frame in which the selector matches, and gives the milliseconds since the navigation began. */
export async function shownAt(page: Page, selector: string): Promise<number> {
  const time = await page.waitForFunction(
    (wanted) => (document.querySelector(wanted) ? performance.now() : 0),
    selector,
  );
  return time.jsonValue();
}

/** The same, for a screen that has a title and on which nothing is still loading. */
export function settled(page: Page): Promise<number> {
  return shownAt(page, 'body:has(h1):not(:has([role=progressbar], [aria-busy=true]))');
}
