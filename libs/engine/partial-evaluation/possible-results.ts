import { mapValues, type PolicyResult, type Verdict } from '#contracts';
import type { EvaluationContext } from '../calls/prepare.js';
import { asRolledOut, combine } from '../combine.js';
import { TruncatedTarget } from '../directory/target-node.js';
import { CAN_ERR, CAN_FAIL, CAN_HOLD } from '../language/partial-compiler.js';
import { WITHHELD, type Uid } from '../language/values.js';
import type { PolicyFinding, Rule, Admission } from '../decision-result.js';
import type { PolicySet } from '../policies/policy-set.js';
import type { ScopeConstraint } from '../policies/policy.js';
import { governs } from '../policies/rollout.js';

export const CAN_MISS = 8;

/** What a governing policy could do to a call of which part is withheld. */
export interface PossibleResults {
  rule: Rule;
  /** The bits of its possible results, with CAN_MISS if its scope might not match. */
  results: number;
}

/** Whether the entity is in scope. Undefined when that depends on withheld data. */
export function admits(
  constraint: ScopeConstraint,
  uid: Uid | undefined,
  type: string,
  evaluation: EvaluationContext,
): boolean | undefined {
  if (!constraint.admitsType(type)) return false;
  if (!constraint.entities) return true;
  if (!uid || uid instanceof TruncatedTarget)
    return constraint.inherits || constraint.entities[0]!.type === type ? undefined : false;
  try {
    return constraint.admits(uid, evaluation.entities);
  } catch (failure) {
    if (failure === WITHHELD) return undefined;
    throw failure;
  }
}

/** `resourceType` is known even where the resource is not. */
export function possibleResultsIn(
  evaluation: EvaluationContext,
  resourceType: string,
  policies: PolicySet,
): PossibleResults[] {
  const possible: PossibleResults[] = [];
  for (const policy of policies.candidates(evaluation)) {
    if (!governs(policy.rule, evaluation.principal) || !policy.action.admits(evaluation.action, evaluation.entities))
      continue;
    const principal = admits(policy.principal, evaluation.principal, evaluation.principal.type, evaluation);
    const resource = admits(policy.resource, evaluation.resource, resourceType, evaluation);
    if (principal === false || resource === false) continue;
    const results = policy.evaluatePartially(evaluation) | (principal && resource ? 0 : CAN_MISS);
    possible.push({ rule: policy.rule, results });
  }
  return possible;
}

export const RESULTS = new Map<number, PolicyResult>([
  [CAN_HOLD, 'HELD'],
  [CAN_FAIL, 'NOT_HELD'],
  [CAN_ERR, 'ERROR'],
]);

/** For each set of possible results, the one that comes first in `order`: undefined when that is to miss. */
function choices(order: number[]): (PolicyResult | undefined)[] {
  return Array.from({ length: 2 * CAN_MISS }, (_, results) => RESULTS.get(order.find((bit) => results & bit) ?? 0));
}

type Preference = Record<Rule['effect'] | 'safeguard', (PolicyResult | undefined)[]>;

/** From the result that does most to allow a call to the one that does most to refuse it. */
const ORDERS = {
  permit: [CAN_HOLD, CAN_MISS, CAN_FAIL, CAN_ERR],
  forbid: [CAN_MISS, CAN_FAIL, CAN_ERR, CAN_HOLD],
  safeguard: [CAN_MISS, CAN_FAIL, CAN_HOLD, CAN_ERR],
};
const FOR_THE_CALL = mapValues(ORDERS, choices) as Preference;
const AGAINST_THE_CALL = mapValues(ORDERS, (order) => choices(order.toReversed())) as Preference;

function verdictIf(preference: Preference, admission: Admission, possible: PossibleResults[][]): Verdict {
  const { permit, forbid, safeguard } = preference;
  const findings = possible.map((list) => {
    const chosen: PolicyFinding[] = [];
    for (const { rule, results } of list) {
      const result = (rule.effect === 'permit' ? permit : rule.safeguard ? safeguard : forbid)[results];
      if (result) chosen.push({ rule, governs: true, result });
    }
    return chosen;
  });
  return combine(admission, findings, asRolledOut);
}

/** Whether the policy has one possible result. */
export function isCertain({ results }: PossibleResults): boolean {
  return (results & (results - 1)) === 0;
}

/** If this refuses the call, so does every value of the withheld data. */
export function bestCase(admission: Admission, possible: PossibleResults[][]): Verdict {
  return verdictIf(FOR_THE_CALL, admission, possible);
}

/** If this allows the call, so does every value of the withheld data. */
export function worstCase(admission: Admission, possible: PossibleResults[][]): Verdict {
  return verdictIf(AGAINST_THE_CALL, admission, possible);
}
