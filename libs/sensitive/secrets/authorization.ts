import { endOf, startsWord, type Detector } from '../detector.js';
import { isPlaceholder, looksRandom } from './values.js';

const CREDENTIALS = /[\w.~+/-]*(?:[|:][\w.~+/-]{16}[\w.~+/-]*)?(?<!\.)={0,2}/y;
const AFTER_HEADER_NAME = /authorization[\s"'\\:=,>[]{1,8}$/i;
const SCHEME = /^(?:bearer|basic|token) +/i;

/** The credentials of an Authorization header. Without the header's name they must look like credentials. */
export const AUTHORIZATION: Detector = {
  keywords: ['bearer ', 'basic ', 'token '],
  pattern: /(?:bearer|basic|token) {1,4}(?=[\w.~+/|-]{6})/iy,
  read(text, { 0: scheme, index }, report) {
    if (!startsWord(text, index)) return;
    const start = index + scheme.length;
    const end = endOf(CREDENTIALS, text, start);
    const value = text.slice(start, end);
    const isHeader = AFTER_HEADER_NAME.test(text.slice(Math.max(0, index - 24), index));
    if (isHeader ? isCredential(value) : standsAlone(scheme.trim().toLowerCase(), value)) report(start, end);
  },
  member: {
    name: /authorization$/i,
    read(_name, value, report) {
      const start = SCHEME.exec(value)?.[0].length ?? 0;
      const end = endOf(CREDENTIALS, value, start);
      if (start > 0 && isCredential(value.slice(start, end))) report(start, end);
    },
  },
};

function isCredential(value: string): boolean {
  return value.length >= 6 && !isPlaceholder(value) && !/^[a-z_-]{0,16}(?:token|key|credentials)$/i.test(value);
}

function standsAlone(scheme: string, value: string): boolean {
  if (scheme === 'bearer') return value.length >= 16 && looksRandom(value) && !isPlaceholder(value);
  if (scheme !== 'basic' || value.length < 12 || value.length % 4 !== 0) return false;
  return /^[ -~]*$/.test(decode(value)) && decode(value).includes(':');
}

function decode(base64: string): string {
  return Buffer.from(base64, 'base64').toString('latin1');
}
