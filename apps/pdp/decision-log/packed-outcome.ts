import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Obligation, PolicyResult, ShadowOutcome } from '#contracts';
import type { StoredFinding, StoredOutcome } from './format.js';

/*
 * An outcome names every policy in scope, so written whole it would grow by 70 bytes with each. The spool holds it in
 * parts that many outcomes share: one for each rule, and a head for the rest. What is left is the parts' numbers, and
 * half a character for each result.
 *
 * This is stored data: every later release has to unpack it in the same way, so it relies on nothing in the engine.
 */

/** A finding without what differs from call to call. */
export type RulePart = unknown[];

/** Stands for the ids of the policies with this effect and result. */
interface IdsOf {
  effect: StoredFinding[2];
  result: PolicyResult;
}

/** An outcome without its findings, and without the lists that follow from them. */
export interface HeadPart extends Omit<StoredOutcome, 'findings' | 'policyIds' | 'obligations' | 'shadow'> {
  policyIds: string[] | IdsOf;
  /** Null stands for those of the governing policies that held. */
  obligations: Obligation[] | null;
  shadow?: Omit<ShadowOutcome, 'policyIds'> & { policyIds: string[] | IdsOf };
}

const [ID, EFFECT, PRIORITY, GOVERNS, RESULT, OBLIGATIONS, SAFEGUARD] = [0, 2, 3, 6, 7, 8, 9] as const;

const RESULTS: PolicyResult[] = ['NOT_HELD', 'HELD', 'ERROR'];
const STATES = 2 * RESULTS.length;
const SAME_AS_BEFORE = '=';
const COMPRESSED_FROM = 2048;

export function rulePartOf(finding: StoredFinding): RulePart {
  return finding.toSpliced(GOVERNS, 2);
}

export function headPartOf({ findings, ...outcome }: StoredOutcome): HeadPart {
  const { policyIds, obligations, shadow } = outcome;
  const all = findings.flat();
  const governing = all.filter((finding) => finding[GOVERNS]);
  const followsFromFindings = JSON.stringify(obligations) === JSON.stringify(heldObligations(governing));
  return {
    ...outcome,
    policyIds: packIds(policyIds, governing),
    obligations: followsFromFindings ? null : obligations,
    shadow: shadow && { ...shadow, policyIds: packIds(shadow.policyIds, all) },
  };
}

/** `12 0-2,7:3z`: the head's number, then for each resource its rules' numbers and their results. */
export function packOutcome(head: number, rules: number[][], { findings }: StoredOutcome): string {
  const lists = findings.map((list, index) => `${packNumbers(rules[index]!)}:${packResults(list)}`);
  return [head, ...lists.map((list, index) => (list === lists[index - 1] ? SAME_AS_BEFORE : list))].join(' ');
}

export function unpackOutcome(text: string, partOf: (number: number) => unknown): StoredOutcome {
  const [head, ...lists] = text.split(' ');
  const findings: StoredFinding[][] = [];
  for (const list of lists) findings.push(list === SAME_AS_BEFORE ? findings.at(-1)! : unpackFindings(list, partOf));
  const { policyIds, obligations, shadow, ...rest } = partOf(Number(head)) as HeadPart;
  const all = findings.flat();
  const governing = all.filter((finding) => finding[GOVERNS]);
  return {
    ...rest,
    policyIds: unpackIds(policyIds, governing),
    obligations: obligations ?? heldObligations(governing),
    shadow: shadow && { ...shadow, policyIds: unpackIds(shadow.policyIds, all) },
    findings,
  };
}

/** A JSON object of the parts by number. A long one is deflated, and written in base64. */
export function packParts(parts: { number: number; json: string }[]): string {
  const json = `{${parts.map((part) => `"${part.number}":${part.json}`).join(',')}}`;
  return json.length < COMPRESSED_FROM ? json : deflateRawSync(json).toString('base64');
}

export function unpackParts(text: string): [number, unknown][] {
  const json = text.startsWith('{') ? text : inflateRawSync(Buffer.from(text, 'base64')).toString();
  return Object.entries(JSON.parse(json) as object).map(([number, part]) => [Number(number), part]);
}

/** One finding for each policy, in the order of an answer. */
function withResult(findings: StoredFinding[], { effect, result }: IdsOf): StoredFinding[] {
  const matching = findings.filter((finding) => finding[EFFECT] === effect && finding[RESULT] === result);
  return [...new Map(matching.map((finding) => [finding[ID], finding])).values()].sort(
    (a, b) => a[PRIORITY] - b[PRIORITY] || (a[ID] < b[ID] ? -1 : 1),
  );
}

function packIds(ids: string[], findings: StoredFinding[]): string[] | IdsOf {
  const first = findings.find((finding) => finding[ID] === ids[0] && finding[RESULT] !== 'NOT_HELD');
  if (!first) return ids;
  const packed = { effect: first[EFFECT], result: first[RESULT] };
  const unpacked = unpackIds(packed, findings);
  return unpacked.length === ids.length && unpacked.every((id, index) => id === ids[index]) ? packed : ids;
}

function unpackIds(ids: string[] | IdsOf, findings: StoredFinding[]): string[] {
  if (Array.isArray(ids)) return ids;
  const named = withResult(findings, ids).filter((finding) => !finding[SAFEGUARD] || ids.result === 'ERROR');
  return named.map((finding) => finding[ID]);
}

function heldObligations(findings: StoredFinding[]): Obligation[] {
  const obliging = findings.filter((finding) => finding[OBLIGATIONS].length > 0);
  return (['permit', 'forbid'] as const)
    .flatMap((effect) => withResult(obliging, { effect, result: 'HELD' }))
    .flatMap((finding) => finding[OBLIGATIONS]);
}

/** Rules are numbered as they are first met, so most lists are a few ranges. */
function packNumbers(numbers: number[]): string {
  const ranges: string[] = [];
  for (let start = 0, end = 0; start < numbers.length; start = ++end) {
    while (numbers[end + 1] === numbers[end]! + 1) end++;
    ranges.push(start === end ? `${numbers[start]}` : `${numbers[start]}-${numbers[end]}`);
  }
  return ranges.join(',');
}

/** A digit of base 36 for every two findings. The last digit stands for all that follow it. */
function packResults(findings: StoredFinding[]): string {
  const stateOf = (finding: StoredFinding): number => 2 * RESULTS.indexOf(finding[RESULT]) + Number(finding[GOVERNS]);
  const digits: string[] = [];
  for (let at = 0; at < findings.length; at += 2) {
    digits.push((stateOf(findings[at]!) * STATES + stateOf(findings[at + 1] ?? findings[at]!)).toString(36));
  }
  while (digits.length > 1 && digits.at(-1) === digits.at(-2)) digits.pop();
  return digits.join('');
}

function unpackFindings(text: string, partOf: (number: number) => unknown): StoredFinding[] {
  const [ranges, digits = ''] = text.split(':');
  const findings: StoredFinding[] = [];
  for (const range of ranges ? ranges.split(',') : []) {
    const [first = NaN, last = first] = range.split('-').map(Number);
    for (let number = first; number <= last; number++) {
      const pair = parseInt(digits[findings.length >> 1] ?? digits.at(-1)!, 36);
      const state = findings.length % 2 === 0 ? Math.floor(pair / STATES) : pair % STATES;
      const rule = partOf(number) as RulePart;
      findings.push(rule.toSpliced(GOVERNS, 0, state % 2 === 1, RESULTS[state >> 1]) as StoredFinding);
    }
  }
  return findings;
}
