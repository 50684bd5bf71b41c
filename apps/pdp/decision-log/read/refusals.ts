import { LRUCache } from 'lru-cache';
import { Pacer } from '../../pacer.js';
import { findingsOf, type StoredOutcome } from '../format.js';
import { changeOnPromotion } from './promotion.js';
import type { DaySlice, SliceSql } from './selection.js';

const OUTCOMES_PER_QUERY = 200;
const REMEMBERED = 100_000;

interface Tables {
  lookUp<Row>(slice: DaySlice, statement: (sql: SliceSql) => string): Promise<Row[]>;
}

/** Finds the outcomes that a policy would refuse, or hold for approval. */
export class Refusals {
  /** An outcome's id is made from its content, so an answer never goes out of date. */
  private readonly known = new LRUCache<string, boolean>({ maxSize: REMEMBERED, sizeCalculation: () => 1 });

  constructor(private readonly tables: Tables) {}

  /** Among those that the slice's other filters match. */
  async outcomeIds(slice: DaySlice, policyId: string): Promise<string[]> {
    const ran = await this.tables.lookUp<{ id: string }>(
      slice,
      (sql) => `SELECT o.id FROM log_outcomes o
        WHERE ${sql.isOutcome} AND o.decided AND (o.allowed OR o.gate_mode <> 'ENFORCE')`,
    );
    const keyOf = (id: string): string => `${id} ${policyId}`;
    const [refused, unknown]: [string[], string[]] = [[], []];
    const pacer = new Pacer();
    for (const { id } of ran) {
      const isRefused = this.known.get(keyOf(id));
      if (isRefused === undefined) unknown.push(id);
      else if (isRefused) refused.push(id);
      if (pacer.due) await pacer.pause();
    }
    for (let start = 0; start < unknown.length; start += OUTCOMES_PER_QUERY) {
      for (const { id, body } of await this.bodies(slice, unknown.slice(start, start + OUTCOMES_PER_QUERY), policyId)) {
        const isRefused = body !== null && wouldRefuse(JSON.parse(body) as StoredOutcome, policyId);
        this.known.set(keyOf(id), isRefused);
        if (isRefused) refused.push(id);
        if (pacer.due) await pacer.pause();
      }
    }
    return refused;
  }

  /** Null for an outcome that is sure to hold no result of the policy. */
  private bodies(slice: DaySlice, ids: string[], policyId: string): Promise<{ id: string; body: string | null }[]> {
    return this.tables.lookUp(
      slice,
      (
        sql,
      ) => `SELECT o.id, CASE WHEN strpos(o.body::text, ${sql.value(JSON.stringify(policyId))}) > 0 THEN o.body::text END AS body
        FROM unnest(${sql.value(ids)}::bigint[]) AS wanted (id),
          LATERAL (SELECT * FROM log_outcomes o WHERE o.id = wanted.id AND ${sql.isOutcome} LIMIT 1) o`,
    );
  }
}

function wouldRefuse(outcome: StoredOutcome, policyId: string): boolean {
  const findings = findingsOf(outcome);
  const own = findings.flat().filter(({ rule }) => rule.id === policyId);
  const change = own.length > 0 && changeOnPromotion(outcome, findings, own);
  return change === 'wouldRefuse' || change === 'wouldWait';
}
