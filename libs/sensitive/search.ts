import { SENSITIVE_KINDS, type SensitiveKind } from '#contracts';
import type { Detector } from './detector.js';
import { ESCAPE_KEYWORDS, forEachDecodedLine } from './escapes.js';
import { Keywords } from './keywords.js';
import { DETECTORS } from './table.js';

export interface Find {
  start: number;
  end: number;
  kind: SensitiveKind;
}

/** The shortest find that needs no name is an address. */
const SHORTEST_FIND = 6;
/** Most texts this short have no keyword, and asking costs less than preparing to read them. */
const SHORT_TEXT = 200;
/** A name is judged by its end. */
const NAME_TAIL = 100;
/** Such as JSON in a URL that is in a URL. */
const LAYERS_OF_ESCAPES = 3;
const AN_ESCAPE = -1;
const NONE: readonly Find[] = [];

const searches = new Map<string, Search>();

/** The search for some kinds. */
export class Search {
  private readonly detectors: [SensitiveKind, Detector][];
  /** Each belongs to the detector of that index, or is `AN_ESCAPE`. */
  private readonly keywords: Keywords<number>;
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
    const owned = (keywords: readonly string[], owner: number): [string, number][] => keywords.map((it) => [it, owner]);
    this.keywords = new Keywords([
      ...owned(ESCAPE_KEYWORDS, AN_ESCAPE),
      ...this.detectors.flatMap(([, { keywords }], index) => owned(keywords, index)),
    ]);
    const names = this.detectors.flatMap(([, { member }]) => member?.name.source ?? []);
    this.anyName = new RegExp(names.join('|') || '(?!)', 'i');
  }

  /** Whether a member of this name can be sensitive for its name alone. */
  readsName(name: string): boolean {
    return this.anyName.test(name.slice(-NAME_TAIL));
  }

  /** The finds in no order, some of which may overlap. `name` is that of the member whose value the text is. */
  finds(text: string, name?: string): readonly Find[] {
    const { length } = text;
    if (name === undefined && (length < SHORTEST_FIND || (length < SHORT_TEXT && !this.keywords.areIn(text))))
      return NONE;
    const finds: Find[] = [];
    this.collect(text, finds, LAYERS_OF_ESCAPES);
    if (name === undefined) return finds;
    const tail = name.slice(-NAME_TAIL);
    for (const [kind, { member }] of this.detectors) {
      if (!member?.name.test(tail)) continue;
      member.read(tail, text, (start, end) => end > start && finds.push({ start, end, kind }));
    }
    return finds;
  }

  private collect(text: string, finds: Find[], layers: number): void {
    /** How far each detector has read. */
    let readTo: number[] | undefined;
    let hasEscapes = false;
    this.keywords.scan(text, (index, at) => {
      hasEscapes ||= index === AN_ESCAPE;
      if (index === AN_ESCAPE || at < (readTo?.[index] ?? 0)) return;
      const [kind, detector] = this.detectors[index]!;
      detector.pattern.lastIndex = at;
      const match = detector.pattern.exec(text);
      if (!match) return;
      const next = detector.read(text, match, (start, end) => end > start && finds.push({ start, end, kind }));
      (readTo ??= [])[index] = next ?? at + 1;
    });
    if (!hasEscapes || layers === 0) return;
    forEachDecodedLine(text, (line, place) => {
      const inLine: Find[] = [];
      this.collect(line, inLine, layers - 1);
      for (const { start, end, kind } of inLine) finds.push({ start: place(start), end: place(end), kind });
    });
  }
}
