import type { Obligation } from '#contracts';
import type { PolicyJson } from '../language/syntax.js';
import { parseObligations } from '../policies/obligations.js';
import { parseSafeguard } from '../safeguards/annotations.js';
import type { Conditions } from '../safeguards/conditions.js';

/** Those of a permit's `@obligationN`, or of a forbid's `@unless_…`. */
export function obligationsIn({ effect, annotations }: PolicyJson): Obligation[] {
  if (!annotations) return [];
  return (effect === 'permit' ? parseObligations : parseSafeguard)('', annotations).obligations;
}

/** A safeguard's limit, approval and memory. None if its annotations have errors, which are reported on their own. */
export function conditionsIn({ effect, annotations }: PolicyJson): Conditions {
  if (effect === 'permit' || !annotations) return {};
  const { conditions = {}, errors } = parseSafeguard('', annotations);
  return errors.length === 0 ? conditions : {};
}

/** The names that these policies remember. */
export function rememberedIn(policies: PolicyJson[]): string[] {
  return policies.flatMap((syntax) => conditionsIn(syntax).memory?.name ?? []);
}
