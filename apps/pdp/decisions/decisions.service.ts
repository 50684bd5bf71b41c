import type { Socket } from 'node:net';
import { Injectable } from '@nestjs/common';
import { Counter, Histogram } from 'prom-client';
import { DECISIONS, LIMITS, type DecisionAnswer, type DecisionRequest } from '#contracts';
import type { Span } from '#tracing';
import { DecisionLog } from '../decision-log/decision-log.js';
import { requiresState, usesState } from './safeguards/state-keys.js';
import { StateMetrics } from './safeguards/state-metrics.js';
import { StateQueue, isStateUnavailable } from './safeguards/state-queue.js';
import { Store } from '../store/store.js';
import { Metrics } from '../telemetry/metrics.js';
import { answerOf } from './answer.js';
import { LiveBatch, type BatchOptions } from './live-batch.js';
import { decideCall, keysOf, withState, type LiveCall } from './live-call.js';
import { Receipts } from './receipts.js';
import { decisionAttributes, withTraceId } from './traces.js';

/** About what a record holds beside the request's own text. */
const RECORD_BYTES = 512;

/** Makes live decisions, and logs them. `socket`, `bodyBytes` and `span` are those of the HTTP request. */
@Injectable()
export class DecisionsService {
  readonly latency: Histogram;
  // Plain numbers, handed over at each scrape: a labelled counter costs as much as the engine.
  private readonly counts = { ALLOW: 0, DENY: 0, NO_POLICY_ALLOW: 0, NO_POLICY_DENY: 0 };

  constructor(
    private readonly store: Store,
    private readonly log: DecisionLog,
    private readonly queue: StateQueue,
    private readonly stateMetrics: StateMetrics,
    private readonly receipts: Receipts,
    metrics: Metrics,
  ) {
    this.latency = new Histogram({
      name: 'mcp_pdp_decision_seconds',
      help: 'Time from a checked request to its logged answer, for a decision or a batch',
      buckets: [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5],
      registers: [metrics.registry],
    });
    const counter: Counter = new Counter({
      name: 'mcp_pdp_decisions_total',
      help: 'Live decisions',
      labelNames: ['decision'],
      registers: [metrics.registry],
      collect: () => {
        counter.reset();
        for (const decision of DECISIONS) counter.inc({ decision }, this.counts[decision]);
      },
    });
  }

  /**
   * A plain answer may leave only once `DecisionLog.written()` has resolved. A call that uses the state gets a promise, which
   * resolves when it is committed and logged.
   */
  decide(
    sent: DecisionRequest,
    socket: Socket,
    bodyBytes: number,
    span?: Span,
  ): DecisionAnswer | Promise<DecisionAnswer> {
    const call = decideCall(this.store.current(), withTraceId(sent, span));
    return usesState(call.result) ? this.decideWithState(call, socket, bodyBytes, span) : this.record(call, span);
  }

  /** Like `decide`, but a call that would wait for the database is not logged. If it must wait, it is given for `decideWithState`. */
  decideAtOnce(request: DecisionRequest): DecisionAnswer | LiveCall | 'ASK_ALONE' {
    const call = decideCall(this.store.current(), request);
    if (!usesState(call.result)) return this.record(call);
    return requiresState(call.result) ? call : 'ASK_ALONE';
  }

  /** The decisions are logged together. If this rejects, none is logged and nothing is taken. */
  async decideBatch<Item, Answer>(
    items: Item[],
    socket: Socket,
    bodyBytes: number,
    options: BatchOptions<Item, Answer>,
  ): Promise<Answer[]> {
    let batch!: LiveBatch<Item, Answer>;
    await this.log.inBatch(async (records) => {
      batch = new LiveBatch(items, options, this.store, this.log, records, this.receipts);
      await batch.decide();
      if (batch.covered.size === 0) return;
      try {
        const results = await this.queue.run({
          keys: batch.keys,
          calls: batch.covered.size,
          bodyBytes,
          logBytes: records.bytes,
          optional: ![...batch.covered.values()].some(({ result }) => requiresState(result)),
          isAbandoned: () => !socket.readable,
          serve: (state, hasEnded) => batch.serve(state, hasEnded),
        });
        batch.apply(results, false);
      } catch (error) {
        if (!isStateUnavailable(error)) throw error;
        batch.apply(batch.fail(error), true);
      }
    });
    for (const tally of batch.tallies) {
      if (typeof tally === 'object') this.counts[tally.decision]++;
      if (tally && batch.covered.size > 0)
        this.stateMetrics.countRefusal(typeof tally === 'object' ? tally.reason : tally);
    }
    options.span?.set?.({ 'mcp_pdp.batch.size': batch.answers.length });
    return batch.answers;
  }

  /** Resolves once what the call takes is committed, and the call is logged. */
  async decideWithState(first: LiveCall, socket: Socket, bodyBytes: number, span?: Span): Promise<DecisionAnswer> {
    const keys = keysOf(first.request, first.result);
    const optional = !requiresState(first.result);
    // Redaction can make a value longer, and the names may make another safeguard hold.
    const mayLogValues = first.result.call.argumentsToLog !== undefined || first.result.readsRemembered;
    let call = first;
    try {
      call = await this.queue.run({
        keys,
        calls: 1,
        bodyBytes,
        logBytes:
          RECORD_BYTES + Math.min(bodyBytes, LIMITS.loggedBytes) + (mayLogValues ? LIMITS.loggedArgumentBytes : 0),
        optional,
        isAbandoned: () => !socket.readable,
        serve: (state) => withState(first, this.store.current(), state, keys),
      });
    } catch (error) {
      if (!isStateUnavailable(error)) throw error;
      if (!optional) {
        this.stateMetrics.countRefusal('STATE_UNAVAILABLE');
        throw error;
      }
    }
    const answer = this.record(call, span);
    this.stateMetrics.countRefusal(answer.reason);
    await this.log.written();
    return answer;
  }

  private record(call: LiveCall, span?: Span): DecisionAnswer {
    const { id, request, result, revision, now } = call;
    this.log.record(id, request, result, revision, now);
    this.counts[result.decision]++;
    span?.set?.(decisionAttributes(id, result));
    return answerOf(call, this.receipts);
  }
}
