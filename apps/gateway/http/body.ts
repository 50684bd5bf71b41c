import type { IncomingMessage } from 'node:http';
import { isJsonContentType } from '@modelcontextprotocol/server';
import { LIMITS } from '#contracts';
import { badRequest, type RequestError } from '../messages/errors.js';

/** Room for the envelope round the largest arguments that can be decided. */
const MAX_BODY_BYTES = LIMITS.requestBytes + 64 * 1024;

const tooLarge = (): RequestError => badRequest(413, `The request is over the limit of ${LIMITS.requestBytes} bytes`);

/** Checks what the headers say of the body, and gives the most that it can hold. */
export function declaredBytes({ headers }: IncomingMessage): number {
  if (!isJsonContentType(headers['content-type']) || (headers['content-encoding'] ?? 'identity') !== 'identity') {
    throw badRequest(415, 'The body must be application/json, not compressed');
  }
  const bytes = Number(headers['content-length'] ?? MAX_BODY_BYTES);
  if (bytes > MAX_BODY_BYTES) throw tooLarge();
  return bytes;
}

export function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const cutShort = (): void => {
      if (!request.readableEnded) reject(badRequest(400, 'The request was cut short'));
    };
    if (request.destroyed) return cutShort();
    request.on('data', (chunk: Buffer) => {
      if (size > MAX_BODY_BYTES) return;
      if ((size += chunk.length) <= MAX_BODY_BYTES) return void chunks.push(chunk);
      chunks.length = 0;
      reject(tooLarge());
    });
    request.on('end', () => resolve(chunks.length === 1 ? chunks.pop()! : Buffer.concat(chunks.splice(0))));
    request.on('close', cutShort);
  });
}
