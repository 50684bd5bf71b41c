import type { EntityRef, Limit, Safeguard, Verdict } from '#contracts';
import { Counter, type Use } from '../safeguards/counter.js';
import { counterKey, SafeguardState, subjectOf } from '../safeguards/state.js';
import type { ApprovalLookup, SafeguardedCall } from '../safeguards/state.js';

export function keyOfLimit({ policyId, limit }: Safeguard, call: SafeguardedCall): string {
  return counterKey(policyId, limit!, subjectOf(limit!, call));
}

/** A verdict once its needs are checked, if the doubtful limits all have room and if they have none. */
export interface Checked {
  withRoom: Verdict;
  withoutRoom: Verdict;
  /** The limits that may or may not have room. */
  doubtful: Safeguard[];
}

/** The least and the most that earlier calls can have taken, when it isn't known of each whether it ran, or for what amount. */
export class BoundedState {
  private readonly least = new SafeguardState();
  /** Has only the counters and names that differ from `least`. */
  private readonly most = new SafeguardState();

  /** The names that are sure to be remembered, and those that may be. */
  remembered(principal: EntityRef, now: number): { sure: string[]; doubtful: string[] } {
    const sure = this.least.remembered(principal, now);
    return { sure, doubtful: this.most.remembered(principal, now).filter((name) => !sure.includes(name)) };
  }

  check(verdict: Verdict, call: SafeguardedCall, now: number, answerTo: ApprovalLookup): Checked {
    const needs = verdict.needs ?? [];
    const withRoom = this.least.check(verdict, assuming(call, needs, NOTHING), now, answerTo);
    const mayDiffer = (each: Safeguard): boolean => isUnknown(each, call) || this.hasDoubt(each, call);
    if (withRoom.reason === 'LIMIT_REACHED' || !needs.some(mayDiffer))
      return { withRoom, withoutRoom: withRoom, doubtful: [] };

    const upper = new SafeguardState();
    const limits = needs.filter(({ limit }) => limit);
    for (const key of limits.map((each) => keyOfLimit(each, call))) {
      upper.counters.set(key, this.most.counters.get(key) ?? this.least.counters.get(key) ?? new Counter());
    }
    const withoutRoom = upper.check(verdict, call, now, answerTo);
    const full = withoutRoom.reason === 'LIMIT_REACHED' ? withoutRoom.policyIds : [];
    return { withRoom, withoutRoom, doubtful: limits.filter(({ policyId }) => full.includes(policyId)) };
  }

  take(safeguard: Safeguard, call: SafeguardedCall, now: number, isSure: boolean): void {
    const needs = [safeguard];
    if (!isSure || isUnknown(safeguard, call) || this.hasDoubt(safeguard, call)) {
      if (safeguard.limit && !this.hasDoubt(safeguard, call)) {
        const key = keyOfLimit(safeguard, call);
        const uses = this.least.counters.get(key)?.uses ?? [];
        this.most.counters.set(key, new Counter(uses.map((use): Use => [...use])));
      }
      this.most.take(needs, assuming(call, needs, EVERYTHING), now);
    }
    if (isSure) this.least.take(needs, assuming(call, needs, NOTHING), now);
  }

  /** Takes a `counterKey` or a `memoryKey`. */
  forget(key: string): void {
    for (const { counters, memories } of [this.least, this.most]) {
      counters.delete(key);
      memories.delete(key);
    }
  }

  private hasDoubt(safeguard: Safeguard, call: SafeguardedCall): boolean {
    const { counters } = this.most;
    return counters.size > 0 && safeguard.limit !== undefined && counters.has(keyOfLimit(safeguard, call));
  }
}

const NOTHING = (): number => 0;
const EVERYTHING = ({ max }: Limit): number => max;

function isUnknown({ limit }: Safeguard, { amounts }: SafeguardedCall): boolean {
  return limit?.sum !== undefined && typeof amounts?.[limit.sum] !== 'number';
}

/** The call with a value for each amount that is unknown. */
function assuming(call: SafeguardedCall, needs: Safeguard[], amountFor: (limit: Limit) => number): SafeguardedCall {
  const unknown = needs.filter((each) => isUnknown(each, call));
  if (unknown.length === 0) return call;
  const assumed = Object.fromEntries(unknown.map(({ limit }) => [limit!.sum!, amountFor(limit!)]));
  const { principal, agentId, mcp, amounts } = call;
  return { principal, agentId, mcp, amounts: { ...amounts, ...assumed } };
}
