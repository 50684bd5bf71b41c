import type { TimeRange, Verdict } from '#contracts';
import { CallReplayer, type Pair, type PolicyChange, type PolicySource } from '#engine';
import { firstIdAt, timeOf } from '../decision-log/days.js';
import { parseCallLine, type StoredCall, type StoredOutcome } from '../decision-log/format.js';
import { callPages } from '../decision-log/read/call-pages.js';
import type { LogTables } from '../decision-log/read/log-tables.js';
import { decisionsIn, type CallSelection } from '../decision-log/read/selection.js';
import { callersFault } from '../http/validation.js';
import type { Pacer } from '../pacer.js';
import { loggedCall, loggedHold, shapeOf } from './logged-call.js';
import type { LoggedResults } from './logged-results.js';

/** What a scan looks for. */
export interface Question<Kind extends string> {
  /** Undefined for no change. */
  kindOf(before: Verdict, after: Verdict, outcome: StoredOutcome): Kind | undefined;
  /** False if `kindOf` finds no change in any call with this outcome. */
  mayChange?(outcome: StoredOutcome): boolean;
}

export interface FoundCall<Kind extends string> {
  id: string;
  change: Kind;
  principalId: string;
  outcome: StoredOutcome;
  /** Every pair of verdicts that the call could have. */
  verdicts: Pair<Verdict>[];
}

export interface ScanListener<Kind extends string> {
  /** Returns true to stop the scan after this call. */
  onFound(call: FoundCall<Kind | 'notReplayable'>): boolean | void;
  /** Gives the number of the range's decisions that have been gone through, changed or not. */
  onPassed?(total: number): void;
}

/** Goes through the logged calls of a range, oldest first, and finds those that a change would change. */
export class CallScan<Kind extends string> {
  private readonly selection: CallSelection;
  private replayer: CallReplayer | undefined;
  private lastId: string | undefined;

  /** `firstId` leaves out the calls before it, apart from the state that they leave. */
  constructor(
    private readonly tables: LogTables,
    private readonly change: PolicyChange,
    private readonly results: LoggedResults,
    private readonly question: Question<Kind>,
    range: TimeRange,
    private readonly firstId = '',
  ) {
    this.selection = decisionsIn(range);
  }

  /** A scan that was stopped goes on from there. */
  async run(pacer: Pacer, listener: ScanListener<Kind>): Promise<void> {
    const { selection, firstId, change } = this;
    const lowId = this.lastId ?? (firstId > selection.lowId ? firstId : selection.lowId);
    if (!this.replayer) {
      const warmUpId = firstIdAt(Math.max(0, timeOf(selection.lowId) - change.stateWindowMs));
      const shadowed = { ...selection, lowId: warmUpId, gateMode: 'SHADOW' } as const;
      const hasState = change.stateWindowMs > 0;
      this.replayer = new CallReplayer(change, hasState && (await this.tables.days(shadowed)).length > 0);
      if (hasState) await this.read({ ...selection, lowId: warmUpId, highId: lowId }, pacer, { onFound: () => {} });
    }
    await this.read({ ...selection, lowId }, pacer, listener);
  }

  private async read(selection: CallSelection, pacer: Pacer, listener: ScanListener<Kind>): Promise<void> {
    const pick = (outcomes: StoredOutcome[]): Promise<StoredOutcome[]> => this.pick(outcomes, pacer);
    let total = 0;
    for await (const page of callPages(this.tables, selection, { pick, principalIds: this.change.principalIds })) {
      pacer.countAsSleep();
      for (const line of page.lines) {
        if (pacer.due) await pacer.pause();
        const row = parseCallLine(line);
        const outcome = page.outcomes.get(row.outcomeId);
        if (!outcome || row.id === this.lastId) continue;
        this.lastId = row.id;
        const found = this.examine(row, outcome);
        if (found && listener.onFound(found)) return;
      }
      if (pacer.due) await pacer.pause();
      listener.onPassed?.((total += page.passed));
    }
  }

  private async pick(outcomes: StoredOutcome[], pacer: Pacer): Promise<StoredOutcome[]> {
    const { change, question } = this;
    const picked: StoredOutcome[] = [];
    for (const outcome of outcomes) {
      if (pacer.due) await pacer.pause();
      const mayMatter = change.stateWindowMs > 0 || (question.mayChange?.(outcome) ?? true);
      if (mayMatter && change.concerns(shapeOf(outcome))) picked.push(outcome);
    }
    await this.results.loadVersions(picked);
    return picked;
  }

  private examine(row: StoredCall, outcome: StoredOutcome): FoundCall<Kind | 'notReplayable'> | undefined {
    const verdicts = this.verdictsOf(row, outcome);
    const kinds = verdicts?.map(([before, after]) => this.question.kindOf(before, after, outcome));
    const change = kinds?.every((kind) => kind === kinds[0]) ? kinds[0] : 'notReplayable';
    return change && { id: row.id, change, principalId: row.values.principalId, outcome, verdicts: verdicts ?? [] };
  }

  /** Undefined for a call that today's schema would reject. */
  private verdictsOf(row: StoredCall, outcome: StoredOutcome): Pair<Verdict>[] | undefined {
    const call = loggedCall(row, outcome, (policy: PolicySource) => this.results.of(policy, outcome, row.revision));
    try {
      return this.replayer!.replay(call, timeOf(row.id), outcome.gateMode === 'SHADOW', loggedHold(row, outcome));
    } catch (error) {
      if (callersFault(error).code === 'LIMIT_EXCEEDED') throw error;
      return undefined;
    }
  }
}
