import { AUTHZEN_SYSTEM, TYPES, type McpContext } from '#contracts';
import type { CallShape, LoggedCall, LoggedHold } from '#engine';
import type { StoredCall, StoredOutcome } from '../decision-log/format.js';

/** The engine's form of a row of the log. */
export function loggedCall(
  { values }: StoredCall,
  outcome: StoredOutcome,
  resultsOf: LoggedCall['resultsOf'],
): LoggedCall {
  const { actionType, mcpSent } = outcome;
  const { argKeys, argumentDigest, sponsorUserId } = values.mcp;
  const mcp: Record<string, unknown> = { argKeys, argumentDigest, targetKind: outcome.mcp.targetKind };
  for (const field of mcpSent) {
    mcp[field] =
      field === 'agentNhiId'
        ? (outcome.otherAgentNhiId ?? values.agent)
        : ((values.mcp as Partial<McpContext>)[field] ?? (outcome.mcp as Partial<McpContext>)[field]);
  }
  const { principalParents: parents } = values;
  const mayLackArguments = isAuthzenToolCall(outcome) && argKeys.length === 0;
  return {
    principal: { type: outcome.principalType, id: values.principalId },
    actionType,
    action: outcome.action,
    resource: { type: outcome.resourceType!, id: values.resourceId },
    targets: values.targets,
    mcp,
    sponsorId: sponsorUserId,
    argumentNames: actionType === 'MCP_TOOL' && !mcpSent.includes('argKeys') ? argKeys : undefined,
    kept: values.kept,
    amounts: values.amounts,
    found: values.found,
    remembered: values.remembered,
    invokingSystem: outcome.invokingSystem,
    hadEntities: outcome.hadEntities,
    parents: parents && Object.entries(parents).flatMap(([type, ids]) => ids.map((id) => ({ type, id }))),
    hadContext: outcome.hadContext,
    refusesObligations: outcome.refusesObligations,
    alreadyCounted: outcome.alreadyCounted,
    lacksArguments: outcome.reason === 'ARGUMENTS_REQUIRED' ? 'yes' : mayLackArguments ? 'perhaps' : undefined,
    resultsOf,
  };
}

export function loggedHold({ values }: StoredCall, outcome: StoredOutcome): LoggedHold | undefined {
  if (!values.approvals?.length || outcome.gateMode === 'SHADOW') return undefined;
  const asking = outcome.needs?.filter(({ approval }) => approval) ?? [];
  const hold = {
    ids: values.approvals.map(({ id }) => id),
    forMs: asking.reduce((longest, { approval }) => Math.max(longest, approval!.forMs), 0),
  };
  if (outcome.allowed)
    return { ...hold, answer: { status: 'approved', policyIds: asking.map((each) => each.policyId) } };
  if (outcome.reason !== 'APPROVAL_REJECTED') return hold;
  return { ...hold, answer: { status: 'rejected', policyIds: outcome.policyIds } };
}

export function shapeOf(outcome: StoredOutcome): CallShape {
  const { actionType, action, principalType, resourceType, findings, mcpSent } = outcome;
  const resourceTypes = findings.length > 1 ? [resourceType!, TYPES.target] : [resourceType!];
  const mcp = Object.fromEntries(mcpSent.map((field) => [field, (outcome.mcp as Partial<McpContext>)[field]]));
  // One that lacks its arguments is judged by every resource that it could have.
  return {
    actionType,
    action,
    principalType,
    mcp,
    resourceTypes: isAuthzenToolCall(outcome) ? undefined : resourceTypes,
  };
}

function isAuthzenToolCall({ invokingSystem, actionType }: StoredOutcome): boolean {
  return invokingSystem === AUTHZEN_SYSTEM && actionType === 'MCP_TOOL';
}
