import { isAlphanumeric, isDigit, startsWord, type Detector } from '../detector.js';

const LABEL = String.raw`(?:ssn|social[ _-]?security)(?:[ _-]?(?:number|num|no))?`;
const ENDS_IN_LABEL = new RegExp(String.raw`${LABEL}(?: is)?[\s"'\\:=#>.]{0,8}$`, 'i');
const ISSUED = /^(?!000|666|9)\d{3}(\D?)(?!00)\d\d\1(?!0000)\d{4}$/;

/** Nine digits in a row are a social security number only where a label says so. */
export const SSN: Detector = {
  pattern:
    /\d\d\d(?:[ \u00a0\u2010-\u2013-]\d\d[ \u00a0\u2010-\u2013-]\d{4}|(?<=[A-Za-z][\s"'\\:=#>.]{0,8}\d{3})\d{6})(?!\d)/g,
  read(text, { 0: number, index }, report) {
    const end = index + number.length;
    if (isAlphanumeric(text, end) || !ISSUED.test(number)) return;
    const isPart =
      (text[index - 1] === '-' && isDigit(text, index - 2)) || (text[end] === '-' && isDigit(text, end + 1));
    const standsAlone = number.length > 9 && startsWord(text, index) && !isPart;
    if (standsAlone || ENDS_IN_LABEL.test(text.slice(Math.max(0, index - 36), index))) report(index, end);
  },
  member: {
    name: new RegExp(`${LABEL}$`, 'i'),
    read(_name, value, report) {
      if (ISSUED.test(value)) report(0, value.length);
    },
  },
};
