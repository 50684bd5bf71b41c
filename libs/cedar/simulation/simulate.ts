import type { DecisionRequest, EntityRef, Json, PolicyTrace, SimulationAnswer } from '#contracts';
import { explain, type DecisionResult, type ExplainedFinding, type Snapshot } from '#engine';
import type { Cedar } from '../cedar.js';
import { printExpression } from '../print.js';
import { crossCheck, plainName } from './cross-check.js';

const MAX_OPERAND_LENGTH = 2000;

/** A trace repeats an operand for each policy and target, so a large one is cut short. */
function abridged(value: Json): Json {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return text.length > MAX_OPERAND_LENGTH ? `${text.slice(0, MAX_OPERAND_LENGTH)}…` : value;
}

function traceOf({ rule, governs, result, decidedBy, error }: ExplainedFinding, resource: EntityRef): PolicyTrace {
  const { id, version, effect, enforcementMode } = rule;
  const trace: PolicyTrace = { id, version, effect, enforcementMode, governs, result, resource };
  if (!decidedBy) return trace;
  const values = new Map(decidedBy.operands.map(({ expr, value }) => [printExpression(expr), value]));
  const operands = Array.from(values, ([source, value]) => ({ source, value: abridged(value) }));
  return { ...trace, condition: { source: printExpression(decidedBy.expr), value: decidedBy.value, operands }, error };
}

/**
 * Decides a request at the instant `at`, with a trace, and has cedar-wasm confirm each policy's result. Without `check`,
 * limits and approvals are only listed in `needs`.
 */
export async function simulate(
  cedar: Cedar,
  snapshot: Snapshot,
  request: DecisionRequest,
  at: number,
  remembered: string[] = [],
  check = (result: DecisionResult): DecisionResult => result,
): Promise<Omit<SimulationAnswer, 'decisionId'>> {
  // The snapshot may change at any await, so all of it is read before the first.
  const { revision, vocabulary } = snapshot;
  const { outcome, context, evaluations } = explain(snapshot, request, at, remembered, plainName);
  const { decision, allowed, reason, policyIds, obligations, message, needs, retryAfterSeconds, shadow, call } =
    check(outcome);

  // A type that the schema lacks need not even be a name that Cedar can parse.
  if ([call.principal, call.resource].every(({ type }) => vocabulary.entityTypes.has(type))) {
    for (const evaluation of evaluations) await crossCheck(cedar, evaluation);
  }
  const policies = evaluations.flatMap(({ findings, resource }) =>
    findings.map((finding) => traceOf(finding, resource)),
  );
  const trace = {
    at: new Date(at).toISOString(),
    resource: evaluations[0]!.resource,
    targets: call.targets,
    context,
    policies,
  };
  return {
    decision,
    allowed,
    reason,
    policyIds,
    obligations,
    message,
    needs,
    retryAfterSeconds,
    shadow,
    revision,
    trace,
  };
}
