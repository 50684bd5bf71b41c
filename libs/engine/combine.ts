import type { Obligation, Reason, Safeguard, Verdict } from '#contracts';
import type { PolicyFinding, Rule, Admission } from './decision-result.js';

interface DecisionRow extends Pick<Verdict, 'decision' | 'allowed' | 'reason'> {
  /** Of several targets, the one with the lowest rank decides the call. */
  rank: number;
}

const FORBIDDEN: DecisionRow = { rank: 0, decision: 'DENY', allowed: false, reason: 'FORBIDDEN' };
const POLICY_ERROR: DecisionRow = { rank: 1, decision: 'DENY', allowed: false, reason: 'POLICY_ERROR' };
const NO_PERMIT: DecisionRow = { rank: 2, decision: 'DENY', allowed: false, reason: 'NO_PERMIT' };
const NO_POLICY_DENY: DecisionRow = { rank: 3, decision: 'NO_POLICY_DENY', allowed: false, reason: 'NO_POLICY' };
const PERMITTED: DecisionRow = { rank: 4, decision: 'ALLOW', allowed: true, reason: 'PERMITTED' };
const NO_POLICY_ALLOW: DecisionRow = { rank: 5, decision: 'NO_POLICY_ALLOW', allowed: true, reason: 'NO_POLICY' };

export const asRolledOut = (finding: PolicyFinding): boolean => finding.governs;

const hasMessage = ({ message }: { message?: string }): boolean => message !== undefined;

export function byPriority(a: Rule, b: Rule): number {
  return a.priority - b.priority || (a.id < b.id ? -1 : a.id > b.id ? 1 : 0);
}

/** Whether an error in the policy refuses the call. */
export function failsClosed({ effect, obligations }: Rule): boolean {
  return effect === 'forbid' || obligations.some(({ mandatory }) => mandatory);
}

/** The row that would apply if this were the only policy. An UNKNOWN result counts as an error, which fails closed. */
function rowOf({ rule, result }: PolicyFinding): DecisionRow | undefined {
  if (result === 'NOT_HELD') return undefined;
  if (result === 'HELD') return rule.effect === 'permit' ? PERMITTED : rule.safeguard ? undefined : FORBIDDEN;
  return failsClosed(rule) ? POLICY_ERROR : undefined;
}

function rowFor(
  findings: PolicyFinding[],
  admission: Admission,
  governs: (finding: PolicyFinding) => boolean,
): DecisionRow {
  let first: DecisionRow | undefined;
  let permitApplies = false;
  let forbidApplies = false;
  for (const finding of findings) {
    if (!governs(finding)) continue;
    const row = rowOf(finding);
    if (row && (!first || row.rank < first.rank)) first = row;
    if (finding.rule.effect === 'permit') permitApplies = true;
    else forbidApplies = true;
  }
  if (first) return first;
  if (permitApplies) return NO_PERMIT;
  if (admission.allowedByDefault) return NO_POLICY_ALLOW;
  return forbidApplies ? NO_PERMIT : NO_POLICY_DENY;
}

/** The decision table. `findings` has a list for each resource, and the call is allowed only if all are. */
export function combine(
  admission: Admission,
  findings: PolicyFinding[][],
  governs: (finding: PolicyFinding) => boolean,
): Verdict {
  if (admission.refusal) {
    return { decision: 'DENY', allowed: false, reason: admission.refusal, policyIds: [], obligations: [] };
  }
  let row = rowFor(findings[0] ?? [], admission, governs);
  for (let at = 1; at < findings.length; at++) {
    const next = rowFor(findings[at]!, admission, governs);
    if (next.rank < row.rank) row = next;
  }

  let rules: Rule[] = [];
  let safeguards: Rule[] | undefined;
  for (const list of findings) {
    for (const finding of list) {
      if (rowOf(finding) === row && governs(finding)) rules.push(finding.rule);
      else if (isHeldSafeguard(finding) && governs(finding)) (safeguards ??= []).push(finding.rule);
    }
  }
  if (findings.length > 1) [rules, safeguards] = [distinct(rules), safeguards && distinct(safeguards)];
  const obligations: Obligation[] = [];
  if (row === PERMITTED)
    for (const rule of rules) for (const obligation of rule.obligations) obligations.push(obligation);
  const policyIds = rules.map(({ id }) => id);
  let verdict: Verdict = { decision: row.decision, allowed: row.allowed, reason: row.reason, policyIds, obligations };
  const explained = row.allowed ? undefined : rules.find(hasMessage);
  if (explained) verdict.message = explained.message;
  if (safeguards && row.allowed) verdict = withSafeguards(verdict, safeguards, admission);
  return admission.refusesObligations ? withoutMandatory(verdict) : verdict;
}

export function isHeldSafeguard({ rule, result }: PolicyFinding): boolean {
  return rule.safeguard !== undefined && result === 'HELD';
}

function distinct(rules: Rule[]): Rule[] {
  return [...new Map(rules.map((rule) => [rule.id, rule])).values()].sort(byPriority);
}

/** Adds the conditions of the safeguards that hold to a verdict that allows the call. */
function withSafeguards(verdict: Verdict, rules: Rule[], { amounts, alreadyCounted }: Admission): Verdict {
  const needs = rules.map(({ safeguard }) => (alreadyCounted ? memoryOf(safeguard!) : safeguard!)).filter(needsState);
  const unreadable = needs.filter(({ limit }) => limit?.sum !== undefined && amounts?.[limit.sum] === null);
  if (unreadable.length > 0) {
    const message = `the argument \`${unreadable[0]!.limit!.sum}\` must be given once, as a number that is not negative`;
    return { ...refusalBy(unreadable, 'POLICY_ERROR'), message };
  }
  for (const rule of rules) for (const obligation of rule.obligations) verdict.obligations.push(obligation);
  if (needs.length > 0) verdict.needs = needs;
  return verdict;
}

/** Safeguards are compared by identity, so each has one copy. */
const memories = new WeakMap<Safeguard, Safeguard>();

/** The safeguard without its limit and its approval. */
function memoryOf(safeguard: Safeguard): Safeguard {
  if (!memories.has(safeguard)) memories.set(safeguard, { ...safeguard, limit: undefined, approval: undefined });
  return memories.get(safeguard)!;
}

export function needsState({ limit, approval, memory }: Safeguard): boolean {
  return limit !== undefined || approval !== undefined || memory !== undefined;
}

export function refusalBy(safeguards: Safeguard[], reason: Reason): Verdict {
  const policyIds = safeguards.map(({ policyId }) => policyId);
  const message = safeguards.find(hasMessage)?.message;
  return { decision: 'DENY', allowed: false, reason, policyIds, obligations: [], message };
}

/** The verdict for a caller that can't apply obligations. */
export function withoutMandatory(verdict: Verdict): Verdict {
  const unmet = verdict.obligations.filter(({ mandatory }) => mandatory);
  if (unmet.length === 0) return verdict;
  const policyIds = [...new Set(unmet.map(({ policyId }) => policyId))];
  return { decision: 'DENY', allowed: false, reason: 'OBLIGATION_UNSUPPORTED', policyIds, obligations: [] };
}
