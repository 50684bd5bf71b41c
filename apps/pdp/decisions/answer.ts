import type { DecisionAnswer } from '#contracts';
import type { CheckedResult } from './safeguards/loaded-state.js';

/** Read from the findings, since `needs` leaves out what a call that is already counted has had. */
function safeguardIdsOf({ needs, allowed, call, findings }: CheckedResult): string[] | undefined {
  if (!needs && !(allowed && call.alreadyCounted)) return undefined;
  const ids = new Set<string>();
  for (const list of findings) {
    for (const { rule, governs, result } of list) {
      if (governs && result === 'HELD' && (rule.safeguard?.limit ?? rule.safeguard?.approval)) ids.add(rule.id);
    }
  }
  return ids.size > 0 ? [...ids] : undefined;
}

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
    safeguardIds: safeguardIdsOf(result),
    retryAfterSeconds,
    approval,
    shadow,
    revision,
  };
}
