import { isAlphanumeric, startsWord, type Detector } from '../detector.js';

/** The countries of the ISO 13616 registry, by the length of their numbers. */
const COUNTRIES = {
  15: 'NO',
  16: 'BE',
  18: 'DK FI FK FO GL NL SD',
  19: 'MK SI',
  20: 'AT BA EE KZ LT LU MN XK',
  21: 'CH HR LI LV',
  22: 'BG BH CR DE GB GE IE ME RS VA',
  23: 'AE GI IL IQ OM SO TL',
  24: 'AD CZ ES MD PK RO SA SE SK TN VG',
  25: 'LY PT ST',
  26: 'IS TR',
  27: 'BI DJ FR GR IT MC MR SM',
  28: 'AL AZ BY CY DO GT HN HU LB NI PL SV',
  29: 'BR EG PS QA UA',
  30: 'JO KW MU YE',
  31: 'MT SC',
  32: 'LC',
  33: 'RU',
};
const LENGTHS = new Map(
  Object.entries(COUNTRIES).flatMap(([length, codes]) => codes.split(' ').map((code) => [code, Number(length)])),
);
const GAPS = new Set(Array.from(' -+\u00a0\u2009\u202f', (gap) => gap.charCodeAt(0)));

export const IBAN: Detector = {
  keywords: Array.from(LENGTHS.keys(), (country) => `${country}00`),
  pattern: /[A-Za-z]{2}(?!00|01|99)\d\d/y,
  read(text, { index }, report) {
    const length = startsWord(text, index) && LENGTHS.get(text.slice(index, index + 2).toUpperCase());
    if (!length) return;
    const isUpperCase = text[index]! <= 'Z' && text[index + 1]! <= 'Z';
    let end = index + 4;
    let remainder = 0;
    for (let read = 4; read < length; read++, end++) {
      if (!isAlphanumeric(text, end)) {
        // Words would fit too, so small letters must come in fours.
        const isGap = GAPS.has(text.charCodeAt(end)) && (read % 4 === 0 || isUpperCase);
        if (!isGap || !isAlphanumeric(text, ++end)) return;
      }
      remainder = append(remainder, text.charCodeAt(end));
    }
    for (let at = index; at < index + 4; at++) remainder = append(remainder, text.charCodeAt(at));
    if (remainder === 1 && !isAlphanumeric(text, end)) report(index, end);
  },
};

/** One step of the check modulo 97, in which the letters count from 10 to 35. */
function append(remainder: number, code: number): number {
  return (code <= 0x39 ? remainder * 10 + code - 0x30 : remainder * 100 + (code | 0x20) - 0x57) % 97;
}
