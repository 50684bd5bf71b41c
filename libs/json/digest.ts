import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { isLargeInteger, parseJson, stringifyJson, stringifyWithDigits } from './exact-numbers.js';

const OF_NO_ARGUMENTS = hash('sha256', '{}');
/** Every integer past 2^53 has 16 digits. The first test is much the cheaper, and most texts fail it. */
const SIXTEEN_DIGITS = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
/** A symbol, so that it is no argument, and a copy made by spreading keeps it. */
const WITH_DIGITS = Symbol('arguments with the digits of their large integers');

type Arguments = Record<string, unknown> & { [WITH_DIGITS]?: (args: Arguments) => Arguments };

/** With its keys in order, a value's ordinary JSON text is already canonical, and much cheaper to make. */
function keysAreSorted(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return true;
  if (Array.isArray(value)) return value.every(keysAreSorted);
  let previous = '';
  for (const key in value) {
    if (key < previous || !keysAreSorted((value as Record<string, unknown>)[key])) return false;
    previous = key;
  }
  return true;
}

/** A copy with its own keys in order. That is all that most calls' arguments lack. */
function sortKeys(args: Record<string, unknown>): object {
  const sorted: Record<string, unknown> = {};
  for (const key of Object.keys(args).sort()) sorted[key] = args[key];
  return Object.hasOwn(args, '__proto__') ? args : sorted;
}

function canonicalJson(args: object): string {
  if (keysAreSorted(args)) return JSON.stringify(args);
  const sorted = sortKeys(args as Record<string, unknown>);
  return keysAreSorted(sorted) ? JSON.stringify(sorted) : canonicalize(args)!;
}

/**
 * SHA-256 of the arguments as RFC 8785 JSON, in hex. An integer past 2^53, which that would round, keeps its digits if
 * `keepLargeIntegers` has seen them. Check the request's limits first: this recurses.
 */
export function argumentDigest(args: object | undefined): string {
  const exact = (args as Arguments | undefined)?.[WITH_DIGITS]?.(args as Arguments);
  const text = exact ? stringifyJson(exact, canonicalJson) : canonicalJson(args ?? {});
  return text === '{}' ? OF_NO_ARGUMENTS : hash('sha256', text);
}

/**
 * Lets `argumentDigest` see the digits that parsing `text` into `parsed` has rounded. `argumentsIn` finds each call's
 * arguments in a parsed text. The text is read again only if a digest is asked for.
 */
export function keepLargeIntegers(text: string, parsed: unknown, argumentsIn: (parsed: unknown) => unknown[]): void {
  if (!SIXTEEN_DIGITS.test(text) || !LONG_NUMBER.test(text)) return;
  let reparsed: Arguments[] | undefined;
  for (const [index, found] of argumentsIn(parsed).entries()) {
    if (typeof found !== 'object' || found === null) continue;
    const sent = found as Arguments;
    sent[WITH_DIGITS] = (args) => {
      const exact = (reparsed ??= argumentsIn(parseJson(text, isLargeInteger)) as Arguments[])[index]!;
      if (args === sent) return exact;
      return Object.fromEntries(Object.entries(args).map(([key, it]) => [key, it === sent[key] ? exact[key] : it]));
    };
  }
}

/** For showing to a person: the arguments with each integer past 2^53 as a string of its digits. */
export function withLargeIntegersAsText<Args extends object>(args: Args): Args {
  const exact = (args as Arguments)[WITH_DIGITS]?.(args as Arguments);
  return exact ? (JSON.parse(stringifyWithDigits(exact)) as Args) : args;
}

export function hasLargeIntegers(args: object | undefined): boolean {
  return (args as Arguments | undefined)?.[WITH_DIGITS] !== undefined;
}
