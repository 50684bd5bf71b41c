import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type BeforeApplicationShutdown } from '@nestjs/common';
import { Raw } from 'typeorm';
import { Database } from '../database/database.js';
import { NodeRow } from '../database/tables.js';
import { Settings } from '../settings.js';
import { Logger } from '../telemetry/logger.js';
import { Metrics } from '../telemetry/metrics.js';
import { VERSION } from '../version.js';
import { Notices } from './notices.js';
import { Store } from './store.js';

const RETRY_MS = 1000;
const SHUTDOWN_MS = 3000;

/** Keeps this node up to date, on a notice and on a timer, and reports it in the node list. */
@Injectable()
export class Sweep implements BeforeApplicationShutdown {
  private readonly startedAt = new Date();
  private nodeId: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;
  private again = false;
  private failing = false;

  constructor(
    private readonly store: Store,
    private readonly notices: Notices,
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly logger: Logger,
    metrics: Metrics,
  ) {
    metrics.gauge('mcp_pdp_revision', 'The revision that this node decides by', () => store.snapshot.revision);
    metrics.gauge(
      'mcp_pdp_staleness_seconds',
      'Time since the database confirmed the revision of this node',
      () => store.staleSeconds,
    );
    metrics.gauge('mcp_pdp_policies', 'Stored policies', () => store.policies.size);
    metrics.gauge('mcp_pdp_entities', 'Entities in the directory', () => store.snapshot.directory.size);
    if (settings.amqpUrl) {
      metrics.gauge('mcp_pdp_broker_connected', '1 while change notices can arrive', () =>
        Number(notices.state === 'connected'),
      );
    }
  }

  start(port: number): void {
    this.nodeId = `${hostname()}:${port}`;
    this.notices.listen(() => this.run());
    this.run();
  }

  async beforeApplicationShutdown(): Promise<void> {
    const { nodeId } = this;
    this.nodeId = undefined;
    clearTimeout(this.timer);
    // A sweep can wait for as long as a restore holds its locks.
    await Promise.all([
      this.notices.close(),
      Promise.race([this.leave(nodeId), sleep(SHUTDOWN_MS, undefined, { ref: false })]),
    ]);
  }

  private async leave(nodeId: string | undefined): Promise<void> {
    await this.running;
    if (!nodeId) return;
    await this.database.transaction((manager) => manager.delete(NodeRow, { id: nodeId })).catch(() => {});
  }

  private run(): void {
    if (!this.nodeId) return;
    if (this.running) {
      this.again = true;
      return;
    }
    clearTimeout(this.timer);
    this.running = this.sweep(this.nodeId).then(() => {
      const delay = this.again ? 0 : this.failing ? RETRY_MS : this.settings.sweepSeconds * 1000;
      this.running = undefined;
      this.again = false;
      this.timer = setTimeout(() => this.run(), delay).unref();
    });
  }

  private async sweep(nodeId: string): Promise<void> {
    try {
      await this.store.catchUp();
      await this.report(nodeId);
      if (this.failing) this.logger.log.info('the database is back');
      this.failing = false;
    } catch (err) {
      if (!this.failing) this.logger.log.warn({ err }, 'cannot confirm the revision');
      this.failing = true;
    }
  }

  private async report(nodeId: string): Promise<void> {
    const node = {
      id: nodeId,
      host: hostname(),
      version: VERSION,
      revision: this.store.snapshot.revision,
      broker: this.notices.state,
      sweepSeconds: this.settings.sweepSeconds,
      startedAt: this.startedAt,
      lastSeenAt: () => 'now()',
    };
    await this.database.transaction(async (manager) => {
      await manager.upsert(NodeRow, node, ['id']);
      await manager.delete(NodeRow, { lastSeenAt: Raw((column) => `${column} < now() - interval '2 days'`) });
    });
  }
}
