import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import type { Impact, ImpactRanking, RankedImpact, TimeRange } from '#contracts';
import { LogTables } from '../decision-log/read/log-tables.js';
import { IMPACT_CHANGES, impactOn, mayHaveImpact, type ImpactChange } from '../decision-log/read/promotion.js';
import { decisionsIn } from '../decision-log/read/selection.js';
import { Pacer } from '../pacer.js';
import { noPolicy } from '../policies/policy-reader.js';
import { Store } from '../store/store.js';
import type { Question } from './call-scan.js';
import { ChangeTally } from './changes.js';
import { Comparisons, pacerFor } from './comparisons.js';
import { ImpactScan } from './impact-scan.js';

const MAX_RUNNING = 2;

/** What enforcing a policy for everyone, behind gates that enforce, would do to the logged calls. */
@Injectable()
export class Impacts {
  private readonly inTurn = pLimit(MAX_RUNNING);

  constructor(
    private readonly store: Store,
    private readonly tables: LogTables,
    private readonly comparisons: Comparisons,
  ) {}

  /** A preview of adding the policy as FULL, less what it did to the calls at the time. */
  of(id: string, range: TimeRange, signal: AbortSignal): Promise<Impact> {
    return this.inTurn(async () => {
      signal.throwIfAborted();
      await this.store.catchUp();
      if (!this.store.policies.has(id)) throw noPolicy(id);
      const pacer = pacerFor(signal);
      const comparison = await this.comparisons.prepare({ policies: [{ id }] }, pacer, { asFull: true, without: id });
      const policy = comparison.stored.byId.get(id)!;
      const question: Question<ImpactChange> = {
        mayChange: (outcome) => mayHaveImpact(policy, outcome),
        kindOf: (before, after, outcome) => impactOn(policy, outcome, before, after),
      };
      const tally = new ChangeTally(IMPACT_CHANGES);
      const gaps = { otherVersion: 0, notEvaluated: 0 };
      let total = 0;
      await this.comparisons.scan(comparison, question, range).run(pacer, {
        onFound({ change, ...call }) {
          if (change !== 'notReplayable') return tally.add({ ...call, change });
          const hasOther = call.outcome.findings.flat().some((each) => each[0] === id && each[1] !== policy.version);
          gaps[hasOther ? 'otherVersion' : 'notEvaluated']++;
        },
        onPassed: (passed) => (total = passed),
      });
      return {
        total,
        ...gaps,
        ...tally.counts(this.store.snapshot.directory),
        sample: await this.comparisons.entriesOf(tally.sample()),
      };
    });
  }

  async ranking(range: TimeRange, limit: number, signal: AbortSignal): Promise<ImpactRanking> {
    await this.store.catchUp();
    const { policies, storedPolicies } = this.store.snapshot;
    const rules = [...policies.active()].map(({ rule }) => rule).filter((rule) => rule.enforcementMode !== 'FULL');
    const ranked = rules.map((rule) => ({ rule, activeSince: storedPolicies.get(rule.id)!.activeSince }));
    const scan = new ImpactScan(this.tables, new Pacer(signal), ranked);
    for await (const slice of this.tables.slices(decisionsIn(range))) {
      signal.throwIfAborted();
      await scan.add(slice);
    }
    // What was not measured comes before what is known to change nothing.
    const size = (item: RankedImpact): number => IMPACT_CHANGES.reduce((sum, kind) => sum + (item[kind] ?? 0.1), 0);
    const items = scan.results().toSorted((a, b) => size(b) - size(a) || (a.policyId < b.policyId ? -1 : 1));
    return { total: scan.total, items: items.slice(0, limit) };
  }
}
