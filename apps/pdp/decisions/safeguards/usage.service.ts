import { Injectable } from '@nestjs/common';
import { PdpError, TYPES, type EntityRef, type Limit, type LimitUsage, type Usage } from '#contracts';
import { counterKey, governs, memoryKey, parseSafeguard, subjectOf } from '#engine';
import { Database } from '../../database/database.js';
import { Store } from '../../store/store.js';
import type { Actor } from '../../store/write.js';
import { Logger } from '../../telemetry/logger.js';
import { storedKey, subjectKey, type StateKey } from './state-keys.js';
import { decodeCounter, decodeNames, readState } from './state-rows.js';

const instant = (ms: number): string => new Date(ms).toISOString();

/** Shows and clears counts and remembered names. */
@Injectable()
export class UsageService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly logger: Logger,
  ) {}

  async get(principal: EntityRef): Promise<Usage> {
    const counters = this.countersOf(principal);
    const names: StateKey = { kind: 'names', key: memoryKey(principal), subject: principal, locks: false };
    const { now, values } = await this.database.withClient((client) => readState(client, [names, ...counters]));
    const limits = counters.flatMap(({ key, policyId, limit }): LimitUsage[] => {
      const counter = decodeCounter(values.get(key));
      const [oldest] = counter.within(limit, now);
      if (!oldest) return [];
      return [{ policyId, ...limit, used: counter.used(limit, now), nextReleaseAt: instant(oldest[0] + limit.perMs) }];
    });
    const remembered = [...decodeNames(values.get(names.key), now)].sort(([a], [b]) => (a < b ? -1 : 1));
    return { limits, remembered: remembered.map(([name, expiresAt]) => ({ name, expiresAt: instant(expiresAt) })) };
  }

  /** Leaves the counts that the principal shares with others. */
  async clear(principal: EntityRef, actor: Actor): Promise<void> {
    await this.delete('subject_key', subjectKey(principal));
    this.logClearing({ principal }, actor);
  }

  async clearShared(policyId: string, actor: Actor): Promise<void> {
    const policy = this.store.snapshot.policies.get(policyId);
    if (!policy) throw new PdpError('NOT_FOUND', `no policy ${JSON.stringify(policyId)}`);
    const limit = parseSafeguard(policyId, policy.syntax.annotations).conditions?.limit;
    if (limit?.by !== 'all') {
      throw new PdpError('CONFLICT', `the policy ${JSON.stringify(policyId)} has no limit with by=all`);
    }
    await this.delete('key', storedKey(counterKey(policyId, limit, undefined)));
    this.logClearing({ policyId }, actor);
  }

  private countersOf(principal: EntityRef): (StateKey & { policyId: string; limit: Limit })[] {
    const { policies, directory } = this.store.snapshot;
    const agentId = principal.type === TYPES.agent ? principal.id : undefined;
    const sponsor = agentId === undefined ? undefined : directory.find(principal)?.stored('relatedHumanUserId');
    const call = { principal, agentId, mcp: { sponsorUserId: typeof sponsor === 'string' ? sponsor : '' } };
    const counters = [...policies.active()].flatMap(({ rule }) => {
      const limit = rule.safeguard?.limit;
      if (!limit || (limit.by === 'all' && !governs(rule, principal))) return [];
      const subject = subjectOf(limit, call);
      const key = counterKey(rule.id, limit, subject);
      return [{ kind: 'counter' as const, key, subject, locks: false, policyId: rule.id, limit }];
    });
    return counters.sort((a, b) => (a.policyId < b.policyId ? -1 : 1));
  }

  /** Locks in the order that calls do, so that the two never deadlock. */
  private async delete(column: 'key' | 'subject_key', value: string): Promise<void> {
    await this.database.query(
      `DELETE FROM safeguard_state
       WHERE key = ANY(ARRAY(SELECT key FROM safeguard_state WHERE ${column} = $1 ORDER BY key FOR UPDATE))`,
      [value],
    );
  }

  /** Not in the change history, whose records each belong to a revision. */
  private logClearing(what: object, { name, keyId }: Actor): void {
    this.logger.log.warn({ ...what, actor: name, keyId }, 'usage was cleared');
  }
}
