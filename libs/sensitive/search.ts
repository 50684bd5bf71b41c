import { SENSITIVE_KINDS, type SensitiveKind } from '#contracts';
import type { Detector } from './detector.js';
import { ESCAPE, forEachDecodedLine } from './escapes.js';
import { DETECTORS } from './table.js';

export interface Find {
  start: number;
  end: number;
  kind: SensitiveKind;
}

/** The shortest find that needs no name, such as `a@b.cd`. */
const SHORTEST_FIND = 6;
/** Up to this length, starting each pattern costs more than reading the text. */
const SHORT_TEXT = 200;
const NONE: readonly Find[] = [];

const searches = new Map<string, Search>();

/** The search for some kinds. */
export class Search {
  private readonly detectors: [SensitiveKind, Detector][];
  private readonly anyPattern: RegExp;
  private readonly anyName: RegExp;

  static for(kinds: Iterable<SensitiveKind>): Search {
    const wanted = new Set(kinds);
    const ordered = SENSITIVE_KINDS.filter((kind) => wanted.has(kind));
    const key = ordered.join();
    if (!searches.has(key)) searches.set(key, new Search(ordered));
    return searches.get(key)!;
  }

  private constructor(kinds: SensitiveKind[]) {
    this.detectors = kinds.flatMap((kind) => DETECTORS[kind].map((each): [SensitiveKind, Detector] => [kind, each]));
    this.anyPattern = union([ESCAPE, ...this.detectors.map(([, { pattern }]) => pattern)]);
    this.anyName = union(this.detectors.flatMap(([, { member }]) => member?.name ?? []));
  }

  /** Whether a member of this name can be sensitive for its name alone. */
  readsName(name: string): boolean {
    return this.anyName.test(name.length > SHORT_TEXT ? name.slice(-SHORT_TEXT) : name);
  }

  /** The finds in no order, some of which may overlap. `name` is that of the member whose value the text is. */
  finds(text: string, name?: string): readonly Find[] {
    const mayHoldFind = text.length > SHORT_TEXT || (text.length >= SHORTEST_FIND && this.anyPattern.test(text));
    if (!mayHoldFind && name === undefined) return NONE;
    const finds: Find[] = [];
    if (mayHoldFind) {
      this.collect(text, (at) => at, finds);
      forEachDecodedLine(text, (line, place) => this.collect(line, place, finds));
    }
    if (name === undefined) return finds;
    const tail = name.slice(-SHORT_TEXT);
    for (const [kind, { member }] of this.detectors) {
      if (!member?.name.test(tail)) continue;
      member.read(tail, text, (start, end) => end > start && finds.push({ start, end, kind }));
    }
    return finds;
  }

  private collect(text: string, place: (at: number) => number, finds: Find[]): void {
    for (const [kind, detector] of this.detectors) {
      const { pattern } = detector;
      const report = (start: number, end: number): void => {
        if (end > start) finds.push({ start: place(start), end: place(end), kind });
      };
      pattern.lastIndex = 0;
      for (let match; (match = pattern.exec(text));) {
        pattern.lastIndex = detector.read(text, match, report) ?? pattern.lastIndex;
      }
    }
  }
}

function union(patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|') || '(?!)', 'i');
}
