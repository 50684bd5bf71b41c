import type { DecisionAnswer } from '#contracts';
import type { CheckedResult } from './safeguards/loaded-state.js';

export function answerOf(decisionId: string, result: CheckedResult, revision: number): DecisionAnswer {
  const { decision, allowed, reason, policyIds, obligations, message, shadow } = result;
  const answer: DecisionAnswer = {
    decisionId,
    decision,
    allowed,
    reason,
    policyIds,
    obligations,
    message,
    shadow,
    revision,
  };
  return result.needs ? { ...answer, approval: result.approval, retryAfterSeconds: result.retryAfterSeconds } : answer;
}
