import { endOf, startsWord, type Detector } from '../detector.js';

const HEADER = /[\w-]*={0,2}/y;
/** An encrypted token's four further parts, or a signed one's two. One that is cut off may have lost its signature. */
const OTHER_PARTS =
  /\.[\w-]*(?:\.[\w-]{8}[\w-]*){3}|\.(?:e(?:y[JIA]|wo)[\w-]{8}[\w-]*={0,2}|e30)(?:\.[\w-]+)?|\.[\w-]*\.[\w-]{40}[\w-]*/y;

export const JWT: Detector = {
  // The base64 of `{"`, `{ ` and a brace before a new line.
  keywords: ['eyJ', 'eyI', 'eyA', 'ewo'],
  pattern: /e(?:y[JIA]|wo)[\w-]{12}/y,
  read(text, { index }, report) {
    if (!startsWord(text, index)) return undefined;
    const headerEnd = endOf(HEADER, text, index);
    const end = endOf(OTHER_PARTS, text, headerEnd);
    if (end > headerEnd) report(index, end);
    return end;
  },
};
