import { Injectable } from '@nestjs/common';
import { PdpError } from '#contracts';
import type { McpContext, Obligation, Replay, ReplayCounts, ReplayProgress, ReplayRequest, Verdict } from '#contracts';
import { redecide, type LoggedCall, type Snapshot } from '#engine';
import { timeOf } from '../decision-log/days.js';
import { parseCallLine, type StoredCall, type StoredOutcome } from '../decision-log/format.js';
import { callPages } from '../decision-log/read/call-pages.js';
import { factsOf } from '../decision-log/read/entry.js';
import { LogCounts } from '../decision-log/read/log-counts.js';
import { LogSearch } from '../decision-log/read/log-search.js';
import { LogTables } from '../decision-log/read/log-tables.js';
import { decisionsIn } from '../decision-log/read/selection.js';
import { Drafts } from '../policies/drafts.js';
import { Store } from '../store/store.js';
import { ChangeTally, SAMPLE_SIZE } from './changes.js';
import { Pacer } from '../pacer.js';

/** A thread that never sleeps keeps its core for milliseconds, also from a gate on the same host. */
const CALLS_BETWEEN_SLEEPS = 130;
const MAX_RUNNING = 4;
const PROGRESS_MS = 250;
const NO_CHANGES: Readonly<ReplayCounts> = {
  newlyRefused: 0,
  newlyAllowed: 0,
  obligationsChanged: 0,
  notReplayable: 0,
};

type ReplayChange = keyof ReplayCounts;
type OnProgress = (progress: ReplayProgress['progress']) => void;

interface SampledChange {
  id: string;
  change: ReplayChange;
  before?: Verdict;
  after?: Verdict;
}

/** Decides the logged calls again, under the stored policies and under drafts. Nothing is logged or stored. */
@Injectable()
export class Replays {
  private running = 0;

  constructor(
    private readonly store: Store,
    private readonly drafts: Drafts,
    private readonly tables: LogTables,
    private readonly search: LogSearch,
    private readonly counts: LogCounts,
  ) {}

  async run(request: ReplayRequest, signal: AbortSignal, onProgress?: OnProgress): Promise<Replay> {
    if (this.running >= MAX_RUNNING)
      throw new PdpError('OVERLOADED', `this node runs ${MAX_RUNNING} replays at a time`);
    this.running++;
    try {
      return await this.replay(request, new Pacer(signal, { stepsBetweenSleeps: CALLS_BETWEEN_SLEEPS }), onProgress);
    } finally {
      this.running--;
    }
  }

  private async replay(request: ReplayRequest, pacer: Pacer, onProgress?: OnProgress): Promise<Replay> {
    await this.store.catchUp();
    // Both sets start from the policies of this moment, so that one saved meanwhile doesn't show up as the drafts' doing.
    const current = this.store.current();
    const { revision, vocabulary, directory } = current;
    const stored = { revision, vocabulary, directory, policies: current.policies.fork() };
    const drafted = await this.drafts.overlay(request.policies, { prune: request.prune, asFull: true });
    const comparison = new ReplayComparison(stored, { ...stored, policies: drafted });
    const selection = decisionsIn(request);
    const expected = onProgress ? await this.counts.total(selection) : 0;
    const report = (): void => onProgress?.({ done: comparison.total, total: Math.max(expected, comparison.total) });
    report();
    let reportAt = performance.now() + PROGRESS_MS;
    for await (const { lines, outcomes } of callPages(this.tables, selection)) {
      for (const line of lines) {
        if (pacer.due) await pacer.pause();
        const row = parseCallLine(line);
        const outcome = outcomes.get(row.outcomeId);
        if (outcome?.type === 'PBAC_REQUEST') comparison.add(row, outcome);
      }
      if (performance.now() < reportAt) continue;
      report();
      reportAt = performance.now() + PROGRESS_MS;
    }
    report();

    const sample: Replay['sample'] = [];
    for (const { id, ...change } of comparison.sampled) {
      const entry = await this.search.byId(id);
      if (entry) sample.push({ ...entry, ...change });
    }
    return { total: comparison.total, ...comparison.tally.totals, ...comparison.tally.breakdown(), sample };
  }
}

class ReplayComparison {
  total = 0;
  readonly tally = new ChangeTally(NO_CHANGES);
  readonly sampled: SampledChange[] = [];

  constructor(
    private readonly stored: Snapshot,
    private readonly drafted: Snapshot,
  ) {}

  add(row: StoredCall, outcome: StoredOutcome): void {
    this.total++;
    const { id } = row;
    const at = timeOf(id);
    const call = loggedCall(row, outcome);
    // Its arguments were never sent, and the log shows it as a call that has none.
    const before = outcome.reason === 'ARGUMENTS_REQUIRED' ? undefined : redecideIfValid(this.stored, call, at);
    const after = redecideIfValid(this.drafted, call, at);
    const change = changeBetween(before, after);
    if (!change) return;
    if (this.tally.totals[change] < SAMPLE_SIZE) this.sampled.push({ id, change, before, after });
    this.tally.add(change, call.action, 1);
    this.tally.addToPrincipal(change, call.principal, 1);
  }
}

function loggedCall(row: StoredCall, outcome: StoredOutcome): LoggedCall {
  const { principal, resource, targets, mcp: logged } = factsOf(row, outcome);
  const { argKeys, argumentDigest, targetKind } = logged;
  const mcp: Partial<McpContext> = { argKeys, argumentDigest, targetKind };
  for (const field of outcome.mcpSent) (mcp as Record<string, unknown>)[field] = logged[field];
  const { actionType, action, hadEntities, hadContext, refusesObligations } = outcome;
  const argumentNames = actionType === 'MCP_TOOL' && !outcome.mcpSent.includes('argKeys') ? argKeys : undefined;
  return {
    principal,
    actionType,
    action,
    resource: resource!,
    targets,
    mcp,
    argumentNames,
    invokingSystem: outcome.invokingSystem,
    hadEntities,
    hadContext,
    refusesObligations,
  };
}

/** A call that today's schema would reject can't be replayed either. */
function redecideIfValid(snapshot: Snapshot, call: LoggedCall, at: number): Verdict | undefined {
  try {
    return redecide(snapshot, call, at);
  } catch (error) {
    if (error instanceof PdpError && error.status < 500) return undefined;
    throw error;
  }
}

function changeBetween(before: Verdict | undefined, after: Verdict | undefined): ReplayChange | undefined {
  if (!before || !after) return 'notReplayable';
  if (before.allowed !== after.allowed) return after.allowed ? 'newlyAllowed' : 'newlyRefused';
  return sameObligations(before.obligations, after.obligations) ? undefined : 'obligationsChanged';
}

/** Which policy asks for an obligation, and in what order, makes no difference to a result. */
function sameObligations(before: Obligation[], after: Obligation[]): boolean {
  if (before.length !== after.length) return false;
  if (before.every((obligation, index) => obligation === after[index])) return true;
  return before.map(obligationKey).toSorted().join() === after.map(obligationKey).toSorted().join();
}

const obligationKeys = new WeakMap<Obligation, string>();

function obligationKey(obligation: Obligation): string {
  const { type, mandatory, params } = obligation;
  const key =
    obligationKeys.get(obligation) ?? JSON.stringify([type, mandatory, params], Object.keys(params).toSorted());
  obligationKeys.set(obligation, key);
  return key;
}
