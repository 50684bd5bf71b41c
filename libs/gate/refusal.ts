import type { ApprovalRef, GateMode, Reason } from '#contracts';
import { INTERNAL_ERROR, type Fields, type RpcError } from '#mcp';
import type { Caller } from './identity/caller-resolver.js';

/** Why a call was not run, or was stopped by the guard. Of a policy's text, it holds only the `@message`. */
export interface Refusal {
  kind: 'DENIED' | 'UNAVAILABLE';
  /** A stable word for the cause, as events record it. */
  code: string;
  message: string;
  /** The forbid's `@message`, which `message` ends with. */
  policyMessage?: string;
  /** The call's row in the log, also when it got no decision. */
  decisionId?: string;
  /** The request that the call waits for, or that was rejected or has expired. */
  approval?: ApprovalRef;
  /** With LIMIT_REACHED, unless the call could never fit. */
  retryAfterSeconds?: number;
}

export const UNAVAILABLE: Refusal = {
  kind: 'UNAVAILABLE',
  code: 'UNAVAILABLE',
  message: 'The access decision could not be obtained',
};

const SAFEGUARD_CODES = new Set(['APPROVAL_REQUIRED', 'APPROVAL_REJECTED', 'APPROVAL_EXPIRED', 'LIMIT_REACHED']);

/** Whether the policies permit the call, and a limit or an approval stands in its way. */
export const isSafeguardCode = (code: string): boolean => SAFEGUARD_CODES.has(code);

export function denied(code: string, message: string): Refusal {
  return { kind: 'DENIED', code, message };
}

export function unmetObligation(why: string): Refusal {
  return denied('OBLIGATION_UNSUPPORTED', `OBLIGATION_UNSUPPORTED: ${why}`);
}

export function refusalFor(reason: Reason, policyIds: readonly string[] = [], policyMessage?: string): Refusal {
  switch (reason) {
    case 'AGENT_REFUSED':
      return denied(reason, 'the agent is not active');
    case 'PERSON_REFUSED':
      return denied(reason, 'the person is not active');
    case 'CATALOG_HELD':
      return denied(reason, 'the tool has changed, and is closed until an admin accepts the change');
    case 'FORBIDDEN':
    case 'POLICY_ERROR': {
      const why = `forbidden by policy ${policyIds.join(', ')}`;
      return policyMessage ? { ...denied(reason, `${why}: ${policyMessage}`), policyMessage } : denied(reason, why);
    }
    case 'NO_POLICY':
      return denied(reason, 'NO_POLICY: no policy permits this agent to call the tool');
    default:
      return denied('NO_PERMIT', 'no policy permits the call');
  }
}

/** The kill switch, for requests that no policy decides. In enforce mode an outage refuses too, since it could hide a suspension. */
export function admissionRefusal({ refusal, stale }: Caller, mode: GateMode): Refusal | undefined {
  if (refusal) return refusalFor(refusal);
  return stale && mode === 'ENFORCE' ? UNAVAILABLE : undefined;
}

type FailedAnswer = { result: Fields } | { error: RpcError };

/** Without `isError`, clients reject a result that lacks the tool's structured content. */
export function failedAnswer(method: string | undefined, text: string): FailedAnswer {
  // In any other result, the text would be taken for the resource or the prompt.
  if (method !== 'tools/call') return { error: { code: INTERNAL_ERROR, message: text } };
  return { result: { content: [{ type: 'text', text }], isError: true } };
}

/** For a call that ran, and whose result may not leave. A denial would wrongly say that nothing had changed. */
export function withheldAnswer(why: string, method = 'tools/call'): FailedAnswer {
  const ran = `the ${method === 'tools/call' ? 'tool' : 'request'} ran, and whatever it changed stays changed`;
  return failedAnswer(method, `RESULT_WITHHELD: ${ran}. Its result is withheld: ${why}`);
}

/** What the caller of a gated server reads. */
export function refusalText({ kind, code, message }: Refusal): string {
  if (isSafeguardCode(code)) return `${code}: ${message}`;
  return `${kind === 'DENIED' ? 'NOT_PERMITTED' : 'UNAVAILABLE'}: ${message}`;
}
