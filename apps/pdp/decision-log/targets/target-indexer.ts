import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { BackgroundJob } from '../../background-job.js';
import { Database } from '../../database/database.js';
import { Logger } from '../../telemetry/logger.js';
import { TargetIndex } from './target-index.js';

/** A query indexes what it needs by itself, so this sets only how much is left for it. */
const PAUSE_MS = 2000;

/** Indexes targets in the background, apart from the drainer so that it never holds up the log. */
@Injectable()
export class TargetIndexer implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly job: BackgroundJob;

  constructor(database: Database, logger: Logger) {
    const index = new TargetIndex(database);
    this.job = new BackgroundJob("indexing the log's targets", logger, () => index.advance());
  }

  onApplicationBootstrap(): void {
    this.job.start(PAUSE_MS);
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.job.stop();
  }
}
