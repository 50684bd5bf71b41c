import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { Database } from '../../database/database.js';
import { Logger } from '../../telemetry/logger.js';
import { TargetIndex } from './target-index.js';

/** A query indexes what it needs by itself, so this sets only how much is left for it. */
const PAUSE_MS = 2000;

/** Indexes targets in the background, apart from the drainer so that it never holds up the log. */
@Injectable()
export class TargetIndexer implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopping = new AbortController();

  constructor(
    private readonly database: Database,
    private readonly logger: Logger,
  ) {}

  onApplicationBootstrap(): void {
    void this.run();
  }

  /** A step that is cut short is rolled back, and stays queued. */
  beforeApplicationShutdown(): void {
    this.stopping.abort();
  }

  private async run(): Promise<void> {
    const index = new TargetIndex(this.database);
    const { signal } = this.stopping;
    for (let worked = false, failing = false; ;) {
      if (!worked) await sleep(PAUSE_MS, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
      try {
        [worked, failing] = [await index.advance(signal), false];
      } catch (err) {
        if (!failing && !signal.aborted) this.logger.log.warn({ err }, "the log's targets can't be indexed now");
        [worked, failing] = [false, true];
      }
    }
  }
}
