import { MCP_DEFAULTS, TYPES, type McpContext, type Target, type Verdict } from '#contracts';
import { ContextRecord, NOTHING_SENT } from '../calls/context.js';
import { applyKillSwitch, defaultMcp, deriveMcp, FIELDS_FROM_ENTITIES } from '../calls/mcp.js';
import { findAction, forResource, isAllowedByDefault, resourcesOf, unknownToolRefusal } from '../calls/prepare.js';
import { targetUid } from '../calls/targets.js';
import { withoutMandatory } from '../combine.js';
import { EntityView } from '../directory/entity-view.js';
import { TruncatedTarget } from '../directory/target-node.js';
import type { Admission, ResolvedCall } from '../decision-result.js';
import type { Snapshot } from '../snapshot.js';
import { Tool } from '../vocabulary/actions.js';
import { bestCase, isCertain, possibleResultsIn, worstCase, type PossibleResults } from './possible-results.js';
import { PartlyWithheldMcp, WithheldRecord, WithheldEntityView } from './withheld.js';

/** What the log keeps of a call. */
export interface LoggedCall extends Pick<
  ResolvedCall,
  'principal' | 'actionType' | 'action' | 'resource' | 'amounts' | 'found' | 'remembered'
> {
  targets?: Target[];
  /** The fields that the caller sent, and the logged `argKeys`, `argumentDigest` and `targetKind`. */
  mcp: Partial<McpContext>;
  /** The arguments' real names, if known: `argKeys` of a tool call whose caller did not send that field. */
  argumentNames?: string[];
  invokingSystem?: string;
  hadEntities: boolean;
  hadContext: boolean;
  refusesObligations?: boolean;
}

const FIELDS_FROM_ARGUMENTS = ['argumentDigest', 'argKeys', 'targetKind'] as const;
const ANY_CONTEXT = new WithheldRecord();

/**
 * Decides a logged call again, as of `at`. Undefined when the decision or its obligations depend on data that was
 * not logged. `reason` and `policyIds` rest only on the policies whose result is certain.
 */
export function redecide(snapshot: Snapshot, call: LoggedCall, at: number): Verdict | undefined {
  const { vocabulary, directory, policies } = snapshot;
  const view = call.hadEntities
    ? new WithheldEntityView(directory, vocabulary, at)
    : new EntityView(directory, vocabulary, at);
  const action = findAction(vocabulary, call.actionType, call.action);
  view.action = action;
  const principal = view.resolve(call.principal);
  const { agentId, refusal } = applyKillSwitch(snapshot, call.principal, call.mcp);

  const isTool = action instanceof Tool;
  const mcp = isTool ? deriveMcp(view, principal, agentId, action, MCP_DEFAULTS, call.mcp) : defaultMcp(call.mcp);
  const withheld: string[] = isTool ? FIELDS_FROM_ARGUMENTS.filter((name) => call.mcp[name] === undefined) : [];
  if (isTool && call.hadEntities && (agentId !== undefined || call.mcp.sponsorUserId)) {
    withheld.push(...FIELDS_FROM_ENTITIES.filter((name) => call.mcp[name] === undefined));
  }
  const input = new WithheldRecord(call.argumentNames);
  const sent = call.hadContext ? ANY_CONTEXT : NOTHING_SENT;
  const { found, remembered, amounts } = call;
  const knownMcp = new PartlyWithheldMcp(mcp, withheld);
  const context = new ContextRecord({ action, now: at, mcp: knownMcp, input, sent, found, remembered });

  const admission = {
    refusal: refusal ?? action.refusal ?? unknownToolRefusal(action, call.invokingSystem),
    allowedByDefault: isAllowedByDefault(principal, action),
    amounts,
  };
  const evaluation = { principal, action: action.uid, context, entities: view };
  const truncated = new Set(call.targets?.filter((target) => target.truncated).map((target) => targetUid(target).id));
  const possible = resourcesOf(call.resource, call.targets).map((uid) => {
    const isTruncated = uid.type === TYPES.target && truncated.has(uid.id);
    const resource = isTruncated ? new TruncatedTarget(uid.id, vocabulary.targetSlots, undefined) : uid;
    return possibleResultsIn(forResource(evaluation, resource), uid.type, policies);
  });
  const verdict = certainVerdict(admission, possible);
  // Applied last: for such a caller, a permit that holds is not always the better case.
  const final = verdict && call.refusesObligations ? withoutMandatory(verdict) : verdict;
  // An amount that no budget read at the time may have been one that can't be read.
  const lacksAmount = final?.needs?.some(({ limit }) => limit?.sum !== undefined && amounts?.[limit.sum] === undefined);
  return lacksAmount ? undefined : final;
}

function certainVerdict(admission: Admission, possible: PossibleResults[][]): Verdict | undefined {
  const best = bestCase(admission, possible);
  if (!best.allowed || possible.every((list) => list.every(isCertain))) return best;
  const worst = worstCase(admission, possible);
  const isSame = worst.allowed && sameItems(worst.obligations, best.obligations) && sameItems(worst.needs, best.needs);
  return isSame ? worst : undefined;
}

function sameItems<Item>(a: Item[] = [], b: Item[] = []): boolean {
  return a.length === b.length && a.every((item, at) => item === b[at]);
}
