import { checkLoggedSize, TYPES, type DecisionRequest } from '#contracts';
import { UidMap } from '../directory/entity-node.js';
import type { Snapshot } from '../snapshot.js';
import { prepare, type EvaluationContext, type PreparedCall } from './prepare.js';
import { targetUid } from './targets.js';

/**
 * Adds the targets and evaluations of each other reading of the arguments. It stays one call, so that it is counted,
 * approved and logged once.
 */
export function withOtherReadings(
  snapshot: Snapshot,
  request: DecisionRequest,
  prepared: PreparedCall,
  now: number,
): PreparedCall {
  const { call, context } = prepared;
  const targets = [...(call.targets ?? [])];
  const logged = [...(call.logged?.targets ?? targets)];
  const evaluations = [...prepared.evaluations];
  const repeated: EvaluationContext[] = [];
  const seen = new UidMap<true>();
  for (const { resource } of evaluations) seen.set(resource!, true);

  for (const reading of request.otherReadings!) {
    const mcp = { ...request.mcp, argumentDigest: call.mcp.argumentDigest };
    const other = prepare(snapshot, { ...request, arguments: { ...request.arguments, ...reading }, mcp }, now);
    for (const [at, target] of (other.call.targets ?? []).entries()) {
      if (seen.get(targetUid(target))) continue;
      targets.push(target);
      logged.push(other.call.logged?.targets[at] ?? target);
    }
    const withInput = context.with({ input: other.context.parts.input });
    for (const evaluation of other.evaluations) {
      // The log pairs the first lists of findings with the targets, so the other lists come last.
      const isNewTarget = !seen.get(evaluation.resource!) && evaluation.resource!.type === TYPES.target;
      (isNewTarget ? evaluations : repeated).push({ ...evaluation, context: withInput });
      seen.set(evaluation.resource!, true);
    }
  }
  checkLoggedSize(request, logged);
  const merged = {
    ...call,
    targets: targets.length > 0 ? targets : undefined,
    logged: call.logged && { ...call.logged, targets: logged },
  };
  return { ...prepared, call: merged, evaluations: [...evaluations, ...repeated] };
}
