import { hash } from 'node:crypto';
import type { Target } from '#contracts';
import { TARGET_FORMS, valuesOf, type TargetFormName } from '#targets';

/*
 * A key is a form's name and one value that a target is, or is within. Keys are stored, so their text must not change.
 * The log doesn't say which form made a value, and the catalog may have changed since, so the value's shape tells.
 */

/** The keys under which a logged target is found. */
export function keysOfTarget({ value, truncated }: Target): string[] {
  if (value === '') return [];
  if (truncated) return [`command:${value}`];
  // An address has no colon, and a URL or a quoted table may have an @.
  const forms: TargetFormName[] = value.startsWith('/')
    ? ['path']
    : value.includes(':')
      ? ['url', 'sql']
      : ['sql', 'email'];
  for (const name of forms) {
    const { within = [] } = TARGET_FORMS[name].describe!(value);
    if (within.length > 0) return [...new Set([value, ...within])].map((each) => `${name}:${each}`);
  }
  return [`text:${value}`];
}

/** The keys that a filter stands for: its text as it is, and as each form would write it. */
export function keysOfFilter(text: string): string[] {
  const { path, url, email, sql } = TARGET_FORMS;
  const values = [text, ...normalized('url', text)].flatMap((value) => keysOfTarget({ kind: '', value }).slice(0, 1));
  // A spelling would cut a whole URL or address down to its domain, which finds far more than was asked for.
  const isHost = !/[/@?#]|^[^:]*:[^:]*$|\]:/.test(text);
  const isMailbox = /^(?:mailto:)?(?:[^@:]*@)?[^@:/?#]+$/i.test(text);
  const within = {
    path: path.spelling!.within(text),
    url: isHost ? url.spelling!.within(text) : undefined,
    email: isMailbox ? email.spelling!.within(text) : undefined,
    sql: sql.spelling!.within(text),
    command: normalized('command', text)[0] ?? text,
    text: normalized('lowercase', text)[0],
  };
  const spelled = Object.entries(within).flatMap(([name, value]) => (value === undefined ? [] : [`${name}:${value}`]));
  return [...new Set([...values, ...spelled])];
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
