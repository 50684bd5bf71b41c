import type { DecisionRequest, Verdict } from '#contracts';
import { forResource, type PreparedCall } from '../calls/prepare.js';
import type { Snapshot } from '../snapshot.js';
import { possibleResources } from './list-tools.js';
import { bestCase, possibleResultsIn, worstCase } from './possible-results.js';
import { PartlyWithheldMcp, WithheldRecord } from './withheld.js';

/** Whether a tool call that is allowed without arguments could be refused, or get another condition, with some. */
export function needsArguments(
  snapshot: Snapshot,
  request: DecisionRequest,
  { call, context, evaluations }: PreparedCall,
  allowed: Verdict,
): boolean {
  // An approval is for exact arguments.
  if (allowed.needs?.some(({ approval }) => approval)) return true;
  const tool = snapshot.vocabulary.tool(request.action);
  const withheld = ['argumentDigest', 'argKeys', ...(tool.listing?.targetKindArgument ? ['targetKind'] : [])];
  const mcp = new PartlyWithheldMcp(call.mcp, withheld);
  const anyArguments = context.with({ mcp, input: new WithheldRecord(), arguments: undefined });
  const evaluation = { ...evaluations[0]!, context: anyArguments };
  const asksMore = ({ obligations, needs = [] }: Verdict): boolean =>
    obligations.some((each) => each.mandatory && !allowed.obligations.includes(each)) ||
    needs.some((each) => !allowed.needs?.includes(each));

  return possibleResources(tool, request.principal).some(({ type, uid }) => {
    const possible = [possibleResultsIn(forResource(evaluation, uid), type, snapshot.policies)];
    return [bestCase(call, possible), worstCase(call, possible)].some(
      (verdict) => !verdict.allowed || asksMore(verdict),
    );
  });
}
