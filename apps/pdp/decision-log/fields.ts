import { MCP_DEFAULTS, type LogEntry, type McpContext } from '#contracts';
import { keptArguments, refOf } from '#engine';
import { jsonColumn, listColumn, perCall, shared, textColumn } from './field-kinds.js';
import type { CallRequest, CallResult, LoggedField } from './field-kinds.js';

type FieldsOf<Values> = { [Name in keyof Values]: LoggedField<Values[Name]> };

/**
 * What the log keeps of a call. The outcome cache's key, the spool record, the loader and the reader derive from it.
 *
 * A new field is one `shared` or `perCall` row. Stored data depends on the rows' names and on the order of the
 * `...Column` rows, so never rename a row, and never add or move a column.
 */
export const FIELDS = {
  /** Not shown under these names: replay reads them, or an entry combines them. */
  internal: {
    agent: textColumn('agent', ({ call }) => call.agentId ?? call.mcp.agentNhiId),
    principalId: textColumn('principal', ({ call }) => call.principal.id),
    resourceId: textColumn('resource', ({ call }) => call.logged?.resourceId ?? call.resource.id),
    hadEntities: shared((_, { entities }) => entities !== undefined && entities.length > 0),
    principalParents: perCall(principalParents),
    kept: perCall(({ call }, request) => keptArguments(call, request)),
    hadContext: shared((_, { context }) => context !== undefined && Object.keys(context).length > 0),
    refusesObligations: shared(({ call }) => call.refusesObligations || undefined),
    otherAgentNhiId: shared(otherAgentNhiId),
    refusal: shared(({ call }) => call.refusal),
    allowedByDefault: shared(({ call }) => call.allowedByDefault),
    principalType: shared(({ call }) => call.principal.type),
    resourceType: shared(({ call }) => call.resource.type),
  },

  /** An entry's `mcp`. Entries from before a row was added show its default. */
  mcp: {
    clientId: textColumn('client', ({ call }) => call.mcp.clientId),
    clientOrigin: textColumn('client_origin', ({ call }) => call.mcp.clientOrigin),
    providerId: textColumn('provider', ({ call }) => call.mcp.providerId),
    sponsorUserId: textColumn('sponsor', ({ call }) => call.mcp.sponsorUserId),
    argumentDigest: textColumn('argument_digest', ({ call }) => call.mcp.argumentDigest),
    argKeys: listColumn('argument_names', ({ call }) => call.mcp.argKeys),
    sponsorRoleIds: listColumn('sponsor_roles', ({ call }) => call.mcp.sponsorRoleIds),
    contractVersion: shared(({ call }) => call.mcp.contractVersion),
    resourceUrl: shared(({ call }) => call.mcp.resourceUrl),
    principalKind: shared(({ call }) => call.mcp.principalKind),
    onBehalfOf: shared(({ call }) => call.mcp.onBehalfOf),
    agentStatus: shared(({ call }) => call.mcp.agentStatus),
    declaredTool: shared(({ call }) => call.mcp.declaredTool),
    readOnly: shared(({ call }) => call.mcp.readOnly),
    targetKind: shared(({ call }) => call.mcp.targetKind),
    toolScope: shared(({ call }) => call.mcp.toolScope),
    toolName: shared(({ call }) => call.mcp.toolName),
    destructive: shared(({ call }) => call.mcp.destructive),
    scopes: shared(({ call }) => call.mcp.scopes),
  } satisfies FieldsOf<Omit<McpContext, 'agentNhiId'>>,

  /** An entry's own properties. Entries from before a row was added lack it. */
  entry: {
    actionType: shared(({ call }) => call.actionType),
    action: shared(({ call }) => call.action),
    targets: jsonColumn('targets', ({ call }) => call.logged?.targets ?? call.targets),
    mcpSent: shared(sentMcpBits, (bits) => MCP_NAMES.filter((name) => bits & MCP_BITS.get(name)!)),
    invokingSystem: shared(invokingSystemOf),
    gateMode: shared((_, request) => request.gateMode ?? 'ENFORCE'),
    alreadyCounted: shared(({ call }) => call.alreadyCounted || undefined),
    decision: shared((result) => result.decision),
    allowed: shared((result) => result.allowed),
    reason: shared((result) => result.reason),
    retryAfterSeconds: perCall((result) => result.retryAfterSeconds),
    approvals: perCall((result) => result.approvals),
    amounts: perCall(({ call }) => call.amounts),
    found: perCall(({ call }) => call.found),
    remembered: perCall(({ call }) => call.remembered),
    traceId: perCall((_, { traceId }) => traceId),
  } satisfies Partial<FieldsOf<LogEntry>>,
};

const MCP_NAMES = Object.keys(MCP_DEFAULTS) as (keyof McpContext)[];
const MCP_BITS = new Map<string, number>(MCP_NAMES.map((name, index) => [name, 1 << index]));

function sentMcpBits(_: CallResult, { mcp }: CallRequest): number {
  let bits = 0;
  for (const name in mcp) {
    if (mcp[name as keyof McpContext] !== undefined) bits |= MCP_BITS.get(name) ?? 0;
  }
  return bits;
}

const MAX_PARENTS_LENGTH = 16_384;

/** The ids of the principal's parents, by type, when the request's entities say nothing else: a token's groups. */
function principalParents(
  { call: { principal } }: CallResult,
  { entities }: CallRequest,
): Record<string, string[]> | undefined {
  if (!entities?.length) return undefined;
  const byType = new Map<string, string[]>();
  let length = 0;
  for (const { uid, attrs = {}, tags = {}, parents = [] } of entities) {
    const entity = refOf(uid);
    const isPrincipal = entity.type === principal.type && entity.id === principal.id;
    if (!isPrincipal || Object.keys(attrs).length + Object.keys(tags).length > 0) return undefined;
    for (const { type, id } of parents.map(refOf)) {
      if (!byType.get(type)?.push(id)) byType.set(type, [id]);
      length += id.length + 3;
    }
  }
  return length > MAX_PARENTS_LENGTH ? undefined : Object.fromEntries(byType);
}

/** `mcp.agentNhiId` where that is not the call's agent, as when nothing was derived for an action that is no tool. */
function otherAgentNhiId({ call: { agentId, mcp } }: CallResult): string | undefined {
  return agentId === undefined || agentId === mcp.agentNhiId ? undefined : mcp.agentNhiId;
}

export function invokingSystemOf({ call }: CallResult, request: CallRequest): string {
  return request.invokingSystem ?? (call.actionType === 'MCP_TOOL' ? 'mcp' : 'api');
}
