import { enforcementRank, isEnforced, type Diagnostic, type Policy, type PolicyApply } from '#client';
import { parseAnnotations } from '../policy-files/statement-text.js';

function termsOf(cedar: string): string[] {
  return [...parseAnnotations(cedar).annotations]
    .filter(([name]) => /^(?:obligation|unless_)/.test(name))
    .map(([name, { literal = '' }]) => `@${name}(${literal})`);
}

/**
 * The masks, approvals and limits that a change takes from enforced policies, or alters. The log shows that only for
 * tools that someone has called. `touched` are the stored policies that the change edits or deletes.
 */
export function droppedTerms(touched: Policy[], { policies }: PolicyApply): Diagnostic[] {
  const inputs = new Map(policies.map((input) => [input.id, input]));
  return touched.filter(isEnforced).flatMap((before) => {
    const after = inputs.has(before.id) ? { ...before, ...inputs.get(before.id) } : undefined;
    const kept = after && enforcementRank(after) >= enforcementRank(before) ? termsOf(after.cedar) : [];
    const dropped = termsOf(before.cedar).filter((term) => !kept.includes(term));
    if (dropped.length === 0) return [];
    return { policyId: before.id, message: `this removes or alters, for some or all, ${dropped.join(' ')}` };
  });
}
