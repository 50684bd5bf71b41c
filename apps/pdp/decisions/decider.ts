import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { DECISIONS, type DecisionAnswer, type DecisionRequest } from '#contracts';
import { decide } from '#engine';
import { DecisionLog } from '../decision-log/decision-log.js';
import { Store } from '../sync/store.js';
import { Metrics } from '../telemetry/metrics.js';
import { decisionId } from './decision-id.js';

/** A live decision. Its answer may leave only once `DecisionLog.written()` has resolved. */
@Injectable()
export class Decider {
  // Plain numbers, handed over at each scrape: a labelled counter costs as much as the engine.
  private readonly counts = { ALLOW: 0, DENY: 0, NO_POLICY_ALLOW: 0, NO_POLICY_DENY: 0 };

  constructor(
    private readonly store: Store,
    private readonly log: DecisionLog,
    metrics: Metrics,
  ) {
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

  decide(request: DecisionRequest): DecisionAnswer {
    const snapshot = this.store.current();
    const now = Date.now();
    const outcome = decide(snapshot, request, now);
    const { decision, allowed, reason, policyIds, obligations, shadow } = outcome;
    const id = decisionId(now);
    this.log.record(id, request, outcome, snapshot.revision, now);
    this.counts[decision]++;
    return { decisionId: id, decision, allowed, reason, policyIds, obligations, shadow, revision: snapshot.revision };
  }
}
