import { AUTHZEN_SYSTEM, type DecisionRequest, type ShadowOutcome, type Verdict } from '#contracts';
import { withOtherReadings } from './calls/other-readings.js';
import { prepare, type PreparedCall, type EvaluationContext } from './calls/prepare.js';
import { asRolledOut, combine, isHeldSafeguard, refusalBy } from './combine.js';
import { needsArguments } from './partial-evaluation/needs-arguments.js';
import type { Admission, PolicyFinding, DecisionResult } from './decision-result.js';
import type { PolicySet } from './policies/policy-set.js';
import { governs } from './policies/rollout.js';
import { amountsOf } from './safeguards/amounts.js';
import { selectionOf } from './safeguards/kept-arguments.js';
import type { Snapshot } from './snapshot.js';

const asIfFullyEnforced = (): boolean => true;

function findingsIn(evaluation: EvaluationContext, policies: PolicySet): PolicyFinding[] {
  const findings: PolicyFinding[] = [];
  for (const policy of policies.candidates(evaluation)) {
    if (!policy.inScope(evaluation)) continue;
    const { rule } = policy;
    findings.push({ rule, governs: governs(rule, evaluation.principal), result: policy.evaluate(evaluation) });
  }
  return findings;
}

function heldSafeguards(findings: PolicyFinding[][]): PolicyFinding[] | undefined {
  let held: PolicyFinding[] | undefined;
  for (const list of findings) for (const finding of list) if (isHeldSafeguard(finding)) (held ??= []).push(finding);
  return held;
}

/** A limit in shadow counts nothing, so it never shows here. An approval does, since nobody has given it. */
function shadowOutcome(call: Admission, findings: PolicyFinding[][], real: Verdict): ShadowOutcome {
  const verdict = combine(call, findings, asIfFullyEnforced);
  const unasked = verdict.needs?.filter((safeguard) => safeguard.approval && !real.needs?.includes(safeguard));
  const { decision, reason, policyIds } = unasked?.length ? refusalBy(unasked, 'APPROVAL_REQUIRED') : verdict;
  return { decision, reason, policyIds };
}

/** Each policy is evaluated once, for both the real result and the shadow one. */
export function decidePrepared(policies: PolicySet, { call, context, evaluations }: PreparedCall): DecisionResult {
  const findings = evaluations.map((evaluation) => findingsIn(evaluation, policies));
  call.found = context.found;
  const held = heldSafeguards(findings);
  call.amounts = held && amountsOf(held, context.parts);
  call.argumentsToLog = held && selectionOf(held, context.parts.action.schema);
  const verdict = combine(call, findings, asRolledOut);
  const { decision, allowed, reason, policyIds, obligations, message, needs } = verdict;
  const shadow = findings.every((list) => list.every(asRolledOut)) ? undefined : shadowOutcome(call, findings, verdict);
  const { readsRemembered } = context;
  return { decision, allowed, reason, policyIds, obligations, message, needs, shadow, call, findings, readsRemembered };
}

/**
 * Decides a request whose shape has been checked, at the instant `now`. Throws a PdpError for a bad one.
 *
 * A result with `needs` allows the call only if `SafeguardState.check` agrees. Without `remembered`, a policy that reads
 * it has the result UNKNOWN, which fails closed.
 */
export function decide(
  snapshot: Snapshot,
  request: DecisionRequest,
  now: number,
  remembered?: string[],
): DecisionResult {
  let prepared = prepare(snapshot, request, now, remembered);
  if (request.otherReadings?.length) prepared = withOtherReadings(snapshot, request, prepared, now);
  const result = decidePrepared(snapshot.policies, prepared);
  // AuthZEN's MCP mapping leaves the arguments out, so their absence doesn't mean that there are none.
  const lacksArguments = request.invokingSystem === AUTHZEN_SYSTEM && !request.resource && !request.arguments;
  if (!lacksArguments || !result.allowed || !needsArguments(snapshot, request, prepared, result)) return result;
  return decidePrepared(snapshot.policies, { ...prepared, call: { ...prepared.call, refusal: 'ARGUMENTS_REQUIRED' } });
}
