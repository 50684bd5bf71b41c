import type { Verdict } from '#contracts';
import { ReplayedCall, type LoggedCall } from '../partial-evaluation/redecide.js';
import type { Pair, PolicyChange } from './policy-change.js';
import { isTouched } from './possible-verdicts.js';
import { ReplayState, type LoggedHold } from './replay-state.js';

const NO_NAMES: string[] = [];

/**
 * Decides logged calls on both sides of a change. Give it those that the change `concerns`, oldest first.
 *
 * A call behind a gate in shadow takes nothing, so it never counts against one that was enforced. It is itself decided
 * as if every gate enforced, since that is when the change reaches it.
 */
export class CallReplayer {
  private readonly asEnforced: ReplayState;
  private readonly ifAllEnforced: ReplayState | undefined;

  /** Without `hasShadowGates`, which doubles the work when there is state, calls behind such a gate may be left out. */
  constructor(
    private readonly change: PolicyChange,
    hasShadowGates: boolean,
  ) {
    this.asEnforced = new ReplayState(change);
    this.ifAllEnforced = hasShadowGates && change.stateWindowMs > 0 ? new ReplayState(change) : undefined;
  }

  /** Every pair of verdicts that the call could have. None if the change can't touch it. */
  replay(logged: LoggedCall, at: number, isBehindShadowGate: boolean, hold?: LoggedHold): Pair<Verdict>[] {
    const { change, asEnforced, ifAllEnforced } = this;
    const call = new ReplayedCall(change.snapshot, logged, at, change.sums);
    const names = logged.remembered ?? NO_NAMES;
    if (change.stateWindowMs === 0) return isTouched(change, call, [names, names]) ? asEnforced.decide(call, hold) : [];
    const pairs = ifAllEnforced?.decide(call, hold) ?? [];
    return isBehindShadowGate ? pairs : asEnforced.decide(call, hold);
  }
}
