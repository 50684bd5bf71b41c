import { MCP_DEFAULTS, TYPES, type LogEntry, type LoggedPolicy, type Target, type ToolCallEvent } from '#contracts';
import { timeOf } from '../days.js';
import { findingsOf, type StoredCall, type StoredOutcome } from '../format.js';
import { entryValues } from '../stored-fields.js';

type CallFacts = Pick<LogEntry, 'principal' | 'agentId' | 'resource' | 'targets' | 'mcp'>;

/** Who called what, from a call's row and its outcome. */
export function factsOf({ values }: StoredCall, outcome: StoredOutcome): CallFacts {
  const { principalType, resourceType, otherAgentNhiId } = outcome;
  return {
    principal: { type: principalType, id: values.principalId },
    agentId: values.agent || undefined,
    resource: resourceType === undefined ? undefined : { type: resourceType, id: values.resourceId },
    targets: values.targets,
    mcp: { ...MCP_DEFAULTS, ...outcome.mcp, ...values.mcp, agentNhiId: otherAgentNhiId ?? values.agent },
  };
}

export function entryOf(call: StoredCall, outcome: StoredOutcome, toolCall: ToolCallEvent | null): LogEntry {
  const { type, reason, policyIds, obligations, message, needs, shadow } = outcome;
  const facts = factsOf(call, outcome);
  return {
    decisionId: call.id,
    type,
    timestamp: new Date(timeOf(call.id)).toISOString(),
    ...facts,
    ...entryValues({ ...outcome, ...call.values }),
    arguments: call.values.kept?.arguments,
    inexactArguments: call.values.kept?.inexactArguments,
    policyIds,
    unmetPermits: reason === 'NO_PERMIT' ? unmetPermits(outcome) : undefined,
    obligations,
    message,
    needs,
    shadow,
    revision: type === 'PBAC_REQUEST' ? call.revision : undefined,
    policies: policiesOf(outcome, facts),
    attributes: reason === 'NO_POLICY' ? { PBAC_NO_POLICY: true } : {},
    toolCall: toolCall ?? undefined,
  };
}

/** A target for which a permit held is not why the call was refused, so its other permits are left out. */
function unmetPermits(outcome: StoredOutcome): string[] {
  const unmet = findingsOf(outcome).flatMap((findings) => {
    const permits = findings.filter(({ rule, governs }) => governs && rule.effect === 'permit');
    return permits.some(({ result }) => result === 'HELD') ? [] : permits.map(({ rule }) => rule.id);
  });
  return [...new Set(unmet)];
}

function policiesOf(outcome: StoredOutcome, { resource, targets = [] }: CallFacts): LoggedPolicy[] {
  // The first list is for the resource, which may be one of the targets, and the others are for the rest.
  const isResource = ({ kind, value }: Target): boolean =>
    resource?.type === TYPES.target && resource.id === `${kind}:${value}`;
  // Truncated targets can look alike, and only the first of those is the resource.
  const own = targets.findIndex(isResource);
  const order = [own < 0 ? undefined : own, ...[...targets.keys()].filter((at) => at !== own)];
  return findingsOf(outcome).flatMap((findings, index) =>
    findings.map(({ rule: { id, version, effect, enforcementMode, percentage }, governs, result }) => {
      return { id, version, effect, enforcementMode, percentage, governs, result, target: order[index] };
    }),
  );
}
