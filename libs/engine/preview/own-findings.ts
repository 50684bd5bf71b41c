import type { PolicyFinding } from '../decision-result.js';
import { CAN_MISS, RESULTS } from '../partial-evaluation/possible-results.js';
import type { ReplayedCall } from '../partial-evaluation/redecide.js';
import type { PolicySet } from '../policies/policy-set.js';
import { bitsIn, MAX_COMBINATIONS } from './possible-verdicts.js';

/** A policy's finding for each of a call's resources. It has none where its scope doesn't match. */
export type OwnFindings = (PolicyFinding | undefined)[];

/**
 * Every way in which the one policy of a set could have turned out for a call that was logged with `lists` lists of
 * findings. Undefined when there are too many to try.
 */
export function possibleFindings(call: ReplayedCall, only: PolicySet, lists: number): OwnFindings[] | undefined {
  const { remembered = [], lacksArguments } = call.logged;
  const own = call.possibleResults(only, remembered);
  const open = lacksArguments ? call.withAnyArguments(only) : [];
  const rule = [...own, ...open].flat()[0]?.rule;
  if (!rule) return [];
  const union = (some: typeof own): number => some.reduce((bits, list) => bits | (list[0]?.results ?? CAN_MISS), 0);
  let combinations: OwnFindings[] = [[]];
  for (let at = 0; at < lists; at++) {
    // The last lists are for other readings of the arguments, and the log doesn't say of which resource.
    const bits = bitsIn(union(at < own.length ? [own[at]!] : own) | union(open));
    const findings = bits.map((bit) =>
      bit === CAN_MISS ? undefined : { rule, governs: false, result: RESULTS.get(bit)! },
    );
    if (combinations.length * findings.length > MAX_COMBINATIONS) return undefined;
    if (findings.length === 1) for (const list of combinations) list.push(findings[0]);
    else combinations = combinations.flatMap((list) => findings.map((finding) => [...list, finding]));
  }
  return combinations;
}
