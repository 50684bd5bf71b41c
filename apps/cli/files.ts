import { readFile, stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { PdpError, messageOf } from '#contracts';
import { badInput } from './terminal/failure.js';

const STANDARD_INPUT = '-';
// Just under the longest string that V8 can hold.
const MAX_FILE_MIB = 500;

/** For `.catch()` on a file operation. */
export function cannotRead(path: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    const reason = getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? error.message;
    throw badInput(`cannot read ${path}: ${reason}`);
  };
}

export async function readBytes(file: string): Promise<Buffer> {
  if (file === STANDARD_INPUT) return buffer(process.stdin);
  if ((await stat(file).catch(cannotRead(file))).size > MAX_FILE_MIB * 2 ** 20) {
    throw new PdpError('TOO_LARGE', `${file} is larger than ${MAX_FILE_MIB} MiB; split it`);
  }
  return readFile(file).catch(cannotRead(file));
}

export function decode(bytes: Uint8Array, file: string, encoding = 'utf-8', advice = 'save it as UTF-8'): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw badInput(`${file} is not ${encoding.toUpperCase()} text: ${advice}`);
  }
}

export const withUnixLines = (text: string): string => text.replace(/\r\n?/g, '\n');

/** A UTF-8 file, without its byte-order mark and with `\n` line ends. */
export async function readText(file: string): Promise<string> {
  return withUnixLines(decode(await readBytes(file), file));
}

/** Parses JSON that starts at `firstLine` of `file`. */
export function parseJson(text: string, file: string, firstLine = 1): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const [, message = messageOf(error), offset] =
      /^(.*?)(?: in JSON)? at position (\d+)/s.exec(messageOf(error)) ?? [];
    const before = text.slice(0, Number(offset)).split('\n');
    const place = offset
      ? { line: firstLine + before.length - 1, column: before.at(-1)!.length + 1 }
      : !text.trimEnd().includes('\n') && { line: firstLine };
    throw badInput(`${file} is not valid JSON`, [{ file, message, ...place }]);
  }
}

/** For `.catch()`: says which file an error's positions are in. */
export function inFile(file: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof PdpError) || ![400, 413, 422].includes(error.status)) throw error;
    const errors = error.errors?.map((each) => ({ ...each, file })) ?? [];
    throw new PdpError(error.code, `${file}: ${error.message}`, errors);
  };
}
