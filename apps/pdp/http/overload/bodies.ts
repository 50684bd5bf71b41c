import type { ServerResponse } from 'node:http';
import { Transform, type Readable } from 'node:stream';
import { LIMITS } from '#contracts';

/** A body this small is always taken: the limit on connections bounds what they add up to. */
export const SMALL_BODY_BYTES = 16 * 1024;
const BYTES_A_KEY = 2 * LIMITS.bulkBytes;
const BYTES_IN_ALL = 2 * BYTES_A_KEY;

/** Bounds the request bodies in memory. One key's slow clients can't use up the room of the others. */
export class Bodies {
  bytes = 0;
  private readonly byKey = new Map<string, number>();

  constructor(private readonly refusal: () => Error) {}

  /** Holds room until the response ends. Returns false if there is none. */
  reserve(keyId: string, bytes: number, response: ServerResponse): boolean {
    if (!this.take(keyId, bytes)) return false;
    response.once('close', () => this.add(keyId, -bytes));
    return true;
  }

  /** For a body of unknown length: takes room as it arrives. */
  meter(keyId: string, body: Readable, response: ServerResponse): Readable {
    let seen = 0;
    let held = 0;
    const metered = new Transform({
      transform: (chunk: Buffer, _encoding, done) => {
        seen += chunk.length;
        if (seen > SMALL_BODY_BYTES) {
          if (!this.take(keyId, seen - held)) return done(this.refusal());
          held = seen;
        }
        done(null, chunk);
      },
    });
    response.once('close', () => {
      metered.destroy();
      body.unpipe(metered).resume();
      this.add(keyId, -held);
    });
    // Fastify stops listening once it has refused a body as too large.
    return body.pipe(metered.on('error', () => {}));
  }

  private take(keyId: string, bytes: number): boolean {
    const fits = this.bytes + bytes <= BYTES_IN_ALL && (this.byKey.get(keyId) ?? 0) + bytes <= BYTES_A_KEY;
    if (fits) this.add(keyId, bytes);
    return fits;
  }

  private add(keyId: string, bytes: number): void {
    this.bytes += bytes;
    const held = (this.byKey.get(keyId) ?? 0) + bytes;
    if (held > 0) this.byKey.set(keyId, held);
    else this.byKey.delete(keyId);
  }
}
