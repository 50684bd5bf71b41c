import { TYPES, type LogEntry, type LoggedPolicy, type McpContext, type Target, type ToolCallEvent } from '#contracts';
import { timeOf } from '../days.js';
import { findingsOf, unescapeText, type StoredOutcome } from '../format.js';

/** A row of `log_calls` as one line of text. The driver is far quicker with that than with columns. */
export const CALL_LINE = `concat_ws(E'\\t', c.id, c.outcome, c.revision, c.agent, c.principal, c.resource, c.client,
  c.client_origin, c.provider, c.sponsor, c.argument_digest, c.argument_names, c.sponsor_roles, c.targets)`;

export type CallRow = [
  id: string,
  outcome: string,
  revision: string,
  agent: string,
  principal: string,
  resource: string,
  client: string,
  clientOrigin: string,
  provider: string,
  sponsor: string,
  argumentDigest: string,
  argumentNames: string,
  sponsorRoles: string,
  targets: string,
];

export function callRow(line: string): CallRow {
  return line.split('\t') as CallRow;
}

export type CallFacts = Pick<LogEntry, 'principal' | 'agentId' | 'resource' | 'targets' | 'mcp'>;

/** Who called what, from a call's row and its outcome. */
export function factsOf(row: CallRow, outcome: StoredOutcome): CallFacts {
  const [, , , agent, principal, resource, client, origin, provider, sponsor, digest, names, roles, targets] = row;
  const shared = outcome.mcp;
  const agentId = unescapeText(agent);
  // Spelt out, since spreading is several times slower and a replay does this for every call.
  const mcp: McpContext = {
    toolName: shared.toolName,
    toolScope: shared.toolScope,
    readOnly: shared.readOnly,
    clientId: unescapeText(client),
    providerId: unescapeText(provider),
    clientOrigin: unescapeText(origin),
    agentNhiId: outcome.otherAgentNhiId ?? agentId,
    agentStatus: shared.agentStatus,
    sponsorUserId: unescapeText(sponsor),
    sponsorRoleIds: listOf(roles),
    declaredTool: shared.declaredTool,
    principalKind: shared.principalKind,
    onBehalfOf: shared.onBehalfOf,
    argumentDigest: unescapeText(digest),
    argKeys: listOf(names),
    targetKind: shared.targetKind,
    resourceUrl: shared.resourceUrl,
    contractVersion: shared.contractVersion,
  };
  return {
    principal: { type: outcome.principalType, id: unescapeText(principal) },
    agentId: agentId || undefined,
    resource:
      outcome.resourceType === undefined ? undefined : { type: outcome.resourceType, id: unescapeText(resource) },
    targets: targets === 'null' ? undefined : (JSON.parse(targets) as Target[]),
    mcp,
  };
}

export function entryOf(row: CallRow, outcome: StoredOutcome, toolCall: ToolCallEvent | null): LogEntry {
  const [decisionId, , revision] = row;
  const { type, actionType, action, mcpSent, invokingSystem, gateMode } = outcome;
  const { decision, allowed, reason, policyIds, obligations, shadow } = outcome;
  const facts = factsOf(row, outcome);
  return {
    decisionId,
    type,
    timestamp: new Date(timeOf(decisionId)).toISOString(),
    actionType,
    action,
    ...facts,
    mcpSent,
    invokingSystem,
    gateMode,
    decision,
    allowed,
    reason,
    policyIds,
    obligations,
    shadow,
    revision: type === 'PBAC_REQUEST' ? Number(revision) : undefined,
    policies: policiesOf(outcome, facts),
    attributes: reason === 'NO_POLICY' ? { PBAC_NO_POLICY: true } : {},
    toolCall: toolCall ?? undefined,
  };
}

function policiesOf(outcome: StoredOutcome, { resource, targets = [] }: CallFacts): LoggedPolicy[] {
  // The first list is for the resource, which may be one of the targets, and the others are for the rest.
  const isResource = ({ kind, value }: Target): boolean =>
    resource?.type === TYPES.target && resource.id === `${kind}:${value}`;
  const positions = [...targets.keys()];
  const order = [
    positions.find((at) => isResource(targets[at]!)),
    ...positions.filter((at) => !isResource(targets[at]!)),
  ];
  return findingsOf(outcome).flatMap((findings, index) =>
    findings.map(({ rule: { id, version, effect, enforcementMode, percentage }, governs, result }) => {
      return { id, version, effect, enforcementMode, percentage, governs, result, target: order[index] };
    }),
  );
}

function listOf(json: string): string[] {
  return json === '[]' ? [] : (JSON.parse(json) as string[]);
}
