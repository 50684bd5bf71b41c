import { isAlphanumeric, isDigit, startsWord, type Detector } from '../detector.js';

const GAP = String.raw`[ \u00a0\u2010-\u2013-]`;
const LABEL = String.raw`(?:ssn|social[ _-]?security)(?:[ _-]?(?:number|num|no))?`;
const ISSUED = /^(?!000|666|9)\d{3}(\D?)(?!00)\d\d\1(?!0000)\d{4}$/;

const GROUPED: Detector = {
  pattern: new RegExp(String.raw`${GAP}\d\d${GAP}\d\d\d\d(?<=\d{3}.{8})(?!\d)`, 'g'),
  read(text, { index }, report) {
    const [start, end] = [index - 3, index + 8];
    const continues = (at: number, step: number): boolean => text[at] === '-' && isDigit(text, at + step);
    if (!startsWord(text, start) || isAlphanumeric(text, end) || continues(start - 1, -1) || continues(end, 1)) return;
    if (ISSUED.test(text.slice(start, end))) report(start, end);
  },
};

/** Nine digits in a row are a social security number only where a label says so. */
const LABELLED: Detector = {
  pattern: new RegExp(String.raw`${LABEL}(?: is)?[\s"'\\:=#>.]{0,8}(\d{3}-?\d\d-?\d{4})(?!\d)`, 'gi'),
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
