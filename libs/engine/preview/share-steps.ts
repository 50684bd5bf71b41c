import type { EntityRef } from '#contracts';
import { EntityView } from '../directory/entity-view.js';
import type { CompiledPolicy } from '../policies/policy.js';
import { governs } from '../policies/rollout.js';
import { mapPair, type Pair, type PolicyChange } from './policy-change.js';

/** A policy whose roll-out moves to or from a percentage. A side on which it isn't enforced has none. */
export interface ShareStep {
  policyId: string;
  policies: Pair<CompiledPolicy | undefined>;
}

export function shareStepsOf({ differing }: PolicyChange): ShareStep[] {
  const byId = mapPair(differing, (set) => new Map([...set.active()].map((policy) => [policy.rule.id, policy])));
  return [...new Set([...byId[0].keys(), ...byId[1].keys()])].toSorted().flatMap((policyId) => {
    const policies = mapPair(byId, (side) => side.get(policyId));
    const [before, after] = mapPair(policies, (policy) =>
      policy?.rule.enforcementMode === 'PARTIAL' ? policy.rule.percentage : undefined,
    );
    return before === after ? [] : { policyId, policies };
  });
}

/** For each step, whether the policy governs the principal on each side. Undefined if it is in scope on neither. */
export function sharesOf(
  { snapshot }: PolicyChange,
  steps: ShareStep[],
  principal: EntityRef,
): (Pair<boolean> | undefined)[] {
  const view = new EntityView(snapshot.directory, snapshot.vocabulary, 0);
  const uid = view.resolve(principal);
  return steps.map(({ policies }) => {
    const inScope = mapPair(policies, (policy) => policy?.principal.admits(uid, view) ?? false);
    if (!inScope.includes(true)) return undefined;
    return mapPair(policies, (policy, side) => inScope[side] && governs(policy!.rule, principal));
  });
}
