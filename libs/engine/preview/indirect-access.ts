import { isEnforced, TYPES, type IndirectChange, type ToolChangeKind } from '#contracts';
import { forResource, isAllowedByDefault, type EvaluationContext } from '../calls/prepare.js';
import { Uid, WITHHELD } from '../language/values.js';
import { possibleResources } from '../partial-evaluation/list-tools.js';
import { admits, CAN_MISS, type PossibleResults } from '../partial-evaluation/possible-results.js';
import { WithheldEntityView } from '../partial-evaluation/withheld.js';
import type { PolicySet } from '../policies/policy-set.js';
import type { Tool } from '../vocabulary/actions.js';
import { factsOf, mapPair, McpOnlyContext, shareOf, type PolicyChange } from './policy-change.js';
import { toolChangeOf } from './tool-access.js';

const DIRECTIONS: Record<ToolChangeKind, IndirectChange['change'][]> = {
  gained: ['widened'],
  widened: ['widened'],
  approvalRemoved: ['widened'],
  lost: ['narrowed'],
  narrowed: ['narrowed'],
  approvalAdded: ['narrowed'],
  changed: ['widened', 'narrowed'],
};

export const directionsOf = (kind: ToolChangeKind): IndirectChange['change'][] => DIRECTIONS[kind];

/**
 * How a tool may change for any principal of a type, with any client, groups and scopes. It may name a change that
 * cannot happen.
 */
export function indirectChangesOf(change: PolicyChange, tool: Tool, principalType: string): IndirectChange[] {
  const { directory, vocabulary } = change.snapshot;
  const principal = new Uid(principalType, '');
  const admission = { refusal: tool.refusal, allowedByDefault: isAllowedByDefault(principal, tool) };
  const resources = possibleResources(tool, principal);
  Object.defineProperty(principal, 'id', { get: withhold });
  const entities = new WithheldEntityView(directory, vocabulary, 0);
  entities.action = tool;
  const isAgent = principalType === TYPES.agent;
  const mcp = { ...factsOf(tool), principalKind: isAgent ? 'NHI' : 'HUMAN', onBehalfOf: !isAgent };
  const evaluation = { principal, action: tool.uid, context: new McpOnlyContext(mcp), entities };
  const resultsIn = (policies: PolicySet): PossibleResults[][] =>
    resources.map(({ type, uid }) =>
      forAnyone(forResource(evaluation, uid === principal ? undefined : uid), type, policies),
    );
  if (change.differing.every((policies) => resultsIn(policies).flat().length === 0)) return [];
  const kind = toolChangeOf(change, tool, admission, mapPair(change.policies, resultsIn))?.change;
  return (kind ? directionsOf(kind) : []).map((each) => ({ tool: tool.node.id, principalType, change: each }));
}

function withhold(): never {
  throw WITHHELD;
}

/** `possibleResultsIn` for a principal of which only the type is known. */
function forAnyone(evaluation: EvaluationContext, resourceType: string, policies: PolicySet): PossibleResults[] {
  const { principal, action, resource, entities } = evaluation;
  return policies.candidates(evaluation).flatMap((policy) => {
    const { rule, source } = policy;
    if (!isEnforced(source) || !policy.action.admits(action, entities)) return [];
    const matches = [
      admits(policy.principal, undefined, principal.type, evaluation),
      admits(policy.resource, resource, resourceType, evaluation),
    ];
    if (matches.includes(false)) return [];
    const mayMiss = matches.includes(undefined) || shareOf(rule) < 100;
    return { rule, results: policy.evaluatePartially(evaluation) | (mayMiss ? CAN_MISS : 0) };
  });
}
