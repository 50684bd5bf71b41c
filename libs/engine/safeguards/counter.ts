import type { Limit } from '#contracts';

const UNITS_IN_ONE = 10_000;
/** Past this many, uses in the same 1/64 of the window are merged, so that a counter stays small under any limit. */
const MAX_USES = 128;
const MERGED_USES = 64;

/** An amount in whole ten-thousandths, rounded up, so that sums are exact and a budget is never overspent. */
export function toUnits(amount: number): number {
  const units = Math.round(amount * UNITS_IN_ONE);
  return fromUnits(units) < amount ? units + 1 : units;
}

export function fromUnits(units: number): number {
  return units / UNITS_IN_ONE;
}

export type Use = [atMs: number, units: number];

/** The allowed calls in a limit's sliding window, oldest first. A use at `t` counts until just before `t + perMs`. */
export class Counter {
  constructor(public uses: Use[] = []) {}

  /** The uses that still count. */
  within({ perMs }: Limit, now: number): Use[] {
    const first = this.uses.findIndex(([at]) => at + perMs > now);
    return first === 0 ? this.uses : first < 0 ? [] : this.uses.slice(first);
  }

  used(limit: Limit, now: number): number {
    return fromUnits(totalOf(this.within(limit, now)));
  }

  /** How long until the amount fits: 0 if it does now, and Infinity if it never will. */
  waitMs(limit: Limit, amount: number, now: number): number {
    const uses = this.within(limit, now);
    let excess = totalOf(uses) + toUnits(amount) - toUnits(limit.max);
    if (excess <= 0) return 0;
    for (const [at, units] of uses) {
      excess -= units;
      if (excess <= 0) return at + limit.perMs - now;
    }
    return Infinity;
  }

  add(limit: Limit, amount: number, now: number): void {
    if (amount === 0) return;
    const uses = this.within(limit, now);
    const last = uses.at(-1);
    // A clock that has stepped back must not put the uses out of order.
    if (last && last[0] >= now) last[1] += toUnits(amount);
    else uses.push([now, toUnits(amount)]);
    this.uses = uses.length > MAX_USES ? merged(uses, limit.perMs / MERGED_USES) : uses;
  }
}

function totalOf(uses: Use[]): number {
  return uses.reduce((total, [, units]) => total + units, 0);
}

/** Each merged use has the latest time of its parts, so room can come back late and never early. */
function merged(uses: Use[], slotMs: number): Use[] {
  const slots = new Map<number, Use>();
  for (const [at, units] of uses) {
    const slot = Math.floor(at / slotMs);
    slots.set(slot, [at, units + (slots.get(slot)?.[1] ?? 0)]);
  }
  return [...slots.values()];
}
