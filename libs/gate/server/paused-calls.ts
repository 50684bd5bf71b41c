import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Fields } from '#mcp';
import type { Call, Grant } from '../call.js';
import { digestOf } from '../gated-call.js';

const MAX_QUESTIONS = 10_000;
const MAX_IDENTICAL = 1000;
const ANSWER_WAIT_MS = 10 * 60_000;

interface Question {
  grant: Grant;
  expiresAt: number;
}

/**
 * From 2026-07-28 a tool asks for input by ending the request, and the client sends it again with the answers. That is
 * still one call, to be counted and approved once. A client can claim any request to be such a retry, so each of the
 * server's questions is good for one.
 */
export class PausedCalls {
  private readonly questions = new LRUCache<string, Question[]>({
    maxSize: MAX_QUESTIONS,
    sizeCalculation: (questions) => questions.length,
  });

  /** Keeps the grant if the result asks for input. */
  add(call: Call, { resultType, requestState }: Fields, grant: Grant): void {
    if (resultType !== 'input_required' || !grant.argumentDigest) return;
    const key = keyOf(call, grant.argumentDigest, requestState);
    const earlier = this.open(key).slice(1 - MAX_IDENTICAL);
    this.questions.set(key, [...earlier, { grant, expiresAt: performance.now() + ANSWER_WAIT_MS }]);
  }

  take(call: Call, { requestState, inputResponses }: Fields): Grant | undefined {
    if (this.questions.size === 0 || (requestState === undefined && inputResponses === undefined)) return undefined;
    const key = keyOf(call, digestOf(call.arguments ?? {}), requestState);
    const questions = this.open(key);
    const latest = questions.pop();
    if (questions.length > 0) this.questions.set(key, questions);
    else this.questions.delete(key);
    return latest?.grant;
  }

  private open(key: string): Question[] {
    const now = performance.now();
    return this.questions.get(key)?.filter(({ expiresAt }) => expiresAt > now) ?? [];
  }
}

function keyOf({ caller: { principal, clientId }, action }: Call, digest: string, requestState: unknown): string {
  return hash('sha256', JSON.stringify([principal.type, principal.id, clientId, action, digest, requestState]));
}
