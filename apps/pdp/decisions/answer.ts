import type { DecisionAnswer } from '#contracts';
import type { CheckedResult } from './safeguards/loaded-state.js';

export function answerOf(decisionId: string, result: CheckedResult, revision: number): DecisionAnswer {
  const { decision, allowed, reason, policyIds, obligations, message, retryAfterSeconds, approval, shadow } = result;
  return {
    decisionId,
    decision,
    allowed,
    reason,
    policyIds,
    obligations,
    message,
    safeguarded: result.needs && true,
    retryAfterSeconds,
    approval,
    shadow,
    revision,
  };
}
