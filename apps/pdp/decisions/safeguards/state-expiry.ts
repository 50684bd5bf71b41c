import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { BackgroundJob } from '../../background-job.js';
import { Database } from '../../database/database.js';
import { Logger } from '../../telemetry/logger.js';

const PAUSE_MS = 60_000;
/** Small, since the embedded database has one connection. */
const PAGE_ROWS = 500;

// It waits for no lock, so it can't deadlock with a call.
const REMOVE = `DELETE FROM safeguard_state WHERE key = ANY(ARRAY(
  SELECT key FROM safeguard_state WHERE expires_at < now() ORDER BY expires_at LIMIT ${PAGE_ROWS} FOR UPDATE SKIP LOCKED))
  RETURNING 1`;

/** Removes the counters and names that have expired. That only frees room: no call counts what has expired. */
@Injectable()
export class StateExpiry implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly job: BackgroundJob;

  constructor(database: Database, logger: Logger) {
    const removePage = async (): Promise<boolean> => (await database.query(REMOVE)).length === PAGE_ROWS;
    this.job = new BackgroundJob('removing expired counters and names', logger, removePage);
  }

  onApplicationBootstrap(): void {
    this.job.start(PAUSE_MS);
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.job.stop();
  }
}
