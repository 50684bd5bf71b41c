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

/** SHA-256 of the arguments as RFC 8785 JSON, in hex. Check the request's limits first: this recurses. */
export function argumentDigest(args: object | undefined): string {
  const text = keysAreSorted(args) ? JSON.stringify(args ?? {}) : canonicalize(args)!;
  return text === '{}' ? OF_NO_ARGUMENTS : hash('sha256', text);
}
