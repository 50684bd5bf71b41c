import type { Breakdown } from '#contracts';
import type { Directory } from '#engine';
import { copyString } from '../decision-log/read/call-pages.js';
import type { FoundCall } from './call-scan.js';

/** The most items of each kind of change in a sample. */
export const SAMPLE_SIZE = 10;

const BREAKDOWN_SIZE = 20;
const MAX_TRACKED = 200_000;

type Counts<Change extends string> = Record<Change, number>;

export function zerosFor<Change extends string>(changes: readonly Change[]): Counts<Change> {
  return Object.fromEntries(changes.map((change) => [change, 0])) as Counts<Change>;
}

/** Counts changed calls in all, by principal and by tool, and keeps the last few of each kind. */
export class ChangeTally<Change extends string> {
  private readonly totals: Counts<Change>;
  private readonly behindShadowGate: Counts<Change>;
  private readonly principals: TopCounts<Change>;
  private readonly tools: TopCounts<Change>;
  private readonly latest: Map<Change, FoundCall<Change>[]>;

  constructor(changes: readonly Change[]) {
    const zeros = zerosFor(changes);
    this.totals = { ...zeros };
    this.behindShadowGate = { ...zeros };
    this.principals = new TopCounts(zeros);
    this.tools = new TopCounts(zeros);
    this.latest = new Map(changes.map((change) => [change, []]));
  }

  add(call: FoundCall<Change>): void {
    const { change, outcome } = call;
    this.latest.get(change)![this.totals[change]++ % SAMPLE_SIZE] = call;
    if (outcome.gateMode === 'SHADOW') this.behindShadowGate[change]++;
    this.tools.add(outcome.action, change);
    // A Cedar type name has no space.
    this.principals.add(`${outcome.principalType} ${call.principalId}`, change);
  }

  /** The newest first. */
  sample(): FoundCall<Change>[] {
    return [...this.latest.values()].flat().toSorted((a, b) => (a.id < b.id ? 1 : -1));
  }

  counts(directory: Directory): Counts<Change> & Breakdown<Counts<Change>> & { behindShadowGate: Counts<Change> } {
    return {
      ...this.totals,
      behindShadowGate: this.behindShadowGate,
      byPrincipal: this.principals.top().map(({ key, counts }) => {
        const space = key.indexOf(' ');
        const principal = { type: key.slice(0, space), id: key.slice(space + 1) };
        return { principal, principalName: directory.nameOf(principal), ...counts };
      }),
      byTool: this.tools.top().map(({ key, counts }) => ({ tool: key, ...counts })),
    };
  }
}

interface KeyCounts<Change extends string> {
  key: string;
  calls: number;
  counts: Counts<Change>;
}

/** Exact for up to MAX_TRACKED keys. Past that it forgets the rarest, which can only lower their counts. */
class TopCounts<Change extends string> {
  private readonly tracked = new Map<string, KeyCounts<Change>>();

  constructor(private readonly zeros: Readonly<Counts<Change>>) {}

  add(key: string, change: Change): void {
    const entry = this.tracked.get(key) ?? this.track(key);
    entry.calls++;
    entry.counts[change]++;
  }

  top(): KeyCounts<Change>[] {
    const top: KeyCounts<Change>[] = [];
    for (const entry of this.tracked.values()) {
      const place = top.findLastIndex(
        ({ calls, key }) => calls > entry.calls || (calls === entry.calls && key < entry.key),
      );
      if (place + 1 === BREAKDOWN_SIZE) continue;
      top.splice(place + 1, 0, entry);
      if (top.length > BREAKDOWN_SIZE) top.pop();
    }
    return top;
  }

  private track(key: string): KeyCounts<Change> {
    if (this.tracked.size >= MAX_TRACKED) this.forgetRarest();
    const entry = { key: copyString(key), calls: 0, counts: { ...this.zeros } };
    this.tracked.set(entry.key, entry);
    return entry;
  }

  private forgetRarest(): void {
    for (let rare = 1; ; rare *= 2) {
      for (const { key, calls } of this.tracked.values()) {
        if (calls <= rare) this.tracked.delete(key);
        if (this.tracked.size <= MAX_TRACKED / 2) return;
      }
    }
  }
}
