import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Fields } from '#mcp';
import { digestOf, type Call, type Grant } from '../gated-call.js';

const MAX_CALLS = 10_000;
const ANSWER_WAIT_MS = 10 * 60_000;

/**
 * From 2026-07-28 a tool asks for input by ending the request, and the client sends it again with the answers. That is
 * still one call, to be counted and approved once. A client can claim any request to be such a retry, so each of the
 * server's questions is good for one.
 */
export class PausedCalls {
  private readonly grants = new LRUCache<string, Grant[]>({ max: MAX_CALLS, ttl: ANSWER_WAIT_MS });

  /** Keeps the grant if the result asks for input. */
  add(call: Call, { resultType, requestState }: Fields, grant: Grant): void {
    if (resultType !== 'input_required' || !grant.argumentDigest) return;
    const key = keyOf(call, grant.argumentDigest, requestState);
    const grants = this.grants.get(key) ?? [];
    if (grants.length < MAX_CALLS) grants.push(grant);
    this.grants.set(key, grants);
  }

  take(call: Call, { requestState, inputResponses }: Fields): Grant | undefined {
    if (this.grants.size === 0 || (requestState === undefined && inputResponses === undefined)) return undefined;
    return this.grants.get(keyOf(call, digestOf(call.arguments ?? {}), requestState))?.pop();
  }
}

function keyOf({ caller: { principal, clientId }, action }: Call, digest: string, requestState: unknown): string {
  return hash('sha256', JSON.stringify([principal.type, principal.id, clientId, action, digest, requestState]));
}
