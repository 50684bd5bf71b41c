import { checkRequestLimits, MCP_DEFAULTS, PdpError, TYPES, type EntityRef, type ToolsRequest } from '#contracts';
import { ContextRecord, NOTHING_SENT } from '../calls/context.js';
import { applyKillSwitch, deriveMcp } from '../calls/mcp.js';
import { checkPrincipalType, forResource, isAllowedByDefault, type EvaluationContext } from '../calls/prepare.js';
import type { Admission } from '../decision-result.js';
import { EntityView } from '../directory/entity-view.js';
import { refOf } from '../language/json.js';
import type { Snapshot } from '../snapshot.js';
import type { Tool } from '../vocabulary/actions.js';
import { quote } from '../vocabulary/conformance.js';
import { bestCase, possibleResultsIn } from './possible-results.js';
import { PartlyWithheldMcp, WithheldRecord } from './withheld.js';

const ANY_INPUT = new WithheldRecord();

/** Every resource that some arguments would give. One without a `uid` stands for any of its type. */
export function possibleResources(tool: Tool, caller: EntityRef): { type: string; uid?: EntityRef }[] {
  // Each call to such a tool has a target, and is refused if that is.
  if (tool.requiredKinds.length > 0) return [{ type: TYPES.target }];
  const { namedTypes, targets, entity } = tool;
  const resources: ReturnType<typeof possibleResources> = namedTypes.map((type) => ({ type }));
  if (namedTypes.includes(TYPES.human)) resources.push({ type: caller.type, uid: caller });
  if (namedTypes.length !== 1 || namedTypes[0] !== TYPES.human)
    resources.push({ type: TYPES.tool, uid: refOf(entity) });
  return targets.length > 0 ? [...resources, { type: TYPES.target }] : resources;
}

/** A principal's calls to one tool, with the arguments withheld. */
export interface AnyCall {
  admission: Admission;
  evaluation: Omit<EvaluationContext, 'resource'>;
}

/** Each result holds until the next is made. Undefined when the kill switch refuses the principal. */
export function anyCallsOf(
  snapshot: Omit<Snapshot, 'policies'>,
  request: ToolsRequest,
  now: number,
): ((tool: Tool) => AnyCall) | undefined {
  const { mcp: sent, entities } = request;
  const view = new EntityView(snapshot.directory, snapshot.vocabulary, now);
  if (entities?.length) view.applyOverlay(entities);
  const principal = view.resolve(request.principal);
  const { agentId, refusal } = applyKillSwitch(snapshot, request.principal, sent);
  if (refusal) return undefined;

  const unsent = (fields: (keyof typeof MCP_DEFAULTS)[]): string[] =>
    fields.filter((name) => sent?.[name] === undefined);
  const withheld = unsent(['argumentDigest', 'argKeys']);
  const withheldWithKind = unsent(['argumentDigest', 'argKeys', 'targetKind']);

  return (tool) => {
    view.action = tool;
    const { target = '', targetKindArgument } = tool.listing!;
    const facts = { argumentDigest: '', argKeys: MCP_DEFAULTS.argKeys, targetKind: target.toUpperCase() };
    const derived = deriveMcp(view, principal, agentId, tool, facts, sent);
    const mcp = new PartlyWithheldMcp(derived, targetKindArgument ? withheldWithKind : withheld);
    const context = new ContextRecord({ action: tool, now, mcp, input: ANY_INPUT, sent: NOTHING_SENT });
    const admission = { refusal: tool.refusal, allowedByDefault: isAllowedByDefault(principal, tool) };
    return { admission, evaluation: { principal, action: tool.uid, context, entities: view } };
  };
}

/** The action ids of one catalog or of all, less those that are refused whatever their arguments. */
export function listTools(snapshot: Snapshot, request: ToolsRequest, now: number): string[] {
  const { vocabulary, policies } = snapshot;
  const { principal, mcp, entities, catalog } = request;
  checkRequestLimits({ principal, action: '', mcp, entities });
  checkPrincipalType(principal);
  const tools = catalog === undefined ? vocabulary.tools : vocabulary.toolsOf(catalog);
  if (!tools) throw new PdpError('NOT_FOUND', `there is no catalog ${quote(catalog!)}`);
  const anyCallTo = anyCallsOf(snapshot, request, now);
  if (!anyCallTo) return [];

  const isCallable = (tool: Tool): boolean => {
    const { admission, evaluation } = anyCallTo(tool);
    return possibleResources(tool, principal).some(
      ({ type, uid }) => bestCase(admission, [possibleResultsIn(forResource(evaluation, uid), type, policies)]).allowed,
    );
  };
  return tools.filter(isCallable).map(({ node }) => node.id);
}
