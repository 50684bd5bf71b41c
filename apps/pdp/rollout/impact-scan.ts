import { mapValues, type ImpactCounts, type RankedImpact } from '#contracts';
import type { PolicyFinding, Rule } from '#engine';
import { findingsOf, type StoredOutcome } from '../decision-log/format.js';
import type { LogTables } from '../decision-log/read/log-tables.js';
import { changeOnPromotion, IMPACT_CHANGES, type ImpactChange } from '../decision-log/read/promotion.js';
import type { DaySlice } from '../decision-log/read/selection.js';
import type { Pacer } from '../pacer.js';
import { zerosFor } from './changes.js';

const OUTCOMES_PER_QUERY = 200;

interface RankedPolicy {
  rule: Rule;
  activeSince: number | null;
}

/** Calls with one outcome, decided in one period. Periods begin at the revisions that activated the policies. */
interface CallGroup {
  outcomeId: string;
  period: number;
  calls: number;
}

interface PolicyImpact {
  rule: Rule;
  /** The first period in which the policy's current version was ACTIVE. */
  firstPeriod: number;
  counts: ImpactCounts;
  otherVersion: number;
  /** Calls of earlier periods that have a result of the policy. */
  evaluatedEarlier: number;
}

/**
 * Adds up the impact of many policies at once, by their logged results. The database counts the calls, and each distinct
 * outcome is examined once.
 */
export class ImpactScan {
  total = 0;
  private readonly impacts = new Map<string, PolicyImpact>();
  private readonly periodStarts: number[];
  private readonly callsByPeriod: number[];

  constructor(
    private readonly tables: LogTables,
    private readonly pacer: Pacer,
    policies: RankedPolicy[],
  ) {
    const since = ({ activeSince }: RankedPolicy): number => activeSince ?? Number.MAX_SAFE_INTEGER;
    this.periodStarts = [...new Set(policies.map(since))].toSorted((a, b) => a - b);
    this.callsByPeriod = Array.from({ length: this.periodStarts.length + 1 }, () => 0);
    const periods = new Map(this.periodStarts.map((revision, index) => [revision, index + 1]));
    for (const policy of policies) {
      const zeros = { counts: zerosFor(IMPACT_CHANGES), otherVersion: 0, evaluatedEarlier: 0 };
      this.impacts.set(policy.rule.id, { rule: policy.rule, firstPeriod: periods.get(since(policy))!, ...zeros });
    }
  }

  async add(slice: DaySlice): Promise<void> {
    const groups = await this.groupsOf(slice);
    for (const { period, calls } of groups) {
      this.total += calls;
      this.callsByPeriod[period]! += calls;
    }
    for (let start = 0; start < groups.length && this.impacts.size > 0; start += OUTCOMES_PER_QUERY) {
      const page = groups.slice(start, start + OUTCOMES_PER_QUERY);
      const outcomes = await this.tables.outcomes(
        slice.day,
        page.map(({ outcomeId }) => outcomeId),
      );
      for (const group of page) {
        const outcome = outcomes.get(group.outcomeId);
        if (outcome) await this.addGroup(group, outcome);
      }
    }
  }

  results(): RankedImpact[] {
    const callsBefore = [0];
    for (const calls of this.callsByPeriod) callsBefore.push(callsBefore.at(-1)! + calls);
    return [...this.impacts].map(([policyId, { rule, counts, otherVersion, firstPeriod, evaluatedEarlier }]) => {
      const notEvaluated = callsBefore[firstPeriod]! - evaluatedEarlier;
      // What a limit or a name does to a call depends on the calls before it.
      const needsOrder = this.total > 0 && (rule.safeguard?.limit ?? rule.safeguard?.memory) !== undefined;
      const mayHaveMissedAll = notEvaluated + otherVersion > 0 && Object.values(counts).every((calls) => calls === 0);
      const measured = needsOrder || mayHaveMissedAll ? mapValues({ ...counts }, () => null) : counts;
      return { policyId, ...(measured as Record<ImpactChange, number | null>), otherVersion, notEvaluated };
    });
  }

  private groupsOf(slice: DaySlice): Promise<CallGroup[]> {
    return this.tables.aggregate<CallGroup>(
      slice,
      (sql) => `
        SELECT o.id AS "outcomeId", g.period, g.calls::float8
        FROM (
          SELECT c.outcome, width_bucket(c.revision, ${sql.value(this.periodStarts)}::bigint[]) AS period, count(*) AS calls
          FROM ${sql.calls} WHERE ${sql.isCall} GROUP BY 1, 2
        ) g JOIN log_outcomes o ON o.id = g.outcome AND ${sql.isOutcome}`,
    );
  }

  private async addGroup(group: CallGroup, outcome: StoredOutcome): Promise<void> {
    const findings = findingsOf(outcome);
    const byPolicy = new Map<string, PolicyFinding[]>();
    for (const finding of findings.flat()) {
      const { id } = finding.rule;
      if (this.impacts.has(id)) (byPolicy.get(id) ?? byPolicy.set(id, []).get(id)!).push(finding);
    }
    for (const [id, own] of byPolicy) {
      if (this.pacer.due) await this.pacer.pause();
      const impact = this.impacts.get(id)!;
      if (own[0]!.rule.version !== impact.rule.version) impact.otherVersion += group.calls;
      if (group.period < impact.firstPeriod) impact.evaluatedEarlier += group.calls;
      const change = changeOnPromotion(outcome, findings, own);
      if (change) impact.counts[change] += group.calls;
    }
  }
}
