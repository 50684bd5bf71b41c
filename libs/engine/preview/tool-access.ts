import type { EntityRef, Extent, ToolAccess, ToolChange, ToolChangeKind, Verdict } from '#contracts';
import { forResource } from '../calls/prepare.js';
import type { Admission } from '../decision-result.js';
import { withAncestors } from '../directory/entity-node.js';
import { EntityView } from '../directory/entity-view.js';
import { CAN_ERR, CAN_FAIL, CAN_HOLD } from '../language/partial-compiler.js';
import { anyCallsOf, possibleResources } from '../partial-evaluation/list-tools.js';
import {
  bestCase,
  possibleResultsIn,
  worstCase,
  type PossibleResults,
} from '../partial-evaluation/possible-results.js';
import type { PolicySet } from '../policies/policy-set.js';
import type { Tool } from '../vocabulary/actions.js';
import { actionsNamedBy, mapPair, type PolicyChange } from './policy-change.js';

/** Past this many changed policies, their index is quicker than a test of each one's scope. */
const FEW_POLICIES = 32;
const ORDER: Extent[] = ['none', 'some', 'all'];

/** The listed tools in the scope of a changed policy, by id. */
export function toolsInScope({ snapshot, changed }: PolicyChange): Tool[] {
  const named = actionsNamedBy(changed);
  return snapshot.vocabulary.tools
    .filter(({ node }) => !named || withAncestors(node).some((uid) => named.get(uid)))
    .toSorted((a, b) => (a.node.id < b.node.id ? -1 : 1));
}

/** How a principal's access to a tool changes, as tool lists see it. Undefined when that to no tool does. */
export function toolChangesOf(
  change: PolicyChange,
  principal: EntityRef,
  now: number,
): ((tool: Tool) => ToolChange | undefined) | undefined {
  const { snapshot, changed } = change;
  const view = new EntityView(snapshot.directory, snapshot.vocabulary, now);
  const uid = view.resolve(principal);
  if (changed.length <= FEW_POLICIES && !changed.some((policy) => policy.principal.admits(uid, view))) return undefined;
  const anyCallTo = anyCallsOf(snapshot, { principal }, now);
  if (!anyCallTo) return undefined;

  return (tool) => {
    const { admission, evaluation } = anyCallTo(tool);
    const resources = possibleResources(tool, principal);
    const resultsIn = (policies: PolicySet): PossibleResults[][] =>
      resources.map(({ type, uid: resource }) => possibleResultsIn(forResource(evaluation, resource), type, policies));
    if (!change.touches(admission, resultsIn)) return undefined;
    const [before, after] = mapPair(change.policies, (policies) => accessWith(admission, resultsIn(policies)));
    const kind = kindOf(before, after);
    return kind && { tool: tool.node.id, change: kind, before, after };
  };
}

/** `possible` has a list for each resource that a call could have. */
function accessWith(admission: Admission, possible: PossibleResults[][]): ToolAccess {
  const open = possible.filter((list) => bestCase(admission, [list]).allowed);
  if (open.length === 0) return { allowed: 'none', approval: 'none' };
  const isAlways = (list: PossibleResults[]): boolean => worstCase(admission, [list.map(withoutChanceErrors)]).allowed;
  const mustWait = (list: PossibleResults[]): boolean => waits(bestCase(admission, [list]));
  const mayWait = open.flat().some(({ rule, results }) => rule.safeguard?.approval && results & CAN_HOLD);
  return {
    allowed: possible.every(isAlways) ? 'all' : 'some',
    approval: open.every(mustWait) ? 'all' : mayWait ? 'some' : 'none',
  };
}

/** Any test of an unknown argument could err, which would make a mask or an approval on one look like a refusal. */
function withoutChanceErrors({ rule, results }: PossibleResults): PossibleResults {
  return { rule, results: results & CAN_HOLD && results & CAN_FAIL ? results & ~CAN_ERR : results };
}

function waits({ needs = [] }: Verdict): boolean {
  return needs.some(({ approval }) => approval);
}

function kindOf(before: ToolAccess, after: ToolAccess): ToolChangeKind | undefined {
  const step = (part: keyof ToolAccess): number => ORDER.indexOf(after[part]) - ORDER.indexOf(before[part]);
  if (step('allowed') > 0 && before.allowed === 'none') return 'gained';
  if (step('allowed') < 0 && after.allowed === 'none') return 'lost';
  if (step('approval') !== 0) return step('approval') > 0 ? 'approvalAdded' : 'approvalRemoved';
  if (step('allowed') !== 0) return step('allowed') > 0 ? 'widened' : 'narrowed';
  return undefined;
}
