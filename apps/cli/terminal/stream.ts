import { pipeline } from 'node:stream/promises';
import { inert } from './output.js';

/** Writes to standard output no faster than it is read, and stops when its reader goes away. */
export async function stream(chunks: AsyncIterable<string>): Promise<void> {
  await pipeline(chunks, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

export async function* jsonLines(batches: AsyncIterable<unknown[]>): AsyncGenerator<string> {
  for await (const batch of batches) yield inert(batch.map((item) => `${JSON.stringify(item)}\n`).join(''));
}

/** A JSON array with one item a line. It is closed only once every batch has arrived. */
export async function* jsonArray(batches: AsyncIterable<unknown[]>): AsyncGenerator<string> {
  let separator = '[\n';
  for await (const batch of batches) {
    if (batch.length === 0) continue;
    yield inert(separator + batch.map((item) => JSON.stringify(item)).join(',\n'));
    separator = ',\n';
  }
  yield separator === '[\n' ? '[]\n' : '\n]\n';
}
