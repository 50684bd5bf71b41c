import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';

const OF_NO_ARGUMENTS = hash('sha256', '{}');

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

/** SHA-256 of the arguments as RFC 8785 JSON, in hex. Check the request's limits first: this recurses. */
export function argumentDigest(args: object | undefined): string {
  const text = canonicalJson(args ?? {});
  return text === '{}' ? OF_NO_ARGUMENTS : hash('sha256', text);
}
