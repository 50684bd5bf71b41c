import type { Decision } from './decisions.js';
import type { EntityRef } from './entities.js';

export const GATE_MODES = ['OFF', 'SHADOW', 'ENFORCE'] as const;
export type GateMode = (typeof GATE_MODES)[number];

/** What a gate has verified about its caller: a caller key's SHA-256 in hex, a token's claims, or a principal. */
export interface IdentityRequest {
  keyHash?: string;
  /** The server has authenticated the caller by its own means. */
  principal?: EntityRef;
  subject?: string;
  clientId?: string;
  /** A claim that the operator named says that the subject is a person. */
  person?: boolean;
}

export interface Identity {
  principal: EntityRef;
  clientId?: string;
  agentId?: string;
  /** The kill switch. */
  refusal?: 'AGENT_REFUSED' | 'PERSON_REFUSED';
  /** When the caller key expires. */
  expiresAt?: string;
}

export const CALL_OUTCOMES = ['OK', 'TOOL_ERROR', 'REFUSED', 'WITHHELD', 'UNAVAILABLE', 'CANCELLED'] as const;
export type CallOutcome = (typeof CALL_OUTCOMES)[number];

/** A gate's record of one tool call. */
export interface ToolCallEvent {
  /** A UUIDv7. An event sent twice is stored once. */
  id: string;
  type: 'MCP_TOOL_CALL';
  timestamp: string;
  /** Absent when the call got no decision. */
  decisionId?: string;
  principal: EntityRef;
  agentId?: string;
  clientId?: string;
  /** The action id. */
  tool: string;
  argumentDigest: string;
  outcome: CallOutcome;
  /** Whether the tool was started. */
  ran: boolean;
  /** Why the gate refused the call or withheld its result: a code, never a caller's data. */
  refusal?: string;
  durationMs: number;
  /** How many values the obligations removed or masked. */
  valuesChanged: number;
  attributes: {
    MCP_POLICY_MODE: GateMode;
    /** Absent when the gate is off and let the call through. */
    MCP_POLICY_DECISION?: Decision | 'UNAVAILABLE';
    /** Comma-separated. */
    MCP_POLICY_IDS: string;
    /** Such as `MASK(fields=email;pattern=INITIALS),LOG(note=audit)`. */
    MCP_OBLIGATIONS_APPLIED: string;
  };
}

export interface EventsAnswer {
  accepted: number;
  /** Malformed events. They don't hold up the others, and sending them again won't help. */
  rejected: { index: number; message: string }[];
}
