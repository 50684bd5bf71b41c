import { randomUUID } from 'node:crypto';
import { compareNumber, isInteger } from 'lossless-json';

/** Up to 15 digits with a two-digit exponent, every number survives a double. */
const MAY_BE_INEXACT = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;
/**
 * Makes a string of a number while the built-in parser or serializer runs. It never leaves this file, so it can't be
 * forged. lossless-json's own parser is not used: it takes about 30 bytes of memory for each character of a string.
 */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g');

let exactNumbersWritten: number | undefined;

/** A number that a double would change. `stringifyJson` writes its digits, and `JSON.stringify` the nearest double. */
class ExactNumber {
  constructor(readonly digits: string) {}

  toJSON(): string | number {
    if (exactNumbersWritten === undefined) return Number(this.digits);
    exactNumbersWritten++;
    return MARK + this.digits;
  }
}

/** `JSON.parse`, but a number that a double would change becomes an `ExactNumber`, if `keep` agrees. */
export function parseJson(text: string, keep: (digits: string) => boolean = () => true): unknown {
  const value: unknown = JSON.parse(text);
  if (!MAY_BE_INEXACT.test(text)) return value;
  const pieces: string[] = [];
  let copied = 0;
  const tokens = /"|-?\d[\d.eE+-]*/g;
  for (let token; (token = tokens.exec(text));) {
    const [digits] = token;
    if (digits === '"') tokens.lastIndex = endOfString(text, token.index);
    else if (MAY_BE_INEXACT.test(digits) && isInexact(digits) && keep(digits)) {
      pieces.push(text.slice(copied, token.index), `"${MARK}${digits}"`);
      copied = tokens.lastIndex;
    }
  }
  return copied === 0 ? value : withExactNumbers(JSON.parse(pieces.join('') + text.slice(copied)));
}

/** `serialize` may be any serializer that calls `toJSON`. */
export function stringifyJson<Value>(value: Value, serialize: (value: Value) => string = JSON.stringify): string {
  exactNumbersWritten = 0;
  try {
    const text = serialize(value);
    return exactNumbersWritten === 0 ? text : text.replace(MARKED, '$1');
  } finally {
    exactNumbersWritten = undefined;
  }
}

/** A copy in which each `ExactNumber` is the nearest double. */
export function plainJson<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}

/** JSON in which each `ExactNumber` is a string of its digits, which no reader rounds. */
export function stringifyWithDigits(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, item: unknown) {
    const original = this[key];
    return original instanceof ExactNumber ? original.digits : item;
  });
}

export function isLargeInteger(digits: string): boolean {
  return isInteger(digits) && !Number.isSafeInteger(Number(digits));
}

/** The position after the string that starts at `start`. */
export function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote !== -1; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return json.length;
}

function isInexact(digits: string): boolean {
  if (isInteger(digits)) return isLargeInteger(digits);
  const double = String(Number(digits));
  return double !== digits && (double.endsWith('Infinity') || compareNumber(digits, double) !== 0);
}

/** A loop, since a reviver would overflow the stack on a deeply nested text. */
function withExactNumbers(marked: unknown): unknown {
  const root = { marked };
  const unvisited: Record<string, unknown>[] = [root];
  for (let parent; (parent = unvisited.pop());) {
    for (const key of Array.isArray(parent) ? parent.keys() : Object.keys(parent)) {
      const item = parent[key];
      if (typeof item === 'object' && item !== null) unvisited.push(item as Record<string, unknown>);
      else if (typeof item === 'string' && item.startsWith(MARK))
        parent[key] = new ExactNumber(item.slice(MARK.length));
    }
  }
  return root.marked;
}
