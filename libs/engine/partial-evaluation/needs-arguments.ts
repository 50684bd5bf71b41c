import type { DecisionRequest, Verdict } from '#contracts';
import { forResource, type PreparedCall } from '../calls/prepare.js';
import type { Admission, ResolvedCall } from '../decision-result.js';
import type { Snapshot } from '../snapshot.js';
import { possibleResources } from './list-tools.js';
import { bestCase, possibleResultsIn, worstCase, type PossibleResults } from './possible-results.js';
import { PartlyWithheldMcp, WithheldRecord } from './withheld.js';

type ToolCall = Pick<DecisionRequest, 'principal' | 'action'>;
type Prepared = Omit<PreparedCall, 'call'> & { call: Admission & Pick<ResolvedCall, 'mcp'> };

/** What the policies could do to the same tool call with any arguments: a list for each resource that it could have. */
export function withAnyArguments(
  snapshot: Snapshot,
  request: ToolCall,
  { call, context, evaluations }: Prepared,
): PossibleResults[][] {
  const tool = snapshot.vocabulary.tool(request.action);
  const withheld = ['argumentDigest', 'argKeys', ...(tool.listing?.targetKindArgument ? ['targetKind'] : [])];
  const mcp = new PartlyWithheldMcp(call.mcp, withheld);
  const anyArguments = context.with({ mcp, input: new WithheldRecord(), arguments: undefined, found: undefined });
  const evaluation = { ...evaluations[0]!, context: anyArguments };
  return possibleResources(tool, request.principal).map(({ type, uid }) =>
    possibleResultsIn(forResource(evaluation, uid), type, snapshot.policies),
  );
}

/** Whether a tool call that is allowed without arguments could be refused, or get another condition, with some. */
export function needsArguments(snapshot: Snapshot, request: ToolCall, prepared: Prepared, allowed: Verdict): boolean {
  // An approval is for exact arguments.
  if (allowed.needs?.some(({ approval }) => approval)) return true;
  const asksMore = ({ obligations, needs = [] }: Verdict): boolean =>
    obligations.some((each) => each.mandatory && !allowed.obligations.includes(each)) ||
    needs.some((each) => !allowed.needs?.includes(each));

  return withAnyArguments(snapshot, request, prepared).some((possible) =>
    [bestCase(prepared.call, [possible]), worstCase(prepared.call, [possible])].some(
      (verdict) => !verdict.allowed || asksMore(verdict),
    ),
  );
}
