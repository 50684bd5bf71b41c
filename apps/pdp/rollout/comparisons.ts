import { Injectable } from '@nestjs/common';
import type { ChangedCall, PreviewRequest, TimeRange } from '#contracts';
import { commonVerdict, PolicyChange, readsRemembered, type Pair, type PolicySet } from '#engine';
import { Database } from '../database/database.js';
import { dayOf, timeOf } from '../decision-log/days.js';
import { LogFilters } from '../decision-log/read/log-filters.js';
import { LogTables } from '../decision-log/read/log-tables.js';
import { decisionsIn, sliceOf } from '../decision-log/read/selection.js';
import { Pacer } from '../pacer.js';
import { Drafts } from '../policies/drafts.js';
import { Store } from '../store/store.js';
import { CallScan, type FoundCall, type Question } from './call-scan.js';
import { LoggedResults, type StoredPolicies } from './logged-results.js';

/** A thread that never sleeps keeps its core for milliseconds, also from a gate on the same host. */
const STEPS_BETWEEN_SLEEPS = 135;

export function pacerFor(signal: AbortSignal): Pacer {
  return new Pacer(signal, { stepsBetweenSleeps: STEPS_BETWEEN_SLEEPS });
}

/** The stored policies of one moment, and a change to them. */
export interface Comparison {
  change: PolicyChange;
  stored: StoredPolicies;
}

export interface ComparisonOptions {
  /** Makes each listed policy FULL. */
  asFull?: boolean;
  /** A policy to leave out of the side before the change. */
  without?: string;
}

/** What previews, replays and a policy's impact have in common. Nothing is logged or stored. */
@Injectable()
export class Comparisons {
  constructor(
    private readonly store: Store,
    private readonly drafts: Drafts,
    private readonly tables: LogTables,
    private readonly filters: LogFilters,
    private readonly database: Database,
  ) {}

  /** Call `Store.catchUp` first: a policy may have been edited on another node a moment ago. */
  async prepare(
    request: PreviewRequest,
    pacer: Pacer,
    { asFull, without }: ComparisonOptions = {},
  ): Promise<Comparison> {
    this.store.current();
    const options = { prune: request.prune, deleted: request.delete, asFull };
    const { snapshot, stored, after } = await this.drafts.withOverlay(request.policies, options, (overlay, replica) => {
      const { revision, vocabulary, directory, policies, storedPolicies } = replica;
      const kept = { compiled: policies.fork(), byId: new Map(storedPolicies) };
      return { snapshot: { revision, vocabulary, directory }, stored: kept, after: overlay };
    });
    const before = without === undefined ? stored.compiled : stored.compiled.fork();
    if (without !== undefined) before.delete(without);
    const sides: Pair<PolicySet> = [before, after];
    // Worked out here in slices, so that the constructor finds it ready.
    for (const { source } of sides.flatMap((side) => [...side.active()])) {
      if (pacer.due) await pacer.pause();
      readsRemembered(source.syntax);
    }
    return { change: new PolicyChange(snapshot, sides), stored };
  }

  scan<Kind extends string>(
    { change, stored }: Comparison,
    question: Question<Kind>,
    range: TimeRange,
    firstId?: string,
  ): CallScan<Kind> {
    return new CallScan(this.tables, change, new LoggedResults(this.database, stored), question, range, firstId);
  }

  /** Their entries in the log, in the same order. */
  async entriesOf<Kind extends string>(
    calls: FoundCall<Kind>[],
  ): Promise<(Omit<ChangedCall, 'change'> & { change: Kind })[]> {
    const entries = new Map<string, Omit<ChangedCall, 'change'>>();
    const ids = calls.map(({ id }) => id);
    for (const day of new Set(ids.map((id) => dayOf(timeOf(id))))) {
      const found = await this.tables.entries(
        sliceOf(decisionsIn({}), day),
        (sql) => `SELECT * FROM ${sql.calls} WHERE id = ANY(${sql.value(ids)}::uuid[])`,
      );
      for (const entry of found) entries.set(entry.decisionId, this.filters.withName(entry));
    }
    return calls.flatMap(({ id, change, verdicts }) => {
      const [before, after] = ([0, 1] as const).map((side) => commonVerdict(verdicts.map((pair) => pair[side])));
      const entry = entries.get(id);
      return entry ? { ...entry, change, before, after } : [];
    });
  }
}
