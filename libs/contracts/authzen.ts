import type { EntityRef } from './entities.js';
import type { Obligation, Reason } from './decisions.js';
import type { ApprovalRef, Safeguard } from './safeguards.js';

export const AUTHZEN_PREFIX = '/access/v1';

/** The names that AuthZEN's MCP binding gives to the parts of a tool call. */
export const MCP_BINDING = { subjectType: 'identity', action: 'tools/call', resourceType: 'tool' } as const;

export interface AuthzenObligation {
  id: string;
  type: 'custom';
  properties: Obligation;
}

export interface AuthzenDecision {
  decision: boolean;
  context?: {
    obligations?: AuthzenObligation[];
    /** The `@message` of the forbid that refused. */
    message?: string;
    /** Present when a limit or an approval refused. */
    reason?: Reason;
    approval?: ApprovalRef;
    retryAfterSeconds?: number;
    error?: { status: number; code: string; message: string };
  };
}

export const EVALUATIONS_SEMANTICS = ['execute_all', 'deny_on_first_deny', 'permit_on_first_permit'] as const;

export type SearchKind = 'subject' | 'resource' | 'action';

export type AuthzenResult<Kind extends SearchKind = SearchKind> = (Kind extends 'action'
  ? { name: string }
  : EntityRef) & {
  obligations?: AuthzenObligation[];
  /** The limits, approvals and names that such a call depends on. A search checks none of them. */
  needs?: Safeguard[];
};

export interface AuthzenPage<Kind extends SearchKind = SearchKind> {
  /** `next_token` is empty on the last page. */
  page: { next_token: string; count: number };
  results: AuthzenResult<Kind>[];
}

export const SEARCH_LIMITS = { defaultPage: 1000, largestPage: 10_000, requestBytes: 64 * 1024 } as const;

/** The `invokingSystem` of a call that came through AuthZEN. */
export const AUTHZEN_SYSTEM = 'authzen';
