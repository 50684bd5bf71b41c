import { LRUCache } from 'lru-cache';
import type { Caller } from '../identity/caller-resolver.js';

const MAX_PAIRS = 50_000;
const KEPT_MS = 24 * 3_600_000;

/** The tools whose calls have needed a limit or an approval, for each principal. */
export class CoveredTools {
  private readonly pairs = new LRUCache<string, true>({ max: MAX_PAIRS, ttl: KEPT_MS, ttlResolution: 1000 });

  has(caller: Caller, action: string): boolean {
    return this.pairs.size > 0 && this.pairs.has(keyOf(caller, action));
  }

  add(caller: Caller, action: string): void {
    this.pairs.set(keyOf(caller, action), true);
  }
}

function keyOf({ principal }: Caller, action: string): string {
  return JSON.stringify([principal.type, principal.id, action]);
}
