import { endOf, isAlphanumeric, isDigit, startsWord, type Detector } from '../detector.js';

const GAP = String.raw`(?:[ .+\u00a0\u2009\u202f\u2010-\u2013-]|  | - )`;
const UNGROUPED = [/\d{13,19}/y];
/** In fours, with a fifth group for 17 to 19 digits, and as American Express and Diners Club print it. */
const GROUPED = [
  String.raw`(?:\d{4}${GAP}){3}\d{1,4}`,
  String.raw`(?:\d{4}${GAP}){4}\d{1,3}`,
  String.raw`\d{4}${GAP}\d{6}${GAP}\d{4,5}`,
].map((layout) => new RegExp(layout, 'y'));

/** Each network's leading digits, and then the digits that make up its lengths. */
const ISSUED = new RegExp(
  `^(?:${Object.values({
    visa: /4(?:\d{12}|\d{15}|\d{18})/,
    mastercard: /(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}/,
    americanExpress: /3[47]\d{13}/,
    dinersClub: /3(?:0[0-59]|[689]\d)(?:\d{11}|\d{13})/,
    jcb: /35(?:2[89]|[3-8]\d)\d{12,15}/,
    discoverAndUnionPay: /(?:6011|64[4-9]\d|6[25]\d\d)\d{12,15}/,
    maestro: /(?:5018|5020|5038|5893|6304|6759|676[1-3])\d{9,15}/,
    mir: /220[0-4]\d{12,15}/,
    ruPayEloAndVerve: /(?:60\d\d|50[6-9]\d|636\d)\d{12}/,
  })
    .map(({ source }) => source)
    .join('|')})$`,
);

export const CARD: Detector = {
  keywords: ['0000000000000', '0000 0000', '0000  0000', '0000   0000'],
  pattern: new RegExp(
    String.raw`(?<!\d)[2-6]\d\d\d(?=\d{9}|${GAP}\d{4}${GAP}\d{4}${GAP}\d|${GAP}\d{6}${GAP}\d{4})`,
    'y',
  ),
  read(text, { index }, report) {
    const isGrouped = !isDigit(text, index + 4);
    const isFraction = !isGrouped && text[index - 1] === '.' && isDigit(text, index - 2);
    if (isFraction || !startsWord(text, index)) return;
    for (const layout of isGrouped ? GROUPED : UNGROUPED) {
      const end = endOf(layout, text, index);
      if (end === index || isAlphanumeric(text, end) || !hasCheckDigit(text, index, end)) continue;
      if (ISSUED.test(text.slice(index, end).replace(/\D/g, ''))) report(index, end);
    }
  },
};

/** Luhn's formula. */
function hasCheckDigit(text: string, start: number, end: number): boolean {
  let sum = 0;
  for (let at = end - 1, doubled = false; at >= start; at--) {
    if (!isDigit(text, at)) continue;
    const digit = text.charCodeAt(at) - 0x30;
    sum += doubled ? digit * 2 - (digit > 4 ? 9 : 0) : digit;
    doubled = !doubled;
  }
  return sum % 10 === 0;
}
