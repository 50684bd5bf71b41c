import type { BatchAnswer } from './decisions.js';
import type { EntityRef } from './entities.js';

export const GATE_MODES = ['OFF', 'SHADOW', 'ENFORCE'] as const;
export type GateMode = (typeof GATE_MODES)[number];

export interface Identity {
  principal: EntityRef;
  clientId?: string;
  agentId?: string;
  /** The kill switch. */
  refusal?: 'AGENT_REFUSED' | 'PERSON_REFUSED';
  /** When the caller key expires. */
  expiresAt?: string;
}

/**
 * Why a presumed call got no decision. `IDENTIFY`: its credential must be looked up again. With the others its caller is
 * confirmed, and it would hold up the other calls: it goes to `POST /decisions` (`ASK_ALONE`), or may share a request with
 * calls that also wait for the database (`NEEDS_STATE`).
 */
export const DEFERRALS = ['IDENTIFY', 'ASK_ALONE', 'NEEDS_STATE'] as const;
export type Deferral = (typeof DEFERRALS)[number];

export interface PresumedCallsAnswer {
  results: (BatchAnswer['results'][number] | Deferral)[];
}

export const CALL_OUTCOMES = ['OK', 'TOOL_ERROR', 'REFUSED', 'WITHHELD', 'UNAVAILABLE', 'CANCELLED'] as const;
export type CallOutcome = (typeof CALL_OUTCOMES)[number];

export interface EventsAnswer {
  accepted: number;
  /** Malformed events. They don't hold up the others, and sending them again won't help. */
  rejected: { index: number; message: string }[];
}
