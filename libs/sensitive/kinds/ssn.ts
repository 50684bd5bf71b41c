import { isAlphanumeric, isDigit, startsWord, type Detector } from '../detector.js';

const GAP = String.raw`[ \u00a0\u2010-\u2013-]`;
const LABEL = String.raw`(?:ssn|social[ _-]?security)(?:[ _-]?(?:number|num|no))?`;
const ISSUED = /^(?!000|666|9)\d{3}(\D?)(?!00)\d\d\1(?!0000)\d{4}$/;

const GROUPED: Detector = {
  keywords: ['000-00-0000'],
  pattern: new RegExp(String.raw`\d{3}${GAP}\d\d${GAP}\d{4}`, 'y'),
  read(text, { 0: number, index: start }, report) {
    const end = start + number.length;
    const continues = (at: number, step: number): boolean => text[at] === '-' && isDigit(text, at + step);
    if (!startsWord(text, start) || isAlphanumeric(text, end) || continues(start - 1, -1) || continues(end, 1)) return;
    if (ISSUED.test(number)) report(start, end);
  },
};

/** Nine digits in a row are a social security number only where a label says so. */
const LABELLED: Detector = {
  keywords: ['ssn', 'social'],
  pattern: new RegExp(String.raw`${LABEL}(?: is)?[\s"'\\:=#>.]{0,8}(\d{3}-?\d\d-?\d{4})(?!\d)`, 'iy'),
  read(_text, { 0: matched, 1: number, index }, report) {
    if (ISSUED.test(number!)) report(index + matched.length - number!.length, index + matched.length);
  },
  member: {
    name: new RegExp(`${LABEL}$`, 'i'),
    read(_name, value, report) {
      if (ISSUED.test(value)) report(0, value.length);
    },
  },
};

export const SSN = [GROUPED, LABELLED];
