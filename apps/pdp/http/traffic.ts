import { Injectable } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance } from 'fastify';

const HANDOVER_MS = 250;
const GRACE_MS = 10_000;

/** Whether this node takes requests, and how it stops taking them. */
@Injectable()
export class Traffic {
  stopping = false;

  /** Resolves when every accepted request has its answer. */
  async stop(fastify: FastifyInstance): Promise<void> {
    // Answers now close their connections, so that a busy client isn't cut off in the middle of its next request.
    this.stopping = true;
    await sleep(HANDOVER_MS);
    const sweeper = setInterval(() => fastify.server.closeIdleConnections(), HANDOVER_MS);
    const deadline = setTimeout(() => fastify.server.closeAllConnections(), GRACE_MS);
    await fastify.close();
    clearInterval(sweeper);
    clearTimeout(deadline);
  }
}
