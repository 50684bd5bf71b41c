import { argumentDigest } from '#json';
import { readsOf, type Reads } from '../analysis/reads.js';
import type { PolicyJson } from '../language/syntax.js';
import { parseObligations } from '../policies/obligations.js';

function memoized<Value>(work: (syntax: PolicyJson) => Value): (syntax: PolicyJson) => Value {
  const known = new WeakMap<PolicyJson, Value>();
  return (syntax) => {
    if (!known.has(syntax)) known.set(syntax, work(syntax));
    return known.get(syntax)!;
  };
}

/** Policies with the same key have the same result for every call, whatever their ids, comments and annotations. */
export const conditionKey = memoized(({ effect, principal, action, resource, conditions, annotations }) => {
  // A missing target is read in one way by the policies that refuse when they err, and in another by the rest.
  const failsClosed =
    effect === 'forbid' || parseObligations('', annotations).obligations.some((each) => each.mandatory);
  return argumentDigest({ text: JSON.stringify([failsClosed, principal, action, resource, conditions]) });
});

/** The same for the conditions alone, whatever the scope. */
export const whenKey = memoized(({ conditions }) => argumentDigest({ text: JSON.stringify(conditions) }));

const isRemembered = ({ path: [variable, field] }: Reads['paths'][number]): boolean =>
  variable === 'context' && (field ?? 'remembered') === 'remembered';

/** Whether the policy's result can depend on `context.remembered`. */
export const readsRemembered = memoized((syntax) => readsOf(syntax).paths.some(isRemembered));
