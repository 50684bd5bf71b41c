import { Injectable } from '@nestjs/common';
import type pg from 'pg';
import { LIMITS, PdpError } from '#contracts';
import { Database } from '../../database/database.js';
import { DecisionLog } from '../../decision-log/decision-log.js';
import { Settings } from '../../settings.js';
import { Logger } from '../../telemetry/logger.js';
import { Metrics } from '../../telemetry/metrics.js';
import { ApprovalChanged } from './approval-requests.js';
import { LoadedState } from './loaded-state.js';
import type { StateKey } from './state-keys.js';
import { StateMetrics, type TransactionResult } from './state-metrics.js';

// Time is counted in timer ticks, so that a busy process doesn't mistake its own delay for the database's.
const TICK_MS = 50;
const TIMEOUT_TICKS = 38;
/** The embedded database is never down, since the node ends with it. But a large import holds its one connection. */
const EMBEDDED_TIMEOUT_TICKS = 600;
const BRIEF_TIMEOUT_TICKS = 5;

/** Each may hold a connection, and most of those must be left to other calls. */
const MAX_CALLS = 4 * LIMITS.batchRequests;
/** Well within one key's share of the load shedder's room, as received and once parsed. */
const MAX_BODY_BYTES = 3 * LIMITS.requestBytes;
const CALLS_PER_TRANSACTION = LIMITS.batchRequests;
/** So that a node which has frozen with a lock holds up the others only briefly. */
const LOCK_LIMITS = [`SET LOCAL lock_timeout = '2s'`, `SET LOCAL idle_in_transaction_session_timeout = '5s'`];

// One error serves every refusal: a stack trace would cost more than a decision.
const unavailable = (cause: string): PdpError =>
  new PdpError('STATE_UNAVAILABLE', `the call needs a limit, an approval or remembered names, and ${cause}`);
const NO_ANSWER = unavailable('the database does not answer');
const QUEUE_FULL = unavailable('too many such calls are waiting; try again shortly');
const CALLER_GONE = unavailable('its connection has closed');

export function isStateUnavailable(error: unknown): error is PdpError {
  return error instanceof PdpError && error.code === 'STATE_UNAVAILABLE';
}

/** The covered calls of one request. They take what they need together, or not at all. */
export interface StateJob<Result> {
  /** `serve` may add to them, and then runs again in another transaction. */
  readonly keys: StateKey[];
  readonly calls: number;
  readonly bodyBytes: number;
  /** About what will be logged of it. */
  readonly logBytes: number;
  /** It can be answered without the state, and so waits only briefly. */
  readonly optional: boolean;
  isAbandoned(): boolean;
  /** It may run several times, so it must change nothing but `state`. */
  serve(state: LoadedState, hasEnded: () => boolean): Result | Promise<Result>;
}

interface Entry {
  job: StateJob<unknown>;
  deadline: number;
  ended: boolean;
  /** In the current transaction. */
  hasTaken: boolean;
  result: unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Rolls the transaction back. Those of its jobs that have not ended are served in the next. */
class Restart extends Error {}

/** Group commit: one transaction at a time serves all the jobs that are waiting, in order of arrival. */
@Injectable()
export class StateQueue {
  private waiting: Entry[] = [];
  private current: Entry[] = [];
  private calls = 0;
  private bodyBytes = 0;
  private tick = 0;
  /** The tick at which the current transaction began, if there is one. */
  private begunAt: number | undefined;
  private failing = false;
  private readonly timeoutTicks: number;

  constructor(
    private readonly database: Database,
    private readonly log: DecisionLog,
    private readonly settings: Settings,
    private readonly logger: Logger,
    private readonly stateMetrics: StateMetrics,
    metrics: Metrics,
  ) {
    this.timeoutTicks = database.embedded ? EMBEDDED_TIMEOUT_TICKS : TIMEOUT_TICKS;
    metrics.gauge('mcp_pdp_state_waiting_calls', 'Calls that wait for a state transaction', () => this.calls);
  }

  /** Resolves once what the job took is committed. If it rejects, nothing was taken, unless the commit's answer was lost. */
  run<Result>(job: StateJob<Result>): Promise<Result> {
    if (this.begunAt !== undefined && this.tick - this.begunAt >= this.timeoutTicks) return Promise.reject(NO_ANSWER);
    if (this.calls + job.calls > MAX_CALLS || this.bodyBytes + job.bodyBytes > MAX_BODY_BYTES) {
      return Promise.reject(QUEUE_FULL);
    }
    this.calls += job.calls;
    this.bodyBytes += job.bodyBytes;
    return new Promise((resolve, reject) => {
      const deadline = this.tick + (job.optional ? BRIEF_TIMEOUT_TICKS : this.timeoutTicks);
      this.waiting.push({ job, deadline, ended: false, hasTaken: false, result: undefined, resolve, reject });
      if (this.begunAt === undefined) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    const timer = setInterval(() => this.onTick(), TICK_MS).unref();
    while (this.current.length > 0 || this.waiting.length > 0) {
      this.begunAt = this.tick;
      const start = performance.now();
      const result = await this.transact();
      const calls = this.current.reduce((sum, { job }) => sum + job.calls, 0);
      this.stateMetrics.countTransaction(result, performance.now() - start, calls);
      this.current = this.current.filter(({ ended }) => !ended);
    }
    this.begunAt = undefined;
    clearInterval(timer);
  }

  private async transact(): Promise<TransactionResult> {
    try {
      await this.database.withClient((client) => this.serveGroup(client));
    } catch (err) {
      if (err instanceof Restart || err instanceof ApprovalChanged) return 'restarted';
      if (!this.failing) this.logger.log.warn({ err }, 'cannot reach the state of limits, approvals and names');
      this.failing = true;
      for (const entry of this.current.length > 0 ? this.current : this.waiting.splice(0)) this.end(entry, NO_ANSWER);
      return 'failed';
    }
    this.failing = false;
    for (const entry of this.current) this.end(entry);
    return 'committed';
  }

  private async serveGroup(client: pg.ClientBase): Promise<void> {
    // Chosen only now, to include the jobs that came while the transaction began. A restart adds none, so that it ends.
    if (this.current.length === 0) this.current = this.nextGroup();
    const group = this.current.filter((entry) => !this.hasEnded(entry));
    if (group.length === 0) return;
    const keys = group.flatMap(({ job }) => job.keys);
    const state = await LoadedState.load(client, keys, this.settings, this.database.embedded ? [] : LOCK_LIMITS);

    let logBytes = 0;
    let lacksKeys = false;
    for (const entry of group) {
      const { job } = entry;
      const [changes, keyCount] = [state.changes, job.keys.length];
      try {
        if (!this.hasEnded(entry)) {
          if (job.logBytes > 0) this.log.checkRoom(logBytes + job.logBytes);
          logBytes += job.logBytes;
          const result = job.serve(state, () => this.hasEnded(entry));
          entry.result = result instanceof Promise ? await result : result;
        }
      } catch (error) {
        this.end(entry, error);
      }
      entry.hasTaken = state.changes > changes;
      lacksKeys ||= job.keys.length > keyCount;
    }

    // A job that has failed, timed out or lost its caller must take nothing, however long the write was held up.
    const isSpoiled = (): boolean => group.some((entry) => entry.hasTaken && this.hasEnded(entry));
    if (lacksKeys || isSpoiled()) throw new Restart();
    await state.write(client);
    if (isSpoiled()) throw new Restart();
  }

  private nextGroup(): Entry[] {
    let calls = 0;
    const excess = this.waiting.findIndex(({ job }) => (calls += job.calls) > CALLS_PER_TRANSACTION);
    return this.waiting.splice(0, excess < 0 ? Infinity : Math.max(1, excess));
  }

  private hasEnded(entry: Entry): boolean {
    if (!entry.ended && entry.job.isAbandoned()) this.end(entry, CALLER_GONE);
    return entry.ended;
  }

  private end(entry: Entry, error?: unknown): void {
    if (entry.ended) return;
    entry.ended = true;
    this.calls -= entry.job.calls;
    this.bodyBytes -= entry.job.bodyBytes;
    if (error === undefined) entry.resolve(entry.result);
    else entry.reject(error);
  }

  private onTick(): void {
    this.tick++;
    for (const entry of [...this.current, ...this.waiting]) if (entry.deadline <= this.tick) this.end(entry, NO_ANSWER);
    this.waiting = this.waiting.filter(({ ended }) => !ended);
  }
}
