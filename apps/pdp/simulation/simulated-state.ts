import type { DecisionRequest } from '#contracts';
import { decide, type Snapshot } from '#engine';
import type { LoadedState } from '../decisions/safeguards/loaded-state.js';
import { requiresState, stateKeysOf } from '../decisions/safeguards/state-keys.js';
import { isStateUnavailable, type StateQueue } from '../decisions/safeguards/state-queue.js';

/**
 * Calls `simulate` with a snapshot and the state that the request needs under it, if it needs any. The policies may change
 * while the state is read, so the two are matched in the turn that uses them.
 */
export async function withCurrentState<Answer>(
  queue: StateQueue,
  currentSnapshot: () => Snapshot,
  { request, at, bodyBytes }: { request: DecisionRequest; at: number; bodyBytes: number },
  simulate: (snapshot: Snapshot, state: LoadedState | undefined) => Promise<Answer>,
): Promise<Answer> {
  let state: LoadedState | undefined;
  for (;;) {
    const snapshot = currentSnapshot();
    const result = decide(snapshot, request, at);
    const keys = stateKeysOf(result, false);
    if (keys.every((key) => state?.has(key))) return simulate(snapshot, state);
    try {
      const job = { keys, calls: 1, bodyBytes, logBytes: 0, optional: false, isAbandoned: () => false };
      state = await queue.run({ ...job, serve: (loaded) => loaded });
    } catch (error) {
      const latest = currentSnapshot();
      if (!isStateUnavailable(error) || requiresState(decide(latest, request, at))) throw error;
      return simulate(latest, undefined);
    }
  }
}
