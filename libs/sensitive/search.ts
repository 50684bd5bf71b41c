import { SENSITIVE_KINDS, type SensitiveKind } from '#contracts';
import type { Detector, Report } from './detector.js';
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
const [AN_ESCAPE, UNOWNED] = [-1, -2];
const NONE: readonly Find[] = [];

const searches = new Map<string, Search>();

/** The search for some kinds. */
export class Search {
  private readonly detectors: { kind: SensitiveKind; detector: Detector }[];
  /** Each belongs to the detector of that index, or is `AN_ESCAPE` or `UNOWNED`. */
  readonly keywords: Keywords<number>;
  private readonly anyName: RegExp;

  static for(kinds: Iterable<SensitiveKind>, otherKeywords: string[]): Search {
    const wanted = new Set(kinds);
    const ordered = SENSITIVE_KINDS.filter((kind) => wanted.has(kind));
    const key = [...ordered, ...otherKeywords].join();
    if (!searches.has(key)) searches.set(key, new Search(ordered, otherKeywords));
    return searches.get(key)!;
  }

  private constructor(kinds: SensitiveKind[], otherKeywords: string[]) {
    this.detectors = kinds.flatMap((kind) => DETECTORS[kind].map((detector) => ({ kind, detector })));
    const owned = (keywords: readonly string[], owner: number): [string, number][] => keywords.map((it) => [it, owner]);
    this.keywords = new Keywords([
      ...owned(ESCAPE_KEYWORDS, AN_ESCAPE),
      ...owned(otherKeywords, UNOWNED),
      ...this.detectors.flatMap(({ detector }, index) => owned(detector.keywords, index)),
    ]);
    const names = this.detectors.flatMap(({ detector }) => detector.member?.name.source ?? []);
    this.anyName = new RegExp(names.join('|') || '(?!)', 'i');
  }

  /** Whether a member of this name can be sensitive for its name alone. */
  readsName(name: string): boolean {
    return this.anyName.test(name.slice(-NAME_TAIL));
  }

  /** The finds in no order, some of which may overlap. `name` is that of the member whose value the text is. */
  finds(text: string, name?: string): readonly Find[] {
    const { length } = text;
    if (
      name === undefined &&
      (length < SHORTEST_FIND || (length < SHORT_TEXT && this.keywords.next(text, 0) === length))
    )
      return NONE;
    const finds: Find[] = [];
    this.collect(text, finds, LAYERS_OF_ESCAPES);
    if (name === undefined) return finds;
    const tail = name.slice(-NAME_TAIL);
    for (const { kind, detector } of this.detectors) {
      const { member } = detector;
      if (!member?.name.test(tail)) continue;
      member.read(tail, text, (start, end) => end > start && finds.push({ start, end, kind }));
    }
    return finds;
  }

  private collect(text: string, finds: Find[], layers: number): void {
    /** How far each detector has read. */
    let readTo: number[] | undefined;
    let hasEscapes = false;
    let kind: SensitiveKind;
    const report: Report = (start, end) => end > start && finds.push({ start, end, kind });
    this.keywords.scan(text, (index, at) => {
      hasEscapes ||= index === AN_ESCAPE;
      if (index < 0 || (readTo && at < readTo[index]!)) return;
      const { detector } = this.detectors[index]!;
      detector.pattern.lastIndex = at;
      const match = detector.pattern.exec(text);
      if (!match) return;
      kind = this.detectors[index]!.kind;
      (readTo ??= this.detectors.map(() => 0))[index] = detector.read(text, match, report) ?? at + 1;
    });
    if (!hasEscapes || layers === 0) return;
    forEachDecodedLine(text, (line, place) => {
      const inLine: Find[] = [];
      this.collect(line, inLine, layers - 1);
      for (const find of inLine) finds.push({ start: place(find.start), end: place(find.end), kind: find.kind });
    });
  }
}
