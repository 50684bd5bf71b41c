import { LIMITS } from '#contracts';
import { checkParsedSize, endOfString } from '#json';

/** JSON in a string in JSON is followed this deep, which keeps the time linear. A deeper string is masked whole. */
export const MAX_QUOTING = 6;
export const [SPACE, QUOTE, COMMA, COLON] = [0x20, 0x22, 0x2c, 0x3a];
export const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
/** Whatever reads JSON keeps an entry for each open container, so from this depth on its size is checked. */
const DEEP = 1000;
const [TAB, LINE_FEED, RETURN, BACKSLASH] = [0x09, 0x0a, 0x0d, 0x5c];
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
const BARE_VALUE = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const [GAP, PLAIN_STRING] = [String.raw`[ \t\r\n]*`, String.raw`"[^"\\\0-\x1f]*"`];
const PLAIN_MEMBERS = new RegExp(
  `(?:${GAP}${PLAIN_STRING}:${GAP}(?:${PLAIN_STRING}|${BARE_VALUE.source})(?:,|(?=${GAP}\\}))){1,16}`,
  'y',
);

/** How structured values become JSON text and back. Replace it to carry numbers that a double can't hold. */
export interface JsonCodec {
  stringify(value: unknown): string | undefined;
  parse(text: string): unknown;
}

/** Whether the text is a JSON object or array, with or without a byte order mark. */
export function isDocument(text: string): boolean {
  return /^\s*[[{]/.test(text) && isJson(checkSize(text.trim()));
}

/** Throws TOO_LARGE if the values would take far more memory than the text does. */
export function checkSize(text: string): string {
  checkParsedSize(text, Math.max(Buffer.byteLength(text), LIMITS.requestBytes));
  return text;
}

/** It doesn't ask `JSON.parse`, whose exceptions would take seconds for a megabyte of short, broken lines. */
export function isJson(text: string): boolean {
  let isChecked = false;
  const closers: number[] = [];
  let expected: 'value' | 'key' | 'colon' | 'comma' = 'value';
  let mayClose = false;
  for (let at = 0; at < text.length;) {
    const char = text.charCodeAt(at++);
    if (char === SPACE || char === LINE_FEED || char === RETURN || char === TAB) continue;
    if (char === CLOSE_OBJECT || char === CLOSE_ARRAY) {
      if (!mayClose || closers.pop() !== char) return false;
      expected = 'comma';
    } else if (expected === 'comma') {
      if (char !== COMMA || closers.length === 0) return false;
      expected = closers[closers.length - 1] === CLOSE_OBJECT ? 'key' : 'value';
    } else if (expected === 'colon') {
      if (char !== COLON) return false;
      expected = 'value';
    } else if (char === QUOTE) {
      at = endOfValidString(text, at);
      expected = expected === 'key' ? 'colon' : 'comma';
    } else if (expected === 'key') {
      return false;
    } else if (char === OPEN_OBJECT || char === OPEN_ARRAY) {
      if (closers.length === DEEP && !isChecked) checkSize(text);
      isChecked ||= closers.length === DEEP;
      closers.push(char === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY);
      expected = char === OPEN_OBJECT ? 'key' : 'value';
    } else {
      at = endOfMatch(BARE_VALUE, text, at - 1);
      expected = 'comma';
    }
    if (at < 0) return false;
    mayClose = expected === 'comma' || char === OPEN_OBJECT || char === OPEN_ARRAY;
    const membersEnd: number = expected === 'key' ? endOfPlainMembers(text, at) : -1;
    if (membersEnd < 0) continue;
    at = membersEnd;
    mayClose = text.charCodeAt(at - 1) !== COMMA;
    if (mayClose) expected = 'comma';
  }
  return expected === 'comma' && closers.length === 0;
}

/**
 * Where a run of members ends that hold no container and no escape, with its last comma, or -1. A pattern reads such a
 * run three times as fast as a loop does.
 */
export function endOfPlainMembers(text: string, at: number): number {
  return endOfMatch(PLAIN_MEMBERS, text, at);
}

/** `at` is after the opening quote. It gives -1 for a broken string. */
function endOfValidString(text: string, at: number): number {
  while (at >= 0 && at < text.length) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) return at + 1;
    if (char < SPACE) break;
    at = char === BACKSLASH ? endOfMatch(ESCAPE, text, at) : at + 1;
  }
  return -1;
}

function endOfMatch(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

/** Where the string, number or literal at `start` ends, in valid JSON. */
export function endOfToken(json: string, start: number): number {
  if (json.charCodeAt(start) === QUOTE) return endOfString(json, start);
  for (let at = start + 1; at < json.length; at++) {
    const char = json.charCodeAt(at);
    if (char <= SPACE || char === COMMA || char === CLOSE_ARRAY || char === CLOSE_OBJECT) return at;
  }
  return json.length;
}

/** A string's value, or a number or literal as it is written. */
export function textOfToken(json: string, start: number, end: number): string {
  if (json.charCodeAt(start) !== QUOTE) return json.slice(start, end);
  const text = json.slice(start + 1, end - 1);
  return text.includes('\\') ? (JSON.parse(json.slice(start, end)) as string) : text;
}
