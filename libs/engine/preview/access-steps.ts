import { failsClosed } from '../combine.js';
import type { Admission } from '../decision-result.js';
import { CAN_ERR, CAN_FAIL, CAN_HOLD } from '../language/partial-compiler.js';
import { conditionKey, whenKey } from '../partial-evaluation/policy-traits.js';
import { bestCase, CAN_MISS, type PossibleResults } from '../partial-evaluation/possible-results.js';
import type { PolicySet } from '../policies/policy-set.js';
import { mapPair, shareOf, type Pair, type PolicyChange } from './policy-change.js';

export type Step = 'widened' | 'narrowed' | 'approvalAdded' | 'approvalRemoved';

/** The calls that a policy acts on: those that meet its conditions and its scope. `ANY` stands for all calls. */
interface Reach {
  /** Who may approve, for a safeguard that asks for that. */
  by?: string;
  conditions: string;
  scope: string;
  /** Set when it may not govern the principal. Each policy has its own order of principals. */
  share?: { policyId: string; percentage: number };
}

type Reaches = Record<'allowing' | 'refusing' | 'holding', Reach[]>;

const ANY = '';
const EVERY_CALL: Reach = { conditions: ANY, scope: ANY };
const OUTSIDE_PERMITS: Reach = { ...EVERY_CALL, conditions: 'no permit applies' };

const alwaysHolds = ({ results }: PossibleResults): boolean => (results & ~CAN_MISS) === CAN_HOLD;

/**
 * The ways in which the calls to one tool may change. Conditions are compared as text, so one that is rewritten counts
 * as a step each way.
 */
export function stepsBetween(
  { policies }: PolicyChange,
  admission: Admission,
  possible: Pair<PossibleResults[][]>,
): Set<Step> {
  const steps = new Set<Step>();
  for (let at = 0; at < possible[0].length; at++) {
    const lists = mapPair(possible, (side) => side[at]!);
    const [wasOpen, isOpen] = mapPair(lists, (list) => bestCase(admission, [list]).allowed);
    if (wasOpen !== isOpen) steps.add(isOpen ? 'widened' : 'narrowed');
    if (!wasOpen || !isOpen) continue;
    const [before, after] = mapPair(lists, (list, side) => reachesOf(list, policies[side], admission));
    const compare = (part: keyof Reaches, more: Step, fewer: Step): void => {
      if (reachesFurther(after[part], before[part])) steps.add(more);
      if (reachesFurther(before[part], after[part])) steps.add(fewer);
    };
    compare('allowing', 'widened', 'narrowed');
    compare('refusing', 'narrowed', 'widened');
    compare('holding', 'approvalAdded', 'approvalRemoved');
  }
  return steps;
}

/** Any test of an unknown argument could err, which would make a mask or an approval on one look like a refusal. */
export function withoutChanceErrors({ rule, results }: PossibleResults): PossibleResults {
  return { rule, results: results & CAN_FAIL ? results & ~CAN_ERR : results };
}

function reachesOf(list: PossibleResults[], policies: PolicySet, { allowedByDefault }: Admission): Reaches {
  const reaches: Reaches = { allowing: [], refusing: [], holding: [] };
  const permits = list.filter(({ rule }) => rule.effect === 'permit');
  // A permit takes away what is allowed by default, from the calls in its scope.
  const keepsDefault = allowedByDefault && permits.every(({ results }) => results & CAN_MISS);
  if (keepsDefault) reaches.allowing.push(permits.every(alwaysHolds) ? EVERY_CALL : OUTSIDE_PERMITS);
  for (const { rule, results } of list.map(withoutChanceErrors)) {
    const { syntax } = policies.get(rule.id)!;
    const reach: Reach = {
      conditions: alwaysHolds({ rule, results }) ? ANY : whenKey(syntax),
      scope: results & CAN_MISS ? conditionKey(syntax) : ANY,
      share: results & CAN_MISS && shareOf(rule) < 100 ? { policyId: rule.id, percentage: shareOf(rule) } : undefined,
    };
    const { effect, safeguard } = rule;
    const holds = (results & CAN_HOLD) !== 0;
    if (holds && effect === 'permit') reaches.allowing.push(reach);
    if (holds && safeguard?.approval) reaches.holding.push({ ...reach, by: safeguard.approval.by.join() });
    const refuses = effect === 'permit' ? keepsDefault && reach.conditions !== ANY : holds && !safeguard;
    if (refuses || (results & CAN_ERR && failsClosed(rule))) reaches.refusing.push(reach);
  }
  return reaches;
}

/** Whether one of `some` may reach a call that none of `others` is sure to. */
function reachesFurther(some: Reach[], others: Reach[]): boolean {
  const keyOf = ({ by, conditions, scope, share }: Reach): string => `${conditions} ${scope} ${share?.policyId} ${by}`;
  const percentages = new Map(others.map((reach) => [keyOf(reach), reach.share?.percentage ?? 100]));
  const isCoveredBy = (wider: Reach): boolean =>
    (percentages.get(keyOf(wider)) ?? 0) >= (wider.share?.percentage ?? 100);
  return some.some(({ by, ...own }) =>
    [own.conditions, ANY].every((conditions) =>
      [own.scope, ANY].every((scope) =>
        [own.share, undefined].every((share) => !isCoveredBy({ by, conditions, scope, share })),
      ),
    ),
  );
}
