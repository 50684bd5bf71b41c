import { crc32 } from 'node:zlib';

/*
 * A frame is one write: a header line, then a line for each record. The header is the ASCII record separator and
 * three numbers of eight hex digits: a CRC-32 of all that follows it, the bytes of the records, and their count.
 */
const MARK = 0x1e;
const NEWLINE = 0x0a;
const CHECKSUM_AT = 1;
const LENGTH_AT = 9;
const COUNT_AT = 17;
export const HEADER_BYTES = 26;
const BLANK_HEADER = `\x1e${'0'.repeat(24)}`;
const HEX_DIGITS = '0123456789abcdef';

/** No frame is written larger, so a damaged length can't make the reader allocate more. */
export const MAX_FRAME_BYTES = 256 * 1024 * 1024;

export interface Frame {
  lines: Buffer;
  count: number;
  end: number;
}

export function encodeFrame(records: readonly string[]): Buffer {
  const frame = Buffer.from([BLANK_HEADER, ...records, ''].join('\n'));
  writeNumber(frame, LENGTH_AT, frame.length - HEADER_BYTES);
  writeNumber(frame, COUNT_AT, records.length);
  writeNumber(frame, CHECKSUM_AT, crc32(frame.subarray(LENGTH_AT)));
  return frame;
}

/** The size that the frame at `start` claims to have, or that of a header when it makes no sense. */
export function claimedSize(bytes: Buffer, start: number): number {
  const size = HEADER_BYTES + readNumber(bytes, start + LENGTH_AT);
  return bytes[start] === MARK && size <= MAX_FRAME_BYTES ? size : HEADER_BYTES;
}

/** The frame at `start`, if it is whole and undamaged. */
export function decodeFrame(bytes: Buffer, start: number): Frame | undefined {
  const end = start + claimedSize(bytes, start);
  if (end === start + HEADER_BYTES || end > bytes.length || bytes[end - 1] !== NEWLINE) return undefined;
  if (crc32(bytes.subarray(start + LENGTH_AT, end)) !== readNumber(bytes, start + CHECKSUM_AT)) return undefined;
  return { lines: bytes.subarray(start + HEADER_BYTES, end), count: readNumber(bytes, start + COUNT_AT), end };
}

/** How many bytes to skip, from damage at the start of `bytes`, to reach the next place where a frame could begin. */
export function damagedSize(bytes: Buffer): number {
  const next = bytes.indexOf(MARK, 1);
  return next === -1 ? bytes.length : next;
}

function writeNumber(bytes: Buffer, at: number, value: number): void {
  for (let digit = 0; digit < 8; digit++) bytes[at + digit] = HEX_DIGITS.charCodeAt((value >>> (28 - 4 * digit)) & 15);
}

/** NaN unless there are eight hex digits at `at`. */
function readNumber(bytes: Buffer, at: number): number {
  let value = 0;
  for (let digit = 0; digit < 8; digit++) {
    const code = bytes[at + digit] ?? 0;
    value =
      value * 16 + (code >= 0x30 && code <= 0x39 ? code - 0x30 : code >= 0x61 && code <= 0x66 ? code - 0x57 : NaN);
  }
  return value;
}
