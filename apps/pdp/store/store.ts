import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import type { EntityManager } from 'typeorm';
import { PdpError, type ChangeKind } from '#contracts';
import { Database } from '../database/database.js';
import { Settings } from '../settings.js';
import { Logger } from '../telemetry/logger.js';
import { readLatestRevision, Replica, type LatestRevision, type StoredPolicy } from './replica.js';
import { Notices } from './notices.js';
import { Write, type Actor } from './write.js';

/** A synchronous change to a replica, made from rows that have already been read. */
export type Update = () => void;

/** Reads the rows of one feature that are newer than the replica, a page at a time. */
type Loader = (manager: EntityManager, replica: Replica) => AsyncIterable<Update>;

const CATCH_UP_WAIT_MS = 2000;
const RELOAD_FAILED =
  "the database was restored or replaced, and this node can't load it; if the backup is from an earlier release, restart a node";

// Every writer locks row 0, so revisions become visible in order. A writer that is cut off loses the lock.
const LOCK_WRITES = 'SELECT FROM revisions WHERE revision = 0 FOR UPDATE';
const LIMIT_LOCK = `SET LOCAL lock_timeout = '20s'; SET LOCAL idle_in_transaction_session_timeout = '10s'`;

/** This node's replica of the database: every write goes through here, and every decision reads from here. */
@Injectable()
export class Store {
  /** Changed only between turns of the event loop, by whole revisions. */
  snapshot = new Replica();
  private confirmedAt = -Infinity;
  /** The database has another store than the snapshot, and it could not be loaded. */
  private reloadFailed = false;
  private readonly loaders = new Map<Loader, ChangeKind[]>();
  private readonly oneAtATime = pLimit(1);
  private nextCatchUp: Promise<void> | undefined;

  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly logger: Logger,
    private readonly notices: Notices,
  ) {}

  /** Has `loader` run at the start, and after each revision that changes one of these kinds. */
  register(kinds: ChangeKind[], loader: Loader): void {
    this.loaders.set(loader, kinds);
  }

  get policies(): ReadonlyMap<string, StoredPolicy> {
    return this.snapshot.storedPolicies;
  }

  /** The time since the database last confirmed this node's revision. */
  get staleSeconds(): number {
    return (performance.now() - this.confirmedAt) / 1000;
  }

  /** The snapshot, if it is fresh enough to decide by. */
  current(): Replica {
    const stale = this.staleness();
    if (stale) throw stale;
    return this.snapshot;
  }

  /** Why this node may not decide, if it may not. */
  staleness(): PdpError | undefined {
    if (this.reloadFailed) return new PdpError('NODE_STALE', RELOAD_FAILED);
    const { maxStaleSeconds } = this.settings;
    if (this.staleSeconds <= maxStaleSeconds) return undefined;
    return new PdpError('NODE_STALE', `this node has not reached the database for over ${maxStaleSeconds} seconds`);
  }

  /** Loads what other nodes have written. Callers that arrive while one load waits share it. */
  catchUp(): Promise<void> {
    this.nextCatchUp ??= this.oneAtATime(() => {
      this.nextCatchUp = undefined;
      return this.database.transaction((manager) => this.load(manager), 'REPEATABLE READ');
    });
    return this.nextCatchUp;
  }

  async waitForRevision(revision: number): Promise<void> {
    if (this.snapshot.revision >= revision) return;
    await Promise.race([this.catchUp().catch(() => {}), sleep(CATCH_UP_WAIT_MS, undefined, { ref: false })]);
    if (this.snapshot.revision < revision) {
      throw new PdpError(
        'NODE_STALE',
        `this node is at revision ${this.snapshot.revision}, and could not reach ${revision}`,
      );
    }
  }

  /** Runs `work` in one transaction, on the latest snapshot. The change is in force here before this resolves. */
  write<Result>(actor: Actor, work: (write: Write) => Promise<Result>): Promise<Result> {
    return this.oneAtATime(async () => {
      const { result, updates } = await this.database.transaction(async (manager) => {
        await manager.query(this.database.embedded ? LOCK_WRITES : `${LIMIT_LOCK}; ${LOCK_WRITES}`);
        await this.load(manager);
        const write = new Write(manager, this.snapshot.revision + 1, actor);
        const result = await work(write);
        if (write.kinds.size === 0) return { result, updates: [] };
        await write.seal();
        // Read back before the commit, so that nothing can fail between the commit and the snapshot.
        const latest = await readLatestRevision(manager, this.snapshot);
        return { result, updates: await collect(this.readUpdates(manager, this.snapshot, latest)) };
      });
      for (const update of updates) update();
      if (updates.length > 0) this.notices.publish(this.snapshot.revision);
      actor.onRevision?.(this.snapshot.revision);
      return result;
    });
  }

  private async load(manager: EntityManager): Promise<void> {
    // An answer that was held up says nothing of the time since it was asked for.
    const askedAt = performance.now();
    const latest = await readLatestRevision(manager, this.snapshot);
    if (!latest.continues) await this.reload(manager, latest);
    else if (latest.revision > this.snapshot.revision) {
      for (const update of await collect(this.readUpdates(manager, this.snapshot, latest))) update();
    }
    this.confirmedAt = askedAt;
    this.reloadFailed = false;
  }

  private async reload(manager: EntityManager, latest: LatestRevision): Promise<void> {
    if (this.snapshot.token !== null && !this.reloadFailed) {
      const revisions = { held: this.snapshot.revision, found: latest.revision };
      this.logger.log.warn(revisions, 'the database was restored or replaced; loading everything again');
    }
    const replica = new Replica();
    try {
      for await (const update of this.readUpdates(manager, replica, latest)) update();
    } catch (err) {
      if (this.snapshot.token !== null && !this.reloadFailed) this.logger.log.error({ err }, RELOAD_FAILED);
      this.reloadFailed = true;
      throw err;
    }
    this.snapshot = replica;
  }

  private async *readUpdates(manager: EntityManager, replica: Replica, latest: LatestRevision): AsyncGenerator<Update> {
    for (const [loader, kinds] of this.loaders) {
      if (replica.token === null || kinds.some((kind) => latest.kinds.includes(kind))) yield* loader(manager, replica);
    }
    yield () => {
      replica.revision = latest.revision;
      replica.token = latest.token;
    };
  }
}

async function collect(updates: AsyncIterable<Update>): Promise<Update[]> {
  const all: Update[] = [];
  for await (const update of updates) all.push(update);
  return all;
}
