import { closeSync, fdatasyncSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { PdpError, messageOf } from '#contracts';
import { badInput } from '../terminal/failure.js';
import { jsonLinesOf } from '../terminal/output.js';
import { CursorFile, type ExportScope } from './cursor-file.js';
import { feedPages, type Feed } from './follow.js';

const STDOUT = 1;

interface Export<Item> extends ExportScope {
  cursorFile: string;
  follow?: boolean;
  feed: Feed<Item>;
  convert?: (item: Item) => unknown;
}

/** Writes a feed as JSON lines. The cursor is saved after each page, so only that page can be written again. */
export async function exportFeed<Item>({ cursorFile, follow, feed, convert, ...scope }: Export<Item>): Promise<void> {
  const file = new CursorFile(cursorFile, scope);
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  const toFile = fstatSync(STDOUT).isFile();
  if (toFile && endsInsideLine()) await write('\n', toFile);

  const read: Feed<Item> = (query, options) =>
    feed(Object.assign({ from: file.from }, query), options).catch((error: unknown) => {
      if (!(error instanceof PdpError) || error.code !== 'CONFLICT') throw error;
      throw new PdpError('CONFLICT', `${error.message}; ${file.advice}`);
    });
  for await (const { items, nextCursor } of feedPages(read, { cursor: file.cursor, follow, signal: stopping.signal })) {
    if (items.length > 0) await write(jsonLinesOf(convert ? items.map(convert) : items), toFile);
    file.save(nextCursor);
  }
}

/** Resolves once the text is on the disk, or in the pipe. */
async function write(text: string, toFile: boolean): Promise<void> {
  try {
    if (toFile) {
      // Node's own stream takes a short write, as on a full disk, for a whole one.
      writeFileSync(STDOUT, text);
      fdatasyncSync(STDOUT);
    } else {
      await new Promise<void>((resolve, reject) =>
        process.stdout.write(text, (error) => (error ? reject(error) : resolve())),
      );
    }
  } catch (error) {
    throw badInput(`cannot write the rows, so the cursor stays before them: ${messageOf(error)}`);
  }
}

/** Whether a kill or a full disk has cut the output's last line, which would spoil the next row too. */
function endsInsideLine(): boolean {
  const { size } = fstatSync(STDOUT);
  if (size === 0) return false;
  let output: number | undefined;
  try {
    output = openSync('/dev/stdout', 'r');
    const last = Buffer.alloc(1);
    readSync(output, last, 0, 1, size - 1);
    return last.toString() !== '\n';
  } catch {
    // It can't be read back here.
    return false;
  } finally {
    if (output !== undefined) closeSync(output);
  }
}
