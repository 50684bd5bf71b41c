import type { ImpactCounts, ImpactGaps } from '#contracts';
import type { PolicyFinding } from '#engine';
import { findingsOf, type StoredOutcome } from '../decision-log/format.js';
import type { LogTables } from '../decision-log/read/log-tables.js';
import { changeOnPromotion } from '../decision-log/read/promotion.js';
import type { DaySlice } from '../decision-log/read/selection.js';
import type { StoredPolicy } from '../store/replica.js';
import type { Pacer } from '../pacer.js';

const OUTCOMES_PER_QUERY = 200;

export const NO_IMPACT: Readonly<ImpactCounts> = { wouldRefuse: 0, wouldAllow: 0, wouldTrim: 0 };

export type ImpactChange = keyof ImpactCounts;

/** Calls with one outcome, decided in one period. Periods begin at the revisions that activated the policies. */
interface CallGroup {
  outcomeId: string;
  period: number;
  calls: number;
  newest: number;
  /** False when the outcome is sure to hold no result of the policies. */
  relevant: boolean;
}

export interface ChangedGroup extends CallGroup {
  outcome: StoredOutcome;
  change: ImpactChange;
}

interface PolicyImpact {
  version: number;
  /** The first period in which the policy's current version was ACTIVE. */
  firstPeriod: number;
  counts: ImpactCounts;
  otherVersion: number;
  /** Calls of earlier periods that have a result of the policy. */
  evaluatedEarlier: number;
}

/** Adds up the impact of some policies. The database counts the calls, and each distinct outcome is examined once. */
export class ImpactScan {
  total = 0;
  private readonly impacts = new Map<string, PolicyImpact>();
  private readonly periodStarts: number[];
  private readonly callsByPeriod: number[];

  constructor(
    private readonly tables: LogTables,
    private readonly pacer: Pacer,
    policies: StoredPolicy[],
  ) {
    const since = ({ activeSince }: StoredPolicy): number => activeSince ?? Number.MAX_SAFE_INTEGER;
    this.periodStarts = [...new Set(policies.map(since))].toSorted((a, b) => a - b);
    this.callsByPeriod = Array.from({ length: this.periodStarts.length + 1 }, () => 0);
    const periods = new Map(this.periodStarts.map((revision, index) => [revision, index + 1]));
    for (const policy of policies) {
      const firstPeriod = periods.get(since(policy))!;
      const zeros = { counts: { ...NO_IMPACT }, otherVersion: 0, evaluatedEarlier: 0 };
      this.impacts.set(policy.id, { version: policy.version, firstPeriod, ...zeros });
    }
  }

  async add(slice: DaySlice, onChanged?: (group: ChangedGroup) => void): Promise<void> {
    const groups = await this.groupsOf(slice);
    for (const { period, calls } of groups) {
      this.total += calls;
      this.callsByPeriod[period]! += calls;
    }
    const relevant = groups.filter((group) => group.relevant);
    for (let start = 0; start < relevant.length; start += OUTCOMES_PER_QUERY) {
      const page = relevant.slice(start, start + OUTCOMES_PER_QUERY);
      const outcomes = await this.tables.outcomes(
        slice.day,
        page.map(({ outcomeId }) => outcomeId),
      );
      for (const group of page) {
        const outcome = outcomes.get(group.outcomeId);
        if (outcome) await this.addGroup(group, outcome, onChanged);
      }
    }
  }

  results(): (ImpactCounts & ImpactGaps & { policyId: string })[] {
    const callsBefore = [0];
    for (const calls of this.callsByPeriod) callsBefore.push(callsBefore.at(-1)! + calls);
    return [...this.impacts].map(([policyId, { counts, otherVersion, firstPeriod, evaluatedEarlier }]) => ({
      policyId,
      ...counts,
      otherVersion,
      notEvaluated: callsBefore[firstPeriod]! - evaluatedEarlier,
    }));
  }

  private groupsOf(slice: DaySlice): Promise<CallGroup[]> {
    const [only, another] = this.impacts.keys();
    return this.tables.aggregate<CallGroup>(slice, (sql) => {
      const relevant =
        only && !another ? `strpos(o.body::text, ${sql.value(JSON.stringify(only))}) > 0` : Boolean(only);
      return `
        SELECT o.id AS "outcomeId", g.period, g.calls::float8, extract(epoch FROM g.newest)::float8 AS newest, ${relevant} AS relevant
        FROM (
          SELECT c.outcome, width_bucket(c.revision, ${sql.value(this.periodStarts)}::bigint[]) AS period,
            count(*) AS calls, max(c.at) AS newest
          FROM ${sql.calls} WHERE ${sql.isCall} GROUP BY 1, 2
        ) g JOIN log_outcomes o ON o.id = g.outcome AND ${sql.isOutcome}`;
    });
  }

  private async addGroup(
    group: CallGroup,
    outcome: StoredOutcome,
    onChanged?: (group: ChangedGroup) => void,
  ): Promise<void> {
    const findings = findingsOf(outcome);
    const byPolicy = new Map<string, PolicyFinding[]>();
    for (const finding of findings.flat()) {
      const { id } = finding.rule;
      if (this.impacts.has(id)) (byPolicy.get(id) ?? byPolicy.set(id, []).get(id)!).push(finding);
    }
    for (const [id, own] of byPolicy) {
      if (this.pacer.due) await this.pacer.pause();
      const impact = this.impacts.get(id)!;
      if (own[0]!.rule.version !== impact.version) impact.otherVersion += group.calls;
      if (group.period < impact.firstPeriod) impact.evaluatedEarlier += group.calls;
      const change = changeOnPromotion(outcome, findings, own);
      if (!change) continue;
      impact.counts[change] += group.calls;
      onChanged?.({ ...group, outcome, change });
    }
  }
}
