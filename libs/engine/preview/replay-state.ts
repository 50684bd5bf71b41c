import { PdpError, type Safeguard, type Verdict } from '#contracts';
import type { ReplayedCall } from '../partial-evaluation/redecide.js';
import { memoryKey, type ApprovalLookup } from '../safeguards/state.js';
import { BoundedState, keyOfLimit } from './bounded-state.js';
import { mapPair, type Pair, type PolicyChange } from './policy-change.js';
import { possibleVerdicts, type Names } from './possible-verdicts.js';

const MAX_KEYS = 500_000;
const MAX_NAME_COMBINATIONS = 16;
/** More than one, so that expired keys leave faster than new ones come. */
const SWEPT_PER_KEY = 3;
const UNANSWERED: ApprovalLookup = () => undefined;

/** What the log shows of the approval that a call waited for. A held call leaves an entry for each time that it asked. */
export interface LoggedHold {
  /** The approvals that tie the entries together. */
  ids: string[];
  /** The answer that this entry got, and from the safeguards of which policies. Absent while it waited. */
  answer?: { status: 'approved' | 'rejected'; policyIds: string[] };
  /** The longest time for which one of the approvals lasts. */
  forMs: number;
}

/** Decides calls, oldest first, with the counts and names that the earlier ones left on each side of a change. */
export class ReplayState {
  private readonly sides: Pair<BoundedState> = [new BoundedState(), new BoundedState()];
  /** The held calls that have run already, on a side where they needed no approval. */
  private readonly ran: Pair<Set<string>> = [new Set(), new Set()];
  /** Until when a counter or a name can differ between the sides. Any other is the same on both, even if unknown. */
  private readonly differsUntil = new Map<string, number>();
  private readonly expiries = new Map<string, number>();
  private sweep = this.expiries.entries();

  constructor(private readonly change: PolicyChange) {}

  /** Every pair of final verdicts that the call could have. */
  decide(call: ReplayedCall, hold?: LoggedHold): Pair<Verdict>[] {
    const unchecked = this.possibleNames(call).flatMap((names) => possibleVerdicts(this.change, call, names));
    if (unchecked.every(([before, after]) => !before.needs && !after.needs)) return unchecked;
    const hasRun = mapPair(this.ran, (ids) => hold?.ids.some((id) => ids.has(id)) ?? false);
    const pairs = unchecked.flatMap((pair) => this.check(pair, call, hold, hasRun));
    if (this.change.stateWindowMs > 0) this.take(pairs, call, hold, hasRun);
    return pairs;
  }

  private possibleNames({ principal, at, logged }: ReplayedCall): Names[] {
    // With no policy that remembers anything, a call has only the names that the log shows.
    if (!this.change.tracksNames) return [mapPair(this.sides, () => logged.remembered ?? NO_NAMES)];
    const states = mapPair(this.sides, (side) => side.remembered(principal, at));
    const all = [...states.flatMap(({ sure, doubtful }) => [...sure, ...doubtful]), ...(logged.remembered ?? [])];
    let combinations: Pair<string[]>[] = [[[], []]];
    for (const name of new Set(all.toSorted())) {
      const isShared = !this.differs(nameKey({ principal }, name), at) && !this.change.changedNames.has(name);
      const [before, after] = mapPair(states, ({ sure, doubtful }, side) => {
        // The call that left a logged name may be gone from the log, or have been decided by an earlier policy.
        const wasLogged = logged.remembered?.includes(name) && (side === 0 || isShared);
        return sure.includes(name) || wasLogged ? [true] : doubtful.includes(name) ? [false, true] : [false];
      });
      const options = before.flatMap((was) => (isShared ? [was] : after).map((is): Pair<boolean> => [was, is]));
      combinations = combinations.flatMap((names) =>
        options.map((has) => mapPair(names, (list, side) => (has[side] ? [...list, name] : list))),
      );
      if (combinations.length > MAX_NAME_COMBINATIONS) return [[undefined, undefined]];
    }
    return combinations;
  }

  private check(
    pair: Pair<Verdict>,
    call: ReplayedCall,
    hold: LoggedHold | undefined,
    hasRun: Pair<boolean>,
  ): Pair<Verdict>[] {
    const answer = hold?.answer;
    const answerTo: ApprovalLookup = answer
      ? ({ policyId }) => (answer.policyIds.includes(policyId) ? answer.status : undefined)
      : UNANSWERED;
    const [before, after] = mapPair(pair, (verdict, side) =>
      this.sides[side].check(hasRun[side] ? { ...verdict, needs: undefined } : verdict, call, call.at, answerTo),
    );
    const pairs: Pair<Verdict>[] = [[before.withRoom, after.withRoom]];
    if (before.doubtful.length + after.doubtful.length === 0) return pairs;
    // A limit that is the same on both sides, with the same count, has room on both or on neither.
    const hasOwn = (limits: Safeguard[], others: Safeguard[]): boolean =>
      limits.some(
        (each) => this.differs(keyOfLimit(each, call), call.at) || !others.some((other) => sameLimit(each, other)),
      );
    pairs.push([before.withoutRoom, after.withoutRoom]);
    if (hasOwn(before.doubtful, after.doubtful)) pairs.push([before.withoutRoom, after.withRoom]);
    if (hasOwn(after.doubtful, before.doubtful)) pairs.push([before.withRoom, after.withoutRoom]);
    return pairs;
  }

  private take(pairs: Pair<Verdict>[], call: ReplayedCall, hold: LoggedHold | undefined, hasRun: Pair<boolean>): void {
    const { at } = call;
    // A call that waits is taken as approved. But one that really waited runs with the entry that used its approval.
    const runsOnceApproved = !hold || hold.answer?.status === 'approved';
    const runs = ({ allowed, reason }: Verdict): boolean =>
      allowed || (runsOnceApproved && reason === 'APPROVAL_REQUIRED');
    const taken = pairs.map((pair) => mapPair(pair, (verdict) => (runs(verdict) && verdict.needs) || []));

    for (const side of [0, 1] as const) {
      for (const safeguard of new Set(taken.flatMap((pair) => pair[side]))) {
        const isSure = taken.every((pair) => pair[side].includes(safeguard));
        this.sides[side].take(safeguard, call, at, isSure);
        const others = taken.filter((pair) => pair[side].includes(safeguard)).map((pair) => pair[1 - side]!);
        this.noteTaken(safeguard, call, others);
      }
      if (runsOnceApproved || hasRun[side] || !pairs.every((pair) => pair[side].allowed)) continue;
      for (const id of hold.ids) {
        this.ran[side].add(id);
        this.keep(id, at + 2 * hold.forMs, at);
      }
    }
  }

  /** `others` has what the other side takes, for each case in which this side takes `safeguard`. */
  private noteTaken(safeguard: Safeguard, call: ReplayedCall, others: Safeguard[][]): void {
    const { policyId, limit, memory } = safeguard;
    const { at } = call;
    const note = (key: string, forMs: number, isSame: (other: Safeguard) => boolean): void => {
      if (others.every((needs) => needs.some(isSame))) return;
      this.differsUntil.set(key, Math.max(this.differsUntil.get(key) ?? 0, at + forMs));
      this.keep(key, at + forMs, at);
    };
    if (limit) {
      const key = keyOfLimit(safeguard, call);
      this.keep(key, at + limit.perMs, at);
      note(key, limit.perMs, (other) => other.policyId === policyId && countsAlike(safeguard, other));
    }
    if (memory) {
      const { name, forMs } = memory;
      this.keep(memoryKey(call.principal), at + forMs, at);
      note(nameKey(call, name), forMs, (other) => other.memory?.name === name && other.memory.forMs === forMs);
    }
  }

  private differs(key: string, now: number): boolean {
    return (this.differsUntil.get(key) ?? 0) > now;
  }

  /** Keeps all that is under a key until then. Each new key has a few old ones looked at, and dropped if they have expired. */
  private keep(key: string, until: number, now: number): void {
    const known = this.expiries.get(key);
    this.expiries.set(key, Math.max(known ?? 0, until));
    if (known !== undefined) return;
    for (let step = 0; step < SWEPT_PER_KEY; step++) {
      const next = this.sweep.next();
      if (next.done) this.sweep = this.expiries.entries();
      else if (next.value[1] <= now) this.forget(next.value[0]);
    }
    if (this.expiries.size <= MAX_KEYS) return;
    const limit = MAX_KEYS.toLocaleString('en-US');
    throw new PdpError('LIMIT_EXCEEDED', `a preview holds up to ${limit} counters and remembered names at a time`);
  }

  private forget(key: string): void {
    for (const side of this.sides) side.forget(key);
    for (const keys of [...this.ran, this.differsUntil, this.expiries]) keys.delete(key);
  }
}

const NO_NAMES: string[] = [];

function nameKey({ principal }: Pick<ReplayedCall, 'principal'>, name: string): string {
  return `${memoryKey(principal)} ${name}`;
}

function countsAlike({ limit: a }: Safeguard, { limit: b }: Safeguard): boolean {
  return a?.sum === b?.sum && a?.by === b?.by && a?.perMs === b?.perMs;
}

function sameLimit(a: Safeguard, b: Safeguard): boolean {
  return a.policyId === b.policyId && countsAlike(a, b) && a.limit!.max === b.limit!.max;
}
