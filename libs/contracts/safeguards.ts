import type { EntityRef } from './entities.js';
import type { JsonObject } from './json.js';

export const LIMIT_SUBJECTS = ['principal', 'agent', 'sponsor', 'all'] as const;

/** `@unless_within`. */
export interface Limit {
  /** The argument that is added up. Without one, calls are counted. */
  sum?: string;
  max: number;
  perMs: number;
  /** Whose calls are counted together. A call that has no agent or no sponsor counts for its principal. */
  by: (typeof LIMIT_SUBJECTS)[number];
}

/** `@unless_approved`. */
export interface ApprovalRule {
  /** `group:ID`, `role:ID`, `person:ID`, `sponsor` or `self`, sorted. Any one of them may answer. */
  by: string[];
  forMs: number;
}

/** `@unless_remembered`. */
export interface Memory {
  name: string;
  forMs: number;
}

/** The conditions of a safeguard that the service carries out itself. Its other conditions are obligations. */
export interface Safeguard {
  policyId: string;
  version: number;
  message?: string;
  limit?: Limit;
  approval?: ApprovalRule;
  memory?: Memory;
  /** `@unless_logged`: names, or only `*`. */
  log?: { arguments: string[] };
}

export const INEXACT_KINDS = ['redacted', 'cut', 'omitted', 'partial', 'largeIntegers'] as const;

/** What `@unless_logged` keeps of a call. */
export interface LoggedArguments {
  arguments?: JsonObject;
  /**
   * The top-level arguments that are not as they were sent. `cut` and `omitted` didn't fit, and of `partial` only
   * some members were named. `largeIntegers` hold one past 2^53, which is shown as text and may have arrived rounded.
   */
  inexactArguments?: { [Kind in (typeof INEXACT_KINDS)[number]]?: string[] };
}

/** What each budget read of a call, by argument. Null is an amount that was missing, negative or unreadable. */
export type Amounts = Record<string, number | null>;

/** The request that a refused call waits for. */
export interface ApprovalRef {
  id: string;
  /** Where an approver answers it. */
  url: string;
  expiresAt: string;
}

export const APPROVAL_STATUSES = ['pending', 'approved', 'rejected', 'used', 'expired'] as const;
export type ApprovalStatus = (typeof APPROVAL_STATUSES)[number];

/** What the call would run with, with secrets redacted. */
export interface ApprovalInput {
  arguments: JsonObject;
  /** How else the server may read them, such as the file that a link leads to. Each has the arguments that differ. */
  otherReadings?: JsonObject[];
  /** Present when the request gave a context of its own. */
  context?: JsonObject;
}

/** The input is only for those who may answer. It is absent from lists, and once the request has expired. */
export interface Approval extends ApprovalRef, Partial<ApprovalInput> {
  /** `used` once the call has been allowed. `expired` if it was never answered, or approved and never used. */
  status: ApprovalStatus;
  principal: EntityRef;
  /** From today's directory, which an approver can't read. */
  principalName?: string;
  agentId?: string;
  clientId?: string;
  sponsorId?: string;
  /** The action id. */
  tool: string;
  /** Present when the request gave a resource of its own. */
  resource?: EntityRef;
  /** The safeguards that ask for it. They all name the same approvers. */
  policies: Pick<Safeguard, 'policyId' | 'version' | 'message'>[];
  by: string[];
  createdAt: string;
  /** The decision that first asked. */
  requestDecisionId: string;
  /** `by` is `person:ID`, or `key:NAME` for an admin key. */
  answer?: { approved: boolean; at: string; by: string; keyId: string; comment?: string };
  /** The decision that allowed the call. */
  usedDecisionId?: string;
}

/** In the log, an approval that a call waited for, was rejected by or used. */
export interface LoggedApproval {
  id: string;
  answeredBy?: string;
}

export interface LimitUsage extends Limit {
  policyId: string;
  used: number;
  /** When the oldest of the counted calls leaves the window. */
  nextReleaseAt: string;
}

export interface Usage {
  limits: LimitUsage[];
  remembered: { name: string; expiresAt: string }[];
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
  ['ms', 1],
] as const;

/** As Cedar writes a duration, such as `1h30m`. */
export function formatDuration(ms: number): string {
  let [text, rest] = ['', ms];
  for (const [unit, size] of UNITS) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}

/** A safeguard's conditions in words, one phrase for each. */
export function describeSafeguard({
  limit,
  approval,
  memory,
}: Pick<Safeguard, 'limit' | 'approval' | 'memory'>): string[] {
  const phrases: string[] = [];
  if (limit) {
    const what =
      limit.sum === undefined ? `${limit.max} call${limit.max === 1 ? '' : 's'}` : `${limit.max} in ${limit.sum}`;
    const whose = limit.by === 'all' ? 'for all callers together' : `for each ${limit.by}`;
    phrases.push(`at most ${what} per ${formatDuration(limit.perMs)} ${whose}`);
  }
  if (approval) phrases.push(`approval by ${approval.by.join(' or ')} within ${formatDuration(approval.forMs)}`);
  if (memory) phrases.push(`remembered as ${memory.name} for ${formatDuration(memory.forMs)}`);
  return phrases;
}
