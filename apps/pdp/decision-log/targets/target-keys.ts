import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import type { Target } from '#contracts';
import { TARGET_FORMS, valuesOf, type TargetFormName } from '#targets';

/*
 * A key is one value that a target is, is within or is named. Keys are stored, so their text must not change. The log
 * doesn't say which form made a value, and the catalog may have changed since, so the value's shape tells. Where it
 * leaves a doubt, a filter finds too much rather than too little.
 */

/** Each level is a row of the index. A deeper path is found as its folder at this level. */
const PATH_LEVELS = 32;
const LEADING_WORDS = 4;

const { path, url, email, sql, command } = TARGET_FORMS;

const keys = (prefix: string, values: (string | undefined)[]): string[] =>
  values.flatMap((value) => (value ? [`${prefix}:${value}`] : []));

/** The keys under which a logged target is found, the narrowest first. */
export function keysOfTarget({ value, truncated }: Omit<Target, 'kind'>): string[] {
  if (truncated) return [...keys('command', [value]), ...keys('name', [posix.basename(value)])];
  if (value.startsWith('/')) return keysOfPath(value);
  const shaped = (value.includes(':') ? keysOfUrl(value) : undefined) ?? keysOfTable(value) ?? keysOfAddress(value);
  return shaped ?? keysOfWords(value);
}

/** A request's own `resource` is logged as it was sent, so it can be a whole command, whatever it starts with. */
export function keysOfOwnResource(value: string): string[] {
  return [...keysOfTarget({ value }), ...(value.includes(' ') ? keysOfWords(value) : [])];
}

function keysOfPath(value: string): string[] {
  return [...keys('path', levelsOf(value)), ...keys('name', [posix.basename(value)])];
}

/** Whatever its scheme and port. */
function keysOfUrl(text: string): string[] | undefined {
  const value = normalized('url', text)[0] ?? text;
  if (value.startsWith('file:///')) return keysOfPath(unescape(value.slice('file://'.length)).normalize('NFC'));
  const { name: host, within } = url.describe!(value);
  if (!within) return undefined;
  const folders = levelsOf(/^[^/]*\/\/[^/]*(.*)$/s.exec(value)![1]!).filter((level) => level !== '/');
  return keys('url', [...folders.map((folder) => host + folder), ...within]);
}

function keysOfTable(value: string): string[] | undefined {
  const { name, within } = sql.describe!(value);
  return within && [...keys('sql', [value, ...within]), ...keys('name', [name])];
}

function keysOfAddress(value: string): string[] | undefined {
  const { within } = email.describe!(value);
  return within && keys('email', within);
}

function keysOfWords(value: string): string[] {
  return keys('text', [value, ...command.describe!(value).within!.slice(0, LEADING_WORDS)]);
}

/** The path without a final slash, and each folder above it. */
function levelsOf(value: string): string[] {
  const parts = value.split('/').filter((part) => part !== '');
  return path.describe!(`/${parts.slice(0, PATH_LEVELS).join('/')}`).within!;
}

/** The keys that a filter stands for: its text as it is, and as each form would write it. */
export function keysOfFilter(text: string): string[] {
  const asGiven = [text, ...normalized('lowercase', text)];
  const values = [...asGiven, path.spelling!.within(text), ...normalized('url', `https://${text}`)];
  // A spelling would cut a whole URL or address down to its domain, which finds far more than was asked for.
  const isHost = !/[/@?#]|^[^:]*:[^:]*$|\]:/.test(text);
  const isMailbox = /^(?:mailto:)?(?:[^@:]*@)?[^@:/?#]+$/i.test(text);
  // The log has only the program of a command.
  const programs = normalized('command', text).map((each) => command.describe!(each).name);
  return [
    ...new Set([
      ...values.flatMap((value) => keysOfTarget({ value: value ?? '' }).slice(0, 1)),
      ...keys('text', asGiven),
      ...keys('url', [isHost ? url.spelling!.within(text) : undefined]),
      ...keys('email', [isMailbox ? email.spelling!.within(text) : undefined]),
      ...keys('sql', [sql.spelling!.within(text)]),
      ...keys('command', [programs[0] ?? text]),
      ...keys('name', [text.normalize('NFC'), text.includes('.') ? undefined : sql.spelling!.name(text)]),
    ]),
  ];
}

/** 64 bits, in hex. A value can be too long for an index. */
export function hashKey(key: string): string {
  return hash('sha256', key).slice(0, 16);
}

/** SQL for the `bigint` of such a hash. */
export const keyOfHash = (hex: string): string => `('x' || ${hex})::bit(64)::bigint`;

class NotOfForm extends Error {}

/** Empty if the form would refuse the text. */
function normalized(name: TargetFormName, text: string): string[] {
  try {
    return valuesOf(TARGET_FORMS[name], text, undefined, () => {
      throw new NotOfForm();
    });
  } catch (error) {
    if (error instanceof NotOfForm) return [];
    throw error;
  }
}
