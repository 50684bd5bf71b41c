import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { TYPES } from '#contracts';
import { Store } from '../store/store.js';
import { Logger } from '../telemetry/logger.js';
import { readEntities, restartFutureAgeing, saveEntities } from './entity-rows.js';

const CHECK_MS = 500;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** A clock that shows a time before the first release has been reset, and is no reason to correct anything. */
const EARLIEST_TIME = Date.UTC(2027, 0, 1);

/**
 * Keeps `lastUsedDaysAgo` true. Calls are noted in memory, and written only when the stored value has become wrong,
 * each hour, and at a stop.
 */
@Injectable()
export class AgentUsage implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly lastCalls = new Map<string, number>();
  private readonly timer = setInterval(() => this.check(), CHECK_MS).unref();
  private savedAt = Date.now();
  private saving: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly logger: Logger,
  ) {}

  noteCall(agentId: string, atMs: number): void {
    if (!this.store.snapshot.directory.has({ type: TYPES.agent, id: agentId })) return;
    // A gate's clock may run ahead of ours.
    this.lastCalls.set(agentId, Math.max(Math.min(atMs, Date.now()), this.lastCalls.get(agentId) ?? 0));
  }

  async onApplicationBootstrap(): Promise<void> {
    if (this.hasFutureUse(Date.now())) await this.correctFutureUse();
  }

  async beforeApplicationShutdown(): Promise<void> {
    clearInterval(this.timer);
    await this.saving;
    if (this.lastCalls.size > 0) await this.save();
  }

  private check(): void {
    this.saving ??= this.update(Date.now()).finally(() => (this.saving = undefined));
  }

  private async update(now: number): Promise<void> {
    if (this.hasFutureUse(now)) return this.correctFutureUse();
    if (this.lastCalls.size === 0) return;
    const isWrong = ([id, at]: [string, number]): boolean =>
      this.store.snapshot.directory.get({ type: TYPES.agent, id }, now)?.attrs.lastUsedDaysAgo !==
      Math.floor((now - at) / DAY_MS);
    if (now - this.savedAt > HOUR_MS || [...this.lastCalls].some(isWrong)) await this.save();
  }

  private hasFutureUse(now: number): boolean {
    return now >= EARLIEST_TIME && this.store.snapshot.latestAgedFrom > now + HOUR_MS;
  }

  // An agent that was written or used while a clock was ahead would look just used until that time came.
  private async correctFutureUse(): Promise<void> {
    try {
      const agents = await this.store.write({ name: 'clock' }, (write) =>
        restartFutureAgeing(write, new Date(write.at.getTime() + HOUR_MS)),
      );
      this.store.snapshot.latestAgedFrom = 0;
      if (agents > 0) this.logger.log.warn({ agents }, "a clock was ahead; these agents' idle days count on from now");
    } catch (err) {
      this.logger.log.debug({ err }, "the agents' last use is not corrected yet");
    }
  }

  private async save(): Promise<void> {
    const calls = new Map(this.lastCalls);
    try {
      await this.store.write({ name: 'gate' }, async (write) => {
        const rows = (await readEntities(write.manager, TYPES.agent, [...calls.keys()]))
          // What was written after the call stands.
          .filter(({ entity, agedFrom }) => calls.get(entity.uid.id)! >= agedFrom.getTime())
          .map(({ entity }) => ({
            entity: { ...entity, attrs: { ...entity.attrs, lastUsedDaysAgo: 0 } },
            agedFrom: new Date(calls.get(entity.uid.id)!),
          }));
        if (rows.length > 0) await saveEntities(write, rows);
      });
      for (const [id, at] of calls) if (this.lastCalls.get(id) === at) this.lastCalls.delete(id);
      this.savedAt = Date.now();
    } catch (err) {
      this.logger.log.debug({ err }, "the agents' last use is not saved yet");
    }
  }
}
