import {
  PdpError,
  type AuthzenDecision,
  type AuthzenRequest,
  type DecisionRequest,
  type DecisionAnswer,
  type Verdict,
} from '#contracts';
import type { Snapshot } from '#engine';
import { toDecisionRequest } from './mapping.js';

type Answer = Verdict & Pick<DecisionAnswer, 'approval'>;

const SAFEGUARD_REASONS = new Set(['LIMIT_REACHED', 'APPROVAL_REQUIRED', 'APPROVAL_REJECTED']);

/** Evaluations and searches both answer through this, so they can't disagree. They differ in `decide`: one is logged. */
export function evaluate(
  snapshot: Snapshot,
  request: AuthzenRequest,
  decide: (request: DecisionRequest) => Answer,
): AuthzenDecision;
export function evaluate(
  snapshot: Snapshot,
  request: AuthzenRequest,
  decide: (request: DecisionRequest) => Answer | Promise<Answer>,
): AuthzenDecision | Promise<AuthzenDecision>;
export function evaluate(
  snapshot: Snapshot,
  request: AuthzenRequest,
  decide: (request: DecisionRequest) => Answer | Promise<Answer>,
): AuthzenDecision | Promise<AuthzenDecision> {
  const call = toDecisionRequest(snapshot, request);
  if (typeof call === 'string') return denial({ status: 400, code: 'NOT_APPLICABLE', message: call });
  // A caller that knows of obligations has to deny when it is sent one that it can't meet, even an optional one.
  const sendsObligations = call.appliesObligations || request.context?.supported_obligations === undefined;
  try {
    const answer = decide(call);
    if (answer instanceof Promise) return answer.then((settled) => answerOf(settled, sendsObligations), rethrow);
    return answerOf(answer, sendsObligations);
  } catch (error) {
    return rethrow(error);
  }
}

/** AuthZEN has no 422. */
function rethrow(error: unknown): never {
  if (error instanceof PdpError && error.status === 422)
    throw new PdpError('MALFORMED_REQUEST', error.message, error.errors);
  throw error;
}

export function denial({ status, code, message }: { status: number; code: string; message: string }): AuthzenDecision {
  return { decision: false, context: { error: { status, code, message } } };
}

function answerOf(verdict: Answer, sendsObligations: boolean): AuthzenDecision {
  const { allowed, reason, obligations } = verdict;
  if (SAFEGUARD_REASONS.has(reason)) {
    const { message, approval, retryAfterSeconds } = verdict;
    return { decision: false, context: { reason, message, approval, retryAfterSeconds } };
  }
  if (verdict.message !== undefined) return { decision: false, context: { message: verdict.message } };
  if (reason === 'UNKNOWN_TOOL') {
    const message = 'no catalog lists the tool; outside the default catalog, its id is CATALOG/TOOL';
    return denial({ status: 404, code: reason, message });
  }
  if (reason === 'ARGUMENTS_REQUIRED') {
    const message = "a policy depends on the tool's arguments: send them as action.properties, or {} for none";
    return denial({ status: 400, code: reason, message });
  }
  if (reason === 'OBLIGATION_UNSUPPORTED') {
    const message = 'a policy has a mandatory obligation, and context.supported_obligations lacks "custom"';
    return denial({ status: 403, code: reason, message });
  }
  if (obligations.length === 0 || !sendsObligations) return { decision: allowed };
  const custom = obligations.map((properties, index) => ({
    id: String(index + 1),
    type: 'custom' as const,
    properties,
  }));
  return { decision: true, context: { obligations: custom } };
}
