import { endOf, type Detector, type Report } from '../detector.js';

const BOUNDARY = String.raw`-{4,5} ?(BEGIN|END) [A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}`;
/** A boundary line, an escape whose letter is no base64, or a run of base64. */
const PARTS = new RegExp(String.raw`${BOUNDARY}|\\[nrt]|[A-Za-z\d+/]+={0,2}`, 'g');
const LINE_BREAK = /^(?:\s|\\+[nrt])*$/;
/** Room between two lines of a key for headers, indentation, line numbers and file names. */
const LONGEST_GAP = 400;
const LONGEST_KEY = 8192;

/**
 * PEM, OpenSSH and PGP private keys. Only the boundary lines and base64 are taken, so any other text between them stays.
 * Either boundary may have been cut off.
 */
export const PRIVATE_KEY: Detector = {
  keywords: ['PRIVATE KEY'],
  pattern: new RegExp(String.raw`PRIVATE KEY(?: BLOCK)? ?-{4,5}(?<=(${BOUNDARY}))`, 'y'),
  read(text, match, report) {
    const [line, side] = [match[1]!, match[2]];
    const index = match.index + match[0].length - line.length;
    if (side === 'BEGIN') return readKey(text, index, index + line.length, report);
    const before = text.slice(Math.max(0, text.lastIndexOf('----', index - 4), index - LONGEST_KEY), index);
    const first = /(?<![A-Za-z\d+/\\])[A-Za-z\d+/]{64}(?=[A-Za-z\d+/]{0,12}[\s\\])|(?<=\\n)[A-Za-z\d+/]{64}/.exec(
      before,
    );
    if (!first) return undefined;
    const start = index - before.length + first.index;
    return Math.max(index + line.length, readKey(text, start, start, report));
  },
};

const BASE64 = /[A-Za-z\d+/]*={0,2}/y;

/** A whole PEM file in base64, as a kubeconfig and a Kubernetes secret hold it. */
export const ENCODED_PRIVATE_KEY: Detector = {
  // The base64 of `-----BEGIN`.
  keywords: ['LS0tLS1CRUdJT'],
  pattern: /LS0tLS1CRUdJT[A-Za-z\d+/]{51}/y,
  read(text, { 0: head, index }, report) {
    if (!atob(head).includes('PRIVATE KEY')) return undefined;
    const end = endOf(BASE64, text, index);
    report(index, end);
    return end;
  },
};

/** Reports the key's lines from `bodyStart` on, and returns where the last one ends. */
function readKey(text: string, headerStart: number, bodyStart: number, report: Report): number {
  let [start, end] = [headerStart, bodyStart];
  let hasBody = false;
  const take = (from: number, to: number): void => {
    if (!LINE_BREAK.test(text.slice(end, from))) {
      if (hasBody) report(start, end);
      start = from;
    }
    end = to;
    hasBody = true;
  };
  let expectsLastLine = false;
  PARTS.lastIndex = bodyStart;
  for (let part; (part = PARTS.exec(text)) && part.index - end <= LONGEST_GAP;) {
    const { 0: run, 1: side, index } = part;
    if (side === 'BEGIN') break;
    if (side === 'END') {
      if (hasBody) take(index, index + run.length);
      break;
    }
    const runEnd = index + run.length;
    const isFull = isKeyLine(run);
    if (!isFull && !(expectsLastLine && isLastLine(run, text.slice(runEnd, runEnd + 8)))) continue;
    take(index, runEnd);
    expectsLastLine = isFull;
  }
  if (hasBody) report(start, end);
  return end;
}

/** It may be short, but it ends its line and is no plain word. */
function isLastLine(run: string, after: string): boolean {
  return /[A-Z+=]|[a-z]\d|\d[a-z]/.test(run) && (run.endsWith('=') || /^(?:[\r\n"']|\\+[nr]| ----|$)/.test(after));
}

/** A path is base64 too, but has few capitals. */
function isKeyLine(run: string): boolean {
  if (run.length < 20) return false;
  const head = run.slice(0, 64);
  return (head.length >= 40 && !head.includes('/')) || head.replace(/[a-z/]/g, '').length * 4 >= head.length;
}
