import type { SensitiveCounts, SensitiveKind } from '#contracts';
import { Search } from './search.js';

const MARK = '[redacted:';
const REMEMBERED_KEYS = 1000;
const LABEL_KEY = /^(?:parameter|output|option|variable)?_?(?:name|key)$/i;
const LABELLED_KEY = /^(?:parameter|output|option|variable)?_?value$/i;

/** Where a value stands in JSON. */
export interface Member {
  key?: string;
  /** The sensitive name that its object has, as in `{"name": "DB_PASSWORD", "value": "…"}` or `{"password": {"value": "…"}}`. */
  label?: string;
}

/** What a key says of its value. */
interface KeyFacts {
  key: string;
  holdsFind: boolean;
  role: 'sensitive' | 'label' | 'labelled' | undefined;
}

/** Each find becomes `[redacted:KIND]`, and is added to `counts`. */
export function redactText(text: string, kinds: Iterable<SensitiveKind>, counts?: SensitiveCounts): string {
  return new Redactor(kinds, counts).text(text);
}

/** Redacts the many texts of one value or one call. */
export class Redactor {
  /** Also the kind of a find that lay inside another. */
  readonly kindsFound = new Set<SensitiveKind>();
  private readonly search: Search;
  /** Records repeat their keys, and a value follows its key. */
  private readonly keys = new Map<string, KeyFacts>();
  private lastKey: KeyFacts | undefined;

  constructor(
    kinds: Iterable<SensitiveKind>,
    public counts: SensitiveCounts = {},
    otherKeywords: string[] = [],
  ) {
    this.search = Search.for(kinds, [MARK, ...otherKeywords]);
  }

  /**
   * Where the next keyword ends, or else the text's length. Each find, sensitive name and mark holds a keyword, also
   * once it is written as JSON, so what has none need not be read.
   */
  nextKeyword(text: string, from: number): number {
    return this.search.keywords.next(text, from);
  }

  /** It sets the member's label if the text is one, for the members after it. */
  text(text: string, member?: Member): string {
    if (member?.key === undefined) return this.redact(text);
    const { role } = this.factsOf(member.key);
    if (this.isLabel(member.key, text)) member.label = text;
    return this.redact(text, role === 'sensitive' ? member.key : role === 'labelled' ? member.label : undefined);
  }

  /** The label that an object starts with, if it is this member's value. */
  labelOfObjectIn({ key }: Member): string | undefined {
    return key !== undefined && this.isSensitive(key) ? key : undefined;
  }

  isSensitive(key: string): boolean {
    return this.factsOf(key).role === 'sensitive';
  }

  /** Whether this member gives its object a sensitive name. */
  isLabel(key: string, text: string): boolean {
    return this.factsOf(key).role === 'label' && this.search.readsName(text);
  }

  key(key: string): string {
    return this.factsOf(key).holdsFind ? this.redact(key) : key;
  }

  private factsOf(key: string): KeyFacts {
    let facts = key === this.lastKey?.key ? this.lastKey : this.keys.get(key);
    if (!facts) {
      const role = LABEL_KEY.test(key) ? 'label' : LABELLED_KEY.test(key) ? 'labelled' : undefined;
      const isSensitive = !role && this.search.readsName(key);
      facts = { key, holdsFind: this.search.finds(key).length > 0, role: isSensitive ? 'sensitive' : role };
      if (this.keys.size < REMEMBERED_KEYS) this.keys.set(key, facts);
    }
    return (this.lastKey = facts);
  }

  /** Finds that overlap become one, of the first one's kind. */
  private redact(text: string, name?: string): string {
    const finds = this.search.finds(text, name);
    if (finds.length === 0) return text;
    let redacted = '';
    let copied = 0;
    for (const { start, end, kind } of finds.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
      this.kindsFound.add(kind);
      if (start >= copied) {
        redacted += `${text.slice(copied, start)}${MARK}${kind}]`;
        this.counts[kind] = (this.counts[kind] ?? 0) + 1;
      }
      copied = Math.max(copied, end);
    }
    return redacted + text.slice(copied);
  }
}

/** Keeps one object's redacted keys apart: `[redacted:email]`, `[redacted:email] (2)`, and so on. */
export class UniqueKeys {
  private readonly uses = new Map<string, number>();

  static mayCollide(key: string): boolean {
    return key.length > MARK.length && key.includes(MARK);
  }

  take(key: string): string {
    let unique = key;
    let uses = this.uses.get(key) ?? 1;
    while (this.uses.has(unique)) unique = `${key} (${++uses})`;
    this.uses.set(unique, 1).set(key, uses);
    return unique;
  }
}
