// A proxy or another program at the service's address can answer 200 too, so a gate checks what it gets.
import { DECISIONS, DEFERRALS, isObject, type DecisionAnswer, type PresumedCallsAnswer } from '#contracts';

export function isTextList(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}

export function isIdentityAnswer({ identity }: { identity: unknown }): boolean {
  if (identity === null) return true;
  return (
    isObject(identity) && isObject(identity.principal) && isTextList([identity.principal.type, identity.principal.id])
  );
}

export function isDecisionAnswer(answer: DecisionAnswer): boolean {
  const {
    decisionId,
    decision,
    allowed,
    reason,
    policyIds,
    obligations,
    message = '',
    approval,
    retryAfterSeconds = 0,
    safeguardIds = [],
  } = answer;
  const isObligation = (each: unknown): boolean =>
    isObject(each) &&
    typeof each.mandatory === 'boolean' &&
    isObject(each.params) &&
    isTextList([each.type, ...Object.values(each.params)]);
  return (
    DECISIONS.includes(decision) &&
    allowed === decision.endsWith('ALLOW') &&
    isTextList([decisionId, reason, message]) &&
    isTextList(policyIds) &&
    isTextList(safeguardIds) &&
    (approval === undefined || (isObject(approval) && isTextList([approval.id, approval.url, approval.expiresAt]))) &&
    Number.isFinite(retryAfterSeconds) &&
    Array.isArray(obligations) &&
    obligations.every(isObligation)
  );
}

export function isPresumedResult(result: PresumedCallsAnswer['results'][number]): boolean {
  if (typeof result === 'string') return DEFERRALS.includes(result);
  return 'error' in result ? isTextList([result.error.code, result.error.detail]) : isDecisionAnswer(result);
}
