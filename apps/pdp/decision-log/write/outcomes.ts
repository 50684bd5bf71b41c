import { hash } from 'node:crypto';
import { MCP_DEFAULTS, type DecisionRequest, type McpContext, type ToolCallEvent } from '#contracts';
import type { Outcome, ResolvedCall } from '#engine';
import { dateOf, type Day } from '../days.js';
import { RECORD, escapeText, storedFinding, type SharedMcp, type StoredOutcome } from '../format.js';
import { KeyTree } from './key-tree.js';

const CACHE_BYTES = 24 * 1024 * 1024;
/** Results are packed three bits each into small integers, which keeps a lookup short. */
const MAX_PACKED = 8 ** 9;
const MCP_FIELDS = Object.keys(MCP_DEFAULTS) as (keyof McpContext)[];
const MCP_BITS = new Map<string, number>(MCP_FIELDS.map((field, index) => [field, 1 << index]));

export interface EncodedOutcome {
  /** Made from the content, so every node gives an outcome the same one. */
  id: string;
  record: string;
  /** The spool's epoch when the record was last appended. */
  epoch: number;
}

/** Encodes each distinct outcome once. A lookup must take in everything that `describeDecision` reads. */
export class OutcomeCache {
  private readonly tree = new KeyTree<EncodedOutcome>(CACHE_BYTES);

  get(day: Day, request: DecisionRequest, outcome: Outcome): EncodedOutcome {
    const { call } = outcome;
    const { mcp } = call;
    let node = this.tree
      .root()
      .at(day)
      .at(request.invokingSystem)
      .at(request.gateMode)
      .at(mcp.contractVersion)
      .at(mcp.resourceUrl)
      .at(call.actionType)
      .at(call.action)
      .at(mcp.toolName)
      .at(mcp.toolScope)
      .at(mcp.targetKind)
      .at(call.resource.type)
      .at(call.principal.type)
      .at(mcp.principalKind)
      .at(mcp.agentStatus)
      .at(otherAgentNhiId(call))
      .at(call.refusal)
      .at(flagsOf(request, outcome));
    // The verdict follows from the findings, and a policy that changes gets a new rule object.
    for (const findings of outcome.findings) {
      let results = 1;
      for (const { rule, governs, result } of findings) {
        if (results >= MAX_PACKED) [node, results] = [node.at(results), 1];
        node = node.at(rule);
        results = results * 8 + (governs ? 4 : 0) + (result === 'HELD' ? 0 : result === 'NOT_HELD' ? 1 : 2);
      }
      // Negative, so that it also marks the end of the list.
      node = node.at(-results);
    }
    if (!node.value) {
      node.value = encodeOutcome(day, describeDecision(request, outcome));
      this.tree.bytes += node.value.record.length;
    }
    return node.value;
  }
}

export function invokingSystemOf(request: DecisionRequest, { call }: Outcome): string {
  return request.invokingSystem ?? (call.actionType === 'MCP_TOOL' ? 'mcp' : 'api');
}

export function encodeOutcome(day: Day, outcome: StoredOutcome): EncodedOutcome {
  const { allowed, decision, shadow, gateMode, invokingSystem, action, policyIds } = outcome;
  const body = JSON.stringify(outcome);
  const id = BigInt.asIntN(64, BigInt(`0x${hash('sha256', body).slice(0, 16)}`)).toString();
  const named = JSON.stringify([...new Set([...policyIds, ...(shadow?.policyIds ?? [])])].map(escapeText));
  const verdict = [outcome.type === 'PBAC_REQUEST', allowed, decision, shadow?.decision ?? ''];
  const call = [gateMode, escapeText(invokingSystem), escapeText(action)];
  return { id, record: [RECORD.outcome, dateOf(day), id, ...verdict, ...call, named, body].join('\t'), epoch: -1 };
}

/** The outcome of a call that a gate settled without a decision. */
export function describeUndecided(event: ToolCallEvent, mcp: McpContext): StoredOutcome {
  const decision = event.attributes.MCP_POLICY_DECISION ?? 'NONE';
  const refusal = event.refusal === 'AGENT_REFUSED' || event.refusal === 'PERSON_REFUSED' ? event.refusal : undefined;
  return {
    type: 'MCP_TOOL_CALL',
    principalType: event.principal.type,
    actionType: 'MCP_TOOL',
    action: event.tool,
    invokingSystem: 'mcp',
    gateMode: event.attributes.MCP_POLICY_MODE,
    mcp: sharedMcp(mcp),
    mcpSent: [],
    hadEntities: false,
    hadContext: false,
    refusal,
    allowedByDefault: false,
    decision,
    allowed: event.ran || (decision === 'NONE' && event.outcome !== 'REFUSED'),
    reason: refusal,
    policyIds: [],
    obligations: [],
    findings: [],
  };
}

function describeDecision(request: DecisionRequest, outcome: Outcome): StoredOutcome {
  const { call, decision, allowed, reason, policyIds, obligations, shadow } = outcome;
  return {
    type: 'PBAC_REQUEST',
    principalType: call.principal.type,
    actionType: call.actionType,
    action: call.action,
    resourceType: call.resource.type,
    invokingSystem: invokingSystemOf(request, outcome),
    gateMode: request.gateMode ?? 'ENFORCE',
    mcp: sharedMcp(call.mcp),
    otherAgentNhiId: otherAgentNhiId(call),
    mcpSent: MCP_FIELDS.filter((field) => request.mcp?.[field] !== undefined),
    hadEntities: hadEntities(request),
    hadContext: hadContext(request),
    refusal: call.refusal,
    allowedByDefault: call.allowedByDefault,
    refusesObligations: call.refusesObligations || undefined,
    decision,
    allowed,
    reason,
    policyIds,
    obligations,
    shadow,
    findings: outcome.findings.map((findings) => findings.map(storedFinding)),
  };
}

function otherAgentNhiId({ agentId, mcp }: ResolvedCall): string | undefined {
  return agentId === undefined || agentId === mcp.agentNhiId ? undefined : mcp.agentNhiId;
}

function sharedMcp(mcp: McpContext): SharedMcp {
  return {
    toolName: mcp.toolName,
    toolScope: mcp.toolScope,
    readOnly: mcp.readOnly,
    agentStatus: mcp.agentStatus,
    declaredTool: mcp.declaredTool,
    principalKind: mcp.principalKind,
    onBehalfOf: mcp.onBehalfOf,
    targetKind: mcp.targetKind,
    resourceUrl: mcp.resourceUrl,
    contractVersion: mcp.contractVersion,
  };
}

/** Every yes-or-no fact of the outcome, as the bits of one number. */
function flagsOf(request: DecisionRequest, { call }: Outcome): number {
  let flags = 0;
  for (const field in request.mcp) {
    if (request.mcp[field as keyof McpContext] !== undefined) flags |= MCP_BITS.get(field) ?? 0;
  }
  flags = flags * 2 + Number(call.mcp.readOnly);
  flags = flags * 2 + Number(call.mcp.declaredTool);
  flags = flags * 2 + Number(call.mcp.onBehalfOf);
  flags = flags * 2 + Number(call.allowedByDefault);
  flags = flags * 2 + Number(call.refusesObligations === true);
  flags = flags * 2 + Number(hadEntities(request));
  return flags * 2 + Number(hadContext(request));
}

function hadEntities({ entities }: DecisionRequest): boolean {
  return entities !== undefined && entities.length > 0;
}

function hadContext({ context }: DecisionRequest): boolean {
  return context !== undefined && Object.keys(context).length > 0;
}
