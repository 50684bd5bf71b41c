import type { Verdict } from '#contracts';
import { asRolledOut, combine, needsState } from '../combine.js';
import type { PolicyFinding } from '../decision-result.js';
import { CAN_ERR, CAN_FAIL, CAN_HOLD } from '../language/partial-compiler.js';
import { conditionKey, readsRemembered } from '../partial-evaluation/policy-traits.js';
import { CAN_MISS, isCertain, RESULTS, type PossibleResults } from '../partial-evaluation/possible-results.js';
import { sameItems, type ReplayedCall } from '../partial-evaluation/redecide.js';
import { mapPair, type Pair, type PolicyChange } from './policy-change.js';

/** Up to this many ways for the unknown results to turn out are tried one by one. */
export const MAX_COMBINATIONS = 81;

const REFUSED: Verdict = { decision: 'DENY', allowed: false, reason: 'FORBIDDEN', policyIds: [], obligations: [] };
const ALLOWED: Verdict = { decision: 'ALLOW', allowed: true, reason: 'PERMITTED', policyIds: [], obligations: [] };

/** `context.remembered` on each side. Undefined when it isn't known. */
export type Names = Pair<string[] | undefined>;

/** One unknown result, which all policies with the same conditions share, on both sides. */
interface Unknown {
  bits: number[];
  standsFor: PossibleResults[];
}

/** Whether the changed policies can make the call's two verdicts differ, while the names are the same on both sides. */
export function isTouched(change: PolicyChange, call: ReplayedCall, names: Names): boolean {
  return change.touches(call, (policies, side) => {
    const possible = call.possibleResults(policies, names[side]);
    return call.logged.lacksArguments ? [...possible, ...call.withAnyArguments(policies)] : possible;
  });
}

/**
 * Every pair of verdicts that the call could have, whatever the data that was not logged, before limits and approvals
 * are checked. It may give a pair that cannot happen.
 */
export function possibleVerdicts(change: PolicyChange, call: ReplayedCall, names: Names): Pair<Verdict>[] {
  const possible = mapPair(change.policies, (policies, side) => call.possibleResults(policies, names[side]));
  const haveSameNames = !change.tracksNames || (names[0] !== undefined && sameItems(...names));
  const areAlike = (): boolean => haveSameNames && !isTouched(change, call, names);
  const unknowns = unknownsIn(change, possible, haveSameNames);
  const combinations = unknowns.reduce((product, { bits }) => product * bits.length, 1);
  const pairs =
    combinations <= MAX_COMBINATIONS
      ? everyCombination(call, possible, unknowns, combinations)
      : paired(
          mapPair(possible, (lists) => roughVerdicts(call, lists)),
          areAlike(),
        );
  if (!call.logged.lacksArguments) return pairs;

  const alike = areAlike();
  const isSure = call.logged.lacksArguments === 'yes' && !call.lacksRequestData;
  return pairs.flatMap((pair) => {
    const options = mapPair(pair, (verdict, side): Verdict[] => {
      if (!verdict.allowed || !call.needsArguments(change.policies[side], verdict, names[side])) return [verdict];
      const refusal: Verdict = { ...REFUSED, reason: 'ARGUMENTS_REQUIRED' };
      return isSure ? [refusal] : [verdict, refusal];
    });
    return paired(options, alike);
  });
}

export function bitsIn(results: number): number[] {
  return [CAN_MISS, CAN_FAIL, CAN_HOLD, CAN_ERR].filter((bit) => results & bit);
}

function unknownsIn(change: PolicyChange, possible: Pair<PossibleResults[][]>, haveSameNames: boolean): Unknown[] {
  let unknowns: Map<string, Unknown> | undefined;
  for (const side of [0, 1] as const) {
    for (const [resource, list] of possible[side].entries()) {
      for (const each of list) {
        if (isCertain(each)) continue;
        const { syntax } = change.policies[side].get(each.rule.id)!;
        const owner = haveSameNames || !readsRemembered(syntax) ? 'both' : side;
        const key = `${resource} ${each.results} ${owner} ${conditionKey(syntax)}`;
        const bits = bitsIn(each.results);
        if (!(unknowns ??= new Map()).get(key)?.standsFor.push(each)) unknowns.set(key, { bits, standsFor: [each] });
      }
    }
  }
  return unknowns ? [...unknowns.values()] : [];
}

/** Sets the unknown results, in place, to each combination in turn. */
function everyCombination(
  call: ReplayedCall,
  possible: Pair<PossibleResults[][]>,
  unknowns: Unknown[],
  combinations: number,
): Pair<Verdict>[] {
  const pairs: Pair<Verdict>[] = [];
  for (let combination = 0; combination < combinations; combination++) {
    let rest = combination;
    for (const { bits, standsFor } of unknowns) {
      for (const each of standsFor) each.results = bits[rest % bits.length]!;
      rest = Math.floor(rest / bits.length);
    }
    pairs.push(mapPair(possible, (lists) => call.forCaller(combine(call, lists.map(findingsOf), asRolledOut))));
  }
  return pairs;
}

function findingsOf(list: PossibleResults[]): PolicyFinding[] {
  const findings: PolicyFinding[] = [];
  for (const { rule, results } of list) {
    if (results !== CAN_MISS) findings.push({ rule, governs: true, result: RESULTS.get(results)! });
  }
  return findings;
}

/** With too many unknown results to try, an uncertain call may be refused, or be allowed and need any one safeguard. */
function roughVerdicts(call: ReplayedCall, possible: PossibleResults[][]): Verdict[] {
  const certain = call.certainVerdict(possible);
  if (certain) return [certain];
  const safeguards = possible.flat().flatMap(({ rule, results }) => (results & CAN_HOLD && rule.safeguard) || []);
  const needs = [...new Set(safeguards.filter(needsState))].toSorted((a, b) => (a.policyId < b.policyId ? -1 : 1));
  return [REFUSED, ALLOWED, ...needs.map((safeguard) => ({ ...ALLOWED, needs: [safeguard] }))];
}

/** Each with its counterpart when the sides are known to be alike, and otherwise each with each. */
function paired([before, after]: Pair<Verdict[]>, areAlike: boolean): Pair<Verdict>[] {
  if (areAlike) return before.map((verdict) => [verdict, verdict]);
  return before.flatMap((was) => after.map((is): Pair<Verdict> => [was, is]));
}
