import { endOf, isAlphanumeric, startsWord, type Detector } from '../detector.js';

/** With accented Latin, Greek and Cyrillic. Scripts that put no space between words would take the sentence along. */
const LETTER = String.raw`A-Za-z\u00c0-\u052f`;
const LOCAL_CHARACTER = new RegExp(String.raw`[${LETTER}\d._+-]`);
const DOMAIN = new RegExp(String.raw`(?:[${LETTER}\d-]{1,63}\.){1,8}(?:xn--[a-z\d-]{2,59}|[${LETTER}]{2,24})`, 'y');
/** A package's version, or a file such as `logo@2x.png`. */
const NOT_A_DOMAIN = /^v?\d+\.[\dx]+\.[\dx]|\.(?:png|jpe?g|gif|svg|webp|[cm]?js|tsx?|json|css|html|tgz|patch)$/;
/** The user of a URL. */
const AFTER_SCHEME = /:\/\/[^\s/?#@"',;]*$/;
const ESCAPE_TAIL =
  /(?<=\\)(?:[nrtbf]|u[\da-fA-F]{4})|(?<=%)[0-7][\dA-Fa-f]|(?<=\[[\d;]{0,16})\d{0,3}m(?<=\p{Cc}\[[\d;]{0,16}m)/uy;

export const EMAIL: Detector = {
  keywords: ['@'],
  pattern: /(?<=[^\s@])@/y,
  read(text, { index }, report) {
    const end = endOf(DOMAIN, text, index + 1);
    if (end === index + 1) return;
    let start = index;
    while (isLocal(text, start - 1)) start--;
    start = endOf(ESCAPE_TAIL, text, start);
    while (text[start] === '.' || text[start] === '-') start++;
    if (start === index || NOT_A_DOMAIN.test(text.slice(index + 1, end))) return;
    const isGitRemote = text[end] === ':' && text.slice(start, index) === 'git';
    if (!isGitRemote && !AFTER_SCHEME.test(text.slice(Math.max(0, start - 80), start))) report(start, end);
  },
};

function isLocal(text: string, at: number): boolean {
  if (isAlphanumeric(text, at)) return true;
  // As in o'brien, and not as in a prefixed string such as N'…'.
  if (text[at] === "'") return /^[odl]'[a-z]/i.test(text.slice(at - 1, at + 2)) && startsWord(text, at - 1);
  return LOCAL_CHARACTER.test(text[at] ?? '');
}
