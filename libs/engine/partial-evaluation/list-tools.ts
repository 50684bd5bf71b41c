import { checkRequestLimits, MCP_DEFAULTS, PdpError, TYPES, type EntityRef, type ToolsRequest } from '#contracts';
import { ContextRecord, NOTHING_SENT } from '../calls/context.js';
import { applyKillSwitch, deriveMcp } from '../calls/mcp.js';
import { checkPrincipalType, forResource, isAllowedByDefault } from '../calls/prepare.js';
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

/** The action ids of one catalog or of all, less those that are refused whatever their arguments. */
export function listTools(snapshot: Snapshot, request: ToolsRequest, now: number): string[] {
  const { vocabulary, directory, policies } = snapshot;
  const { mcp: sent, entities, catalog } = request;
  checkRequestLimits({ principal: request.principal, action: '', mcp: sent, entities });
  checkPrincipalType(request.principal);
  const tools = catalog === undefined ? vocabulary.tools : vocabulary.toolsOf(catalog);
  if (!tools) throw new PdpError('NOT_FOUND', `there is no catalog ${quote(catalog!)}`);
  const view = new EntityView(directory, vocabulary, now);
  if (entities?.length) view.applyOverlay(entities);
  const principal = view.resolve(request.principal);
  const { agentId, refusal } = applyKillSwitch(snapshot, request.principal, sent);
  if (refusal) return [];

  const unsent = (fields: (keyof typeof MCP_DEFAULTS)[]): string[] =>
    fields.filter((name) => sent?.[name] === undefined);
  const withheld = unsent(['argumentDigest', 'argKeys']);
  const withheldWithKind = unsent(['argumentDigest', 'argKeys', 'targetKind']);

  const isCallable = (tool: Tool): boolean => {
    view.action = tool;
    const { target = '', targetKindArgument } = tool.listing!;
    const facts = { argumentDigest: '', argKeys: MCP_DEFAULTS.argKeys, targetKind: target.toUpperCase() };
    const derived = deriveMcp(view, principal, agentId, tool, facts, sent);
    const mcp = new PartlyWithheldMcp(derived, targetKindArgument ? withheldWithKind : withheld);
    const context = new ContextRecord({ action: tool, now, mcp, input: ANY_INPUT, sent: NOTHING_SENT });
    const admission = { refusal: tool.refusal, allowedByDefault: isAllowedByDefault(principal, tool) };
    const evaluation = { principal, action: tool.uid, context, entities: view };
    return possibleResources(tool, request.principal).some(
      ({ type, uid }) => bestCase(admission, [possibleResultsIn(forResource(evaluation, uid), type, policies)]).allowed,
    );
  };
  return tools.filter(isCallable).map(({ node }) => node.id);
}
