import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { DECISIONS, PdpError, type DecisionAnswer, type DecisionRequest } from '#contracts';
import { decide } from '#engine';
import { DecisionLog } from '../decision-log/decision-log.js';
import type { DecisionBatch } from '../decision-log/write/decision-batch.js';
import type { Pacer } from '../pacer.js';
import { Store } from '../store/store.js';
import { Metrics } from '../telemetry/metrics.js';
import { decisionId } from './decision-id.js';

export type Decide = (request: DecisionRequest) => DecisionAnswer;

/** Makes live decisions, and logs them. */
@Injectable()
export class DecisionsService {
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

  /** The answer may leave only once `DecisionLog.written()` has resolved. */
  decide(request: DecisionRequest): DecisionAnswer {
    const answer = this.decideAndLog(request);
    this.counts[answer.decision]++;
    return answer;
  }

  /**
   * Answers each item with `answerItem`, which decides through the function that it is given. The decisions are logged
   * together, and none is if this rejects. With a `pacer`, other requests are served in between.
   */
  async decideBatch<Item, Answer>(
    items: Item[],
    answerItem: (item: Item, decide: Decide) => Answer,
    { pacer, isLast }: { pacer?: Pacer; isLast?: (answer: Answer) => boolean } = {},
  ): Promise<Answer[]> {
    const answers: Answer[] = [];
    const decisions: DecisionAnswer['decision'][] = [];
    await this.log.inBatch(async (batch) => {
      const decideInBatch: Decide = (request) => {
        const answer = this.decideAndLog(request, batch);
        decisions.push(answer.decision);
        return answer;
      };
      for (const item of items) {
        if (pacer?.due) await pacer.pause();
        const answer = answerItem(item, decideInBatch);
        answers.push(answer);
        batch.checkSize();
        if (isLast?.(answer)) break;
      }
    });
    for (const decision of decisions) this.counts[decision]++;
    return answers;
  }

  private decideAndLog(request: DecisionRequest, batch?: DecisionBatch): DecisionAnswer {
    const snapshot = this.store.current();
    const now = Date.now();
    const outcome = decide(snapshot, request, now);
    if (outcome.needs) throw new PdpError('STATE_UNAVAILABLE', 'limits, approvals and remembered names are not stored');
    const { decision, allowed, reason, policyIds, obligations, message, shadow } = outcome;
    const id = decisionId(now);
    const { revision } = snapshot;
    this.log.record(id, request, outcome, revision, now, batch);
    return { decisionId: id, decision, allowed, reason, policyIds, obligations, message, shadow, revision };
  }
}
