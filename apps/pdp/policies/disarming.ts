import { hash } from 'node:crypto';
import { PdpError, formatRef, isEnforced, type Diagnostic, type EntityRef } from '#contracts';
import { isGuard, referencesOf, type PolicyJson, type PolicySource, type Snapshot } from '#engine';
import { Pacer } from '../pacer.js';
import { summarize } from './validation-cache.js';
import type { PolicyEdits } from './policy-edits.js';

const NAMED_POLICIES = 5;

/** A guard is a forbid, or a permit with a mandatory mask or redaction: something leaks if it stops applying. */
export const isEnforcedGuard = (policy: PolicySource): boolean => isEnforced(policy) && isGuard(policy.syntax);

export const policyIdsIn = (found: Diagnostic[] = []): string[] => [...new Set(found.map(({ policyId }) => policyId!))];

export function wouldDisarm(disarmed: Diagnostic[], outcome = 'nothing was changed'): PdpError {
  const ids = policyIdsIn(disarmed).slice(0, NAMED_POLICIES);
  const more = disarmed.length > ids.length ? ` and ${disarmed.length - ids.length} more` : '';
  const message = `this would disarm ${ids.join(', ')}${more}; ${outcome}. To accept that, add --force, or force=true in the API`;
  return new PdpError('WOULD_DISARM', message, summarize(disarmed)[1]);
}

export function refuseDisarming(disarmed: Diagnostic[], force: boolean | undefined): void {
  if (disarmed.length > 0 && !force) throw wouldDisarm(disarmed);
}

/** `read`, with its result for each enforced guard worked out in slices, so that a write finds it ready under the lock. */
async function readAhead<Result>(
  { policies }: Snapshot,
  read: (syntax: PolicyJson) => Result,
): Promise<(syntax: PolicyJson) => Result> {
  const results = new Map<PolicyJson, Result>();
  const pacer = new Pacer();
  for (const { source } of policies.active()) {
    if (isEnforcedGuard(source)) results.set(source.syntax, read(source.syntax));
    if (pacer.due) await pacer.pause();
  }
  return (syntax) => results.get(syntax) ?? read(syntax);
}

/** A policy without the annotations that only describe it. */
function meaningOf({ annotations = {}, ...statement }: PolicyJson): string {
  const terms = Object.entries(annotations).filter(([name]) => /^(?:obligation|unless)/i.test(name));
  return hash('sha256', JSON.stringify([statement, terms]));
}

/**
 * Call it before the write. Inside, its result gives the enforced guards that pruning would delete, with no copy left in
 * force under another id.
 */
export async function pruningCheck(before: Snapshot): Promise<(snapshot: Snapshot, plan: PolicyEdits) => Diagnostic[]> {
  const meaning = await readAhead(before, meaningOf);
  return ({ policies }, { edits, unchanged, deleted }) => {
    const lost = deleted.map((id) => policies.get(id)!).filter(isEnforcedGuard);
    if (lost.length === 0) return [];
    const remaining = [
      ...unchanged.map((id) => policies.get(id)!),
      ...edits.map(({ id, fields, syntax }) => ({ ...fields, id, syntax: syntax ?? policies.get(id)!.syntax })),
    ];
    const wanted = new Set(lost.map(({ syntax }) => meaning(syntax)));
    const copies = new Map<string, { id: string; inForce: boolean }>();
    for (const { id, status, enforcementMode, syntax } of remaining) {
      if (!isGuard(syntax)) continue;
      const key = meaning(syntax);
      if (wanted.has(key) && !copies.get(key)?.inForce)
        copies.set(key, { id, inForce: status === 'ACTIVE' && enforcementMode === 'FULL' });
    }
    return lost.flatMap(({ id, syntax }) => {
      const copy = copies.get(meaning(syntax));
      if (copy?.inForce) return [];
      const message = `it is enforced and would be deleted${copy ? `, and its copy ${copy.id} would not be FULL` : ''}`;
      const help = copy ? `push without pruning, promote ${copy.id}, and then prune` : 'demote it first';
      return { policyId: id, message, help };
    });
  };
}

/** Call it before the write. Inside, its result gives the enforced guards that cover the members of `uid` through it. */
export async function deletionCheck(before: Snapshot, uid: EntityRef): Promise<(snapshot: Snapshot) => Diagnostic[]> {
  const hasMembers = before.directory.findNamed(uid)?.childCount;
  const referencesIn = hasMembers ? await readAhead(before, referencesOf) : referencesOf;
  return ({ policies, directory }) => {
    const node = directory.findNamed(uid);
    if (!node?.childCount) return [];
    const lineage = directory.ancestorSetOf(node);
    return [...policies.active()].flatMap(({ source }) => {
      const references = isEnforcedGuard(source) ? referencesIn(source.syntax) : [];
      const named = references.find((each) => each.polarity >= 0 && lineage.has(each.uid));
      if (!named) return [];
      const [deleted, covered] = [formatRef(uid), formatRef(named.uid)];
      const through = deleted === covered ? '' : ` as part of ${covered}`;
      return { policyId: source.id, message: `it would no longer cover the members of ${deleted}${through}` };
    });
  };
}
