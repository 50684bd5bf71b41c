import type { DecisionRequest } from '#contracts';
import { decide, type DecisionResult, type SafeguardState, type Snapshot } from '#engine';
import { outcomeText } from '../terminal/decisions.js';
import type { TestCase } from './test-file.js';

export interface Call {
  request: DecisionRequest;
  at: number;
  /** The answer to every approval that the call asks for. */
  approval?: TestCase['approval'];
}

export interface RepeatedCallResult {
  times: number;
  allowed: number;
  /** The outcome of those that were not allowed. */
  refusal?: string;
  /** The policies that held. */
  held: string[];
}

/** Decides a call as the service does, and counts and remembers it if it is allowed. */
export function makeCall(snapshot: Snapshot, state: SafeguardState, { request, at, approval }: Call): DecisionResult {
  const decided = decide(snapshot, request, at, state.remembered(request.principal, at));
  const result = state.check(decided, decided.call, at, () => approval);
  if (result.allowed && result.needs) state.take(result.needs, result.call, at);
  return result;
}

export function repeatCall(snapshot: Snapshot, state: SafeguardState, call: Call, times: number): RepeatedCallResult {
  const held = new Set<string>();
  let allowed = 0;
  let refusal: string | undefined;
  // A refused call changes nothing, so its repeats would be refused too.
  while (allowed < times && refusal === undefined) {
    const outcome = makeCall(snapshot, state, call);
    for (const { rule, result } of outcome.findings.flat()) if (result === 'HELD') held.add(rule.id);
    if (outcome.allowed) allowed++;
    else refusal = outcomeText(outcome);
  }
  return { times, allowed, refusal, held: [...held] };
}
