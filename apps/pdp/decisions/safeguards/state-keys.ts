import { hash } from 'node:crypto';
import type { EntityRef, Safeguard } from '#contracts';
import { counterKey, memoryKey, subjectOf, type DecisionResult, type PolicyFinding } from '#engine';

/** One piece of stored state that a call depends on. */
export interface StateKey {
  kind: 'counter' | 'names' | 'approvals';
  /** Its key in `SafeguardState`. Approvals have their principal's `memoryKey`. */
  key: string;
  /** Whose it is. Undefined for a counter that all callers share. */
  subject: EntityRef | undefined;
  locks: boolean;
}

/** A key as the database has it. It needs no quoting. */
export function storedKey(key: string): string {
  return hash('sha256', key, 'base64url');
}

export function subjectKey(subject: EntityRef | undefined): string {
  return subject ? storedKey(memoryKey(subject)) : 'all';
}

export function usesState({ needs, readsRemembered }: DecisionResult): boolean {
  return needs !== undefined || readsRemembered;
}

/** Whether the call can't be answered without the state. If only a policy in shadow reads the names, it can. */
export function requiresState(result: DecisionResult): boolean {
  return result.needs !== undefined || namesMatter(result);
}

/** What to load for a call, so that it can be decided again with any names. Only a call that `takes` locks anything. */
export function stateKeysOf(result: DecisionResult, takes: boolean): StateKey[] {
  const { call, readsRemembered } = result;
  const safeguards = namesMatter(result) ? possibleSafeguards(result) : (result.needs ?? []);
  const keys: StateKey[] = [];
  for (const { policyId, limit } of safeguards) {
    if (!limit) continue;
    const subject = subjectOf(limit, call);
    keys.push({ kind: 'counter', key: counterKey(policyId, limit, subject), subject, locks: takes });
  }
  const asks = safeguards.some(({ approval }) => approval);
  const remembers = safeguards.some(({ memory }) => memory);
  if (!asks && !remembers && !readsRemembered) return keys;

  // The row of a principal's names is also the lock on its approvals.
  const locks = takes && (asks || remembers || keys.length > 0);
  const [subject, key] = [call.principal, memoryKey(call.principal)];
  keys.push({ kind: 'names', key, subject, locks });
  if (asks) keys.push({ kind: 'approvals', key, subject, locks: false });
  return keys;
}

function namesMatter({ readsRemembered, reason, call, findings }: DecisionResult): boolean {
  if (!readsRemembered || call.refusal || reason === 'FORBIDDEN') return false;
  return findings.some((list) => list.some(({ governs, result }) => governs && result === 'UNKNOWN'));
}

function possibleSafeguards({ findings }: DecisionResult): Safeguard[] {
  const mayHold = ({ governs, result }: PolicyFinding): boolean => governs && result !== 'NOT_HELD';
  return [...new Set(findings.flatMap((list) => list.filter(mayHold).flatMap(({ rule }) => rule.safeguard ?? [])))];
}
