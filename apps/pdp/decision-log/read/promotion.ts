import type { ImpactCounts } from '#contracts';
import { combine, type PolicyFinding } from '#engine';
import type { StoredOutcome } from '../format.js';

/**
 * What one policy does to calls with this outcome once it is FULL and the gate enforces, the others as they were.
 * `own` is the policy's part of `findings`. Impact counts by this, and the filter `refusedBy` lists by it.
 */
export function changeOnPromotion(
  outcome: StoredOutcome,
  findings: PolicyFinding[][],
  own: PolicyFinding[],
): keyof ImpactCounts | undefined {
  // The kill switch acts in every gate mode, and before any policy.
  if (outcome.refusal) return undefined;
  const { id, effect } = own[0]!.rule;
  const forbids = effect === 'forbid' && own.some(({ result }) => result !== 'NOT_HELD');
  const enforced = outcome.gateMode === 'ENFORCE';
  const wentThrough = outcome.allowed || !enforced;
  if (effect === 'forbid') return forbids && wentThrough ? 'wouldRefuse' : undefined;

  const after = combine(outcome, findings, ({ rule, governs }) => governs || rule.id === id);
  if (!after.allowed) {
    if (!wentThrough) return undefined;
    const without = combine(outcome, findings, ({ rule, governs }) => governs && rule.id !== id);
    return without.allowed || after.policyIds.includes(id) ? 'wouldRefuse' : undefined;
  }
  if (!outcome.allowed) return 'wouldAllow';
  const isOwn = ({ policyId }: { policyId: string }): boolean => policyId === id;
  const alreadyApplied = enforced && outcome.obligations.some(isOwn);
  return after.obligations.some(isOwn) && !alreadyApplied ? 'wouldTrim' : undefined;
}
