/** Takes one find: the characters from `start` up to `end`. */
export type Report = (start: number, end: number) => void;

/**
 * One way to find sensitive text. To keep the search linear, a detector reads only a bounded length for each match, or
 * moves past what it has read. Patterns say `x{20}x*` for `x{20,}`, since V8 keeps a stack entry for each turn of the latter.
 */
export interface Detector {
  /** Each match of `pattern` starts with one of these. They are compared loosely: see `Keywords`. */
  keywords: readonly string[];
  /** Sticky. */
  pattern: RegExp;
  /** Reports the finds at one match. It may return the position to go on from. */
  read(text: string, match: RegExpExecArray, report: Report): number | void;
  /** For values that only their name gives away, as in `{"password": "…"}`. Each such name holds a keyword. */
  member?: { name: RegExp; read(name: string, value: string, report: Report): void };
}

export function isDigit(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 0x30 && code <= 0x39;
}

export function isAlphanumeric(text: string, at: number): boolean {
  const lowerCase = text.charCodeAt(at) | 0x20;
  return (lowerCase >= 0x61 && lowerCase <= 0x7a) || isDigit(text, at);
}

/** The letter of an escape such as `\n` is no part of the word after it. */
export function startsWord(text: string, at: number): boolean {
  return !isAlphanumeric(text, at - 1) || (text[at - 2] === '\\' && 'nrtbfv0'.includes(text[at - 1]!));
}

/** Where a sticky pattern's match at `at` ends, or `at` if there is none. */
export function endOf(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : at;
}
