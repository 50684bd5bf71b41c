import { MCP_DEFAULTS, TYPES, type DecisionRequest, type ToolCallEvent, type McpContext } from '#contracts';
import type { DecisionResult } from '#engine';
import type { Spool } from '#spool';
import { dayOf, timeOf } from '../days.js';
import type { CallRequest, CallResult } from '../field-kinds.js';
import { RECORD, callRecord, outcomeRecord, type StoredOutcome } from '../format.js';
import { sharedValues } from '../stored-fields.js';
import { OutcomeCache, outcomeIdOf, type EncodedOutcome } from './outcomes.js';
import { partsRecords } from './parts.js';

/** The shared record is written again, up to this rate, so that one damaged copy loses few calls. */
const REPEATED_BYTES_PER_SECOND = 32 * 1024;

export interface EncodedDecision {
  sharedPart: EncodedOutcome;
  call: string;
}

/** Turns decisions and events into spool records. */
export class Recorder {
  private readonly outcomes = new OutcomeCache();
  private second = 0;
  private repeatedBytes = 0;

  constructor(private readonly spool: Pick<Spool, 'append' | 'epoch' | 'frame'>) {}

  appendDecision(id: string, request: DecisionRequest, outcome: DecisionResult, revision: number, now: number): void {
    const { sharedPart, call } = this.encode(id, request, outcome, revision, now);
    if (this.needsOutcomeRecord(sharedPart, now)) this.appendWithOutcomes([sharedPart], [call]);
    else this.spool.append(call);
  }

  encode(
    id: string,
    request: DecisionRequest,
    outcome: DecisionResult,
    revision: number,
    now: number,
  ): EncodedDecision {
    const sharedPart = this.outcomes.get(dayOf(now), request, outcome);
    const header = { id, at: now, outcomeId: sharedPart.id, revision };
    return { sharedPart, call: callRecord(RECORD.decision, header, outcome, request) };
  }

  /** Appends encoded decisions, all or none. */
  appendBatch(outcomes: ReadonlySet<EncodedOutcome>, calls: string[]): void {
    const now = Date.now();
    const due = [...outcomes].filter((sharedPart) => this.needsOutcomeRecord(sharedPart, now));
    this.appendWithOutcomes(due, calls);
  }

  /** Appends all of the events or none. */
  appendEvents(...events: ToolCallEvent[]): void {
    this.spool.append(...events.flatMap(eventRecords));
  }

  private appendWithOutcomes(outcomes: EncodedOutcome[], calls: string[]): void {
    const { spool } = this;
    spool.append(...partsRecords(outcomes, spool), ...outcomes.map(({ record }) => record), ...calls);
    for (const outcome of outcomes) {
      outcome.epoch = spool.epoch;
      for (const part of outcome.parts) part.markNamed(spool);
    }
  }

  /** Whether the outcome's record goes before the call's. */
  private needsOutcomeRecord(sharedPart: EncodedOutcome, now: number): boolean {
    if (sharedPart.epoch !== this.spool.epoch) return true;
    const second = Math.floor(now / 1000);
    if (second !== this.second) [this.second, this.repeatedBytes] = [second, 0];
    if (this.repeatedBytes >= REPEATED_BYTES_PER_SECOND) return false;
    this.repeatedBytes += sharedPart.record.length;
    return true;
  }
}

/** The spool records of a gate's event. If its call got no decision, they include the call and its outcome. */
function eventRecords(event: ToolCallEvent): string[] {
  const record = [RECORD.event, event.decisionId ?? event.id, event.id, JSON.stringify(event)].join('\t');
  return event.decisionId === undefined ? [...undecidedRecords(event), record] : [record];
}

function undecidedRecords(event: ToolCallEvent): string[] {
  const { id, principal, tool, attributes, traceId } = event;
  const request: CallRequest = { principal, action: tool, gateMode: attributes.MCP_POLICY_MODE, traceId };
  const result = resultOf(event);
  const at = timeOf(id);
  const outcome: StoredOutcome = {
    type: 'MCP_TOOL_CALL',
    ...sharedValues(result, request),
    policyIds: [],
    obligations: [],
    findings: [],
  };
  const body = JSON.stringify(outcome);
  const header = { id, at, outcomeId: outcomeIdOf(body), revision: 0 };
  return [
    outcomeRecord({ day: dayOf(at), id: header.outcomeId, outcome, body }),
    callRecord(RECORD.undecided, header, result, request),
  ];
}

function resultOf(event: ToolCallEvent): CallResult {
  const { principal, tool, agentId = '', clientId = '' } = event;
  const isPerson = principal.type === TYPES.human;
  const mcp: McpContext = {
    ...MCP_DEFAULTS,
    toolName: tool,
    readOnly: false,
    destructive: true,
    clientId,
    agentNhiId: agentId,
    principalKind: isPerson ? 'HUMAN' : 'NHI',
    onBehalfOf: isPerson,
    argumentDigest: event.argumentDigest,
    argKeys: event.argumentNames ?? [],
  };
  const decision = event.attributes.MCP_POLICY_DECISION ?? 'NONE';
  const refusal = event.refusal === 'AGENT_REFUSED' || event.refusal === 'PERSON_REFUSED' ? event.refusal : undefined;
  return {
    call: {
      principal,
      actionType: 'MCP_TOOL',
      action: tool,
      resource: { id: '' },
      targets: undefined,
      mcp,
      refusal,
      allowedByDefault: false,
    },
    decision,
    allowed: event.ran || (decision === 'NONE' && event.outcome !== 'REFUSED'),
    reason: refusal,
  };
}
