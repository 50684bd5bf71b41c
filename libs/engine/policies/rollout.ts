import type { EntityRef } from '#contracts';
import type { Rule } from '../outcome.js';

const FNV_OFFSET = 0x811c9dc5;
const FNV_PRIME = 0x01000193;

function absorb(state: number, text: string): number {
  let hash = state;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), FNV_PRIME);
  return Math.imul(hash, FNV_PRIME);
}

/**
 * A principal's place, 0 to 99, in a policy's roll-out: FNV-1a over UTF-16 code units, with a NUL after each part, then
 * MurmurHash3's finalizer. It must never change, or an upgrade would move principals in and out of PARTIAL policies.
 */
export function bucketOf(policyId: string, { type, id }: EntityRef): number {
  let hash = absorb(absorb(absorb(FNV_OFFSET, policyId), type), id);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) % 100;
}

/** Whether an ACTIVE policy governs a principal's calls. */
export function governs(rule: Pick<Rule, 'id' | 'enforcementMode' | 'percentage'>, principal: EntityRef): boolean {
  if (rule.enforcementMode !== 'PARTIAL') return rule.enforcementMode === 'FULL';
  return bucketOf(rule.id, principal) < (rule.percentage ?? 0);
}
