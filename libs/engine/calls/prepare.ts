import {
  AUTHZEN_SYSTEM,
  checkLoggedSize,
  checkRequestLimits,
  PdpError,
  TYPES,
  type DecisionRequest,
  type EntityRef,
  type JsonObject,
  type McpContext,
  type Target,
} from '#contracts';
import { argumentDigest } from '#json';
import { EntityView } from '../directory/entity-view.js';
import type { Environment } from '../language/compiler.js';
import { sameUid } from '../language/values.js';
import type { ResolvedCall } from '../decision-result.js';
import type { Snapshot } from '../snapshot.js';
import { Action, Tool } from '../vocabulary/actions.js';
import { PRINCIPAL_TYPES } from '../vocabulary/built-ins.js';
import { quote } from '../vocabulary/conformance.js';
import type { Vocabulary } from '../vocabulary/vocabulary.js';
import { ContextRecord, McpRecord, NOTHING_SENT, sentContext } from './context.js';
import { InputRecord } from './input.js';
import { applyKillSwitch, defaultMcp, deriveMcp } from './mcp.js';
import { namedEntity } from './named-entity.js';
import { loggedTarget, targetsOf, targetUid } from './targets.js';

const NO_ARGUMENTS: JsonObject = {};
const NO_TARGETS: Target[] = [];

/** What policies are evaluated in, for one resource of a call. */
export interface EvaluationContext extends Environment {
  readonly entities: EntityView;
}

export interface PreparedCall {
  call: ResolvedCall;
  context: ContextRecord;
  /** One for each resource. */
  evaluations: EvaluationContext[];
}

function malformed(message: string): PdpError {
  return new PdpError('MALFORMED_REQUEST', message);
}

/** An action that nothing declares is in no group, and policies can still name it. */
export function findAction(vocabulary: Vocabulary, actionType: string, id: string): Action {
  if (actionType === 'MCP_TOOL' || actionType === TYPES.toolAction) return vocabulary.tool(id);
  const uid = { type: actionType === 'USER_MANAGEMENT' ? TYPES.userAction : actionType, id };
  return vocabulary.action(uid) ?? new Action(uid);
}

/** Any other type would pass by the kill switch, and by every rule on people or agents. */
export function checkPrincipalType({ type }: EntityRef): void {
  if (type === TYPES.human || type === TYPES.agent) return;
  throw malformed(`principal.type must be ${PRINCIPAL_TYPES.join(' or ')}, not ${quote(type)}`);
}

function checkAction(vocabulary: Vocabulary, action: Action, { principal, resource }: DecisionRequest): void {
  const { type, id } = action.node;
  if (action instanceof Tool || (type === TYPES.userAction && id === 'VIEW_USER')) {
    checkPrincipalType(principal);
    if (resource && !vocabulary.entityTypes.has(resource.type)) {
      throw malformed(`resource.type must be a type of the schema, not ${quote(resource.type)}`);
    }
  }
  if (action instanceof Tool) {
    // Each policy on the group would take it for one of its tools.
    if (!action.listing && vocabulary.action(action.node)) throw malformed(`${quote(id)} is a group, not a tool`);
    return;
  }
  if (type !== 'Action' && !vocabulary.actionsOf(type)) {
    throw malformed(`actionType must be MCP_TOOL, USER_MANAGEMENT or an action type of the schema, not ${quote(type)}`);
  }
  if (!resource) throw malformed('resource is required unless actionType is MCP_TOOL');
}

export function isAllowedByDefault(principal: EntityRef, action: Action): boolean {
  return principal.type === TYPES.human && action instanceof Tool && !action.closed;
}

/**
 * AuthZEN's MCP mapping sends a tool's name without its server's. Taken for a new tool of the open catalog, `wipe` would
 * pass by every rule on `files/wipe`.
 */
export function unknownToolRefusal(action: Action, invokingSystem: string | undefined): 'UNKNOWN_TOOL' | undefined {
  return invokingSystem === AUTHZEN_SYSTEM && action instanceof Tool && !action.listing ? 'UNKNOWN_TOOL' : undefined;
}

/** The resources that a call is decided for: its own, then each target. */
export function resourcesOf(resource: EntityRef, targets: Target[] | undefined): EntityRef[] {
  return targets ? [resource, ...targets.map(targetUid).filter((uid) => !sameUid(uid, resource))] : [resource];
}

/** The same call, for one resource. Without that, the resource is withheld. */
export function forResource(call: Omit<EvaluationContext, 'resource'>, uid?: EntityRef): EvaluationContext {
  const { principal, action, context, entities } = call;
  return { principal, action, resource: uid && entities.resolve(uid), context, entities };
}

/** Checks a request, and derives all that policies see of it. */
export function prepare(
  snapshot: Snapshot,
  request: DecisionRequest,
  now: number,
  remembered?: string[],
  view = new EntityView(snapshot.directory, snapshot.vocabulary, now),
): PreparedCall {
  checkRequestLimits(request);
  const { vocabulary } = snapshot;
  const args = request.arguments ?? NO_ARGUMENTS;
  const action = findAction(vocabulary, request.actionType ?? 'MCP_TOOL', request.action);
  checkAction(vocabulary, action, request);
  view.action = action;
  if (request.entities?.length) view.applyOverlay(request.entities);
  const principal = view.resolve(request.principal);
  const { agentId, refusal } = applyKillSwitch(snapshot, request.principal, request.mcp);

  let { resource } = request;
  let targets: Target[] | undefined;
  let logged: ResolvedCall['logged'];
  let mcp: McpContext;
  if (action instanceof Tool) {
    const named = resource
      ? { kind: action.kindOf(resource), entity: resource }
      : namedEntity(action, args, request.principal);
    const found = action.targets.length > 0 ? targetsOf(action, args, resource) : NO_TARGETS;
    if (found.length > 0) {
      targets = found;
      const kept = action.logsNamesOnly ? found.map((target) => loggedTarget(action, target, request.resource)) : found;
      checkLoggedSize(request, kept);
      if (kept !== found) logged = { targets: kept, resourceId: (named.entity ?? targetUid(kept[0]!)).id };
    }
    resource = named.entity ?? (targets ? targetUid(targets[0]!) : { type: TYPES.tool, id: request.action });
    const facts = { argumentDigest: argumentDigest(args), argKeys: Object.keys(args), targetKind: named.kind };
    mcp = deriveMcp(view, principal, agentId, action, facts, request.mcp);
  } else mcp = defaultMcp(request.mcp);

  const sent =
    request.context || action.declaresContext ? sentContext(request.context ?? {}, action, vocabulary) : NOTHING_SENT;
  const input = new InputRecord(args, action.input.attributes, action.schema);
  const context = new ContextRecord({ action, now, mcp: new McpRecord(mcp), input, sent, arguments: args, remembered });
  const evaluation = { principal, action: action.uid, context, entities: view };
  return {
    call: {
      refusal: refusal ?? action.refusal ?? unknownToolRefusal(action, request.invokingSystem),
      allowedByDefault: isAllowedByDefault(principal, action),
      refusesObligations: request.appliesObligations === false,
      alreadyCounted: request.alreadyCounted,
      principal: request.principal,
      agentId,
      actionType: action instanceof Tool ? 'MCP_TOOL' : request.actionType!,
      action: request.action,
      resource: resource!,
      targets,
      logged,
      mcp,
      amounts: undefined,
      argumentsToLog: undefined,
      found: undefined,
      remembered,
    },
    context,
    evaluations: resourcesOf(resource!, targets).map((uid) => forResource(evaluation, uid)),
  };
}
