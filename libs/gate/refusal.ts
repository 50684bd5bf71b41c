import type { Reason } from '#contracts';

/** Why a call was not run, or its result not passed on. It never holds policy text. */
export interface Refusal {
  kind: 'DENIED' | 'UNAVAILABLE';
  /** A stable word for the cause, as events record it. */
  code: string;
  message: string;
  /** The call's row in the log, also when it got no decision. */
  decisionId?: string;
}

export const UNAVAILABLE: Refusal = {
  kind: 'UNAVAILABLE',
  code: 'UNAVAILABLE',
  message: 'The access decision could not be obtained',
};

export function denied(code: string, message: string): Refusal {
  return { kind: 'DENIED', code, message };
}

export function unmetObligation(why: string): Refusal {
  return denied('OBLIGATION_UNSUPPORTED', `OBLIGATION_UNSUPPORTED: ${why}`);
}

export function refusalFor(reason: Reason, policyIds: readonly string[] = []): Refusal {
  switch (reason) {
    case 'AGENT_REFUSED':
      return denied(reason, 'the agent is not active');
    case 'PERSON_REFUSED':
      return denied(reason, 'the person is not active');
    case 'FORBIDDEN':
    case 'POLICY_ERROR':
      return denied(reason, `forbidden by policy ${policyIds.join(', ')}`);
    case 'NO_POLICY':
      return denied(reason, 'NO_POLICY: no policy permits this agent to call the tool');
    default:
      return denied('NO_PERMIT', 'no policy permits the call');
  }
}

/** What the caller of a gated server reads. */
export function refusalText({ kind, message }: Refusal): string {
  return `${kind === 'DENIED' ? 'NOT_PERMITTED' : 'UNAVAILABLE'}: ${message}`;
}
