import { simulate } from '#cedar';
import type { DecisionRequest } from '#contracts';
import { decide, type DecisionResult, type SafeguardState, type Snapshot } from '#engine';
import { cedar } from '../policy-files/cedar.js';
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

/** The service's step after the engine: checks what a call needs, and counts and remembers it if it is allowed. */
function checkAndTake(state: SafeguardState, decided: DecisionResult, { at, approval }: Call): DecisionResult {
  const result = state.check(decided, decided.call, at, () => approval);
  if (result.allowed && result.needs) state.take(result.needs, result.call, at);
  return result;
}

/** Makes a call with a trace, which Cedar confirms. */
export function traceCall(snapshot: Snapshot, state: SafeguardState, call: Call): ReturnType<typeof simulate> {
  const { request, at } = call;
  const remembered = state.remembered(request.principal, at);
  return simulate(cedar, snapshot, request, at, remembered, (decided) => checkAndTake(state, decided, call));
}

export function repeatCall(snapshot: Snapshot, state: SafeguardState, call: Call, times: number): RepeatedCallResult {
  const { request, at } = call;
  const held = new Set<string>();
  let allowed = 0;
  let refusal: string | undefined;
  // A refused call changes nothing, so its repeats would be refused too.
  while (allowed < times && refusal === undefined) {
    const decided = decide(snapshot, request, at, state.remembered(request.principal, at));
    const outcome = checkAndTake(state, decided, call);
    for (const { rule, result } of outcome.findings.flat()) if (result === 'HELD') held.add(rule.id);
    if (outcome.allowed) allowed++;
    else refusal = outcomeText(outcome);
  }
  return { times, allowed, refusal, held: [...held] };
}
