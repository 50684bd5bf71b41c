import type { SensitiveCounts, SensitiveKind } from '#contracts';
import { Search } from './search.js';

const MARK = '[redacted:';
/** As in `{"name": "DB_PASSWORD", "value": "…"}`, where one member names the next. */
const NAME_KEYS = new Set(['name', 'Name', 'key', 'Key']);
const REMEMBERED_KEYS = 1000;

/** Each find becomes `[redacted:KIND]`, and is added to `counts`. */
export function redactText(text: string, kinds: Iterable<SensitiveKind>, counts?: SensitiveCounts): string {
  return new Redactor(kinds, counts).text(text);
}

/** Redacts the many texts of one value or one call. */
export class Redactor {
  /** Also the kind of a find that lay inside another. */
  readonly kindsFound = new Set<SensitiveKind>();
  private readonly search: Search;
  private lastName: string | undefined;
  /** Keys that hold no find, since records repeat theirs, and whether each says that its value is sensitive. */
  private readonly plainKeys = new Map<string, boolean>();

  constructor(
    kinds: Iterable<SensitiveKind>,
    public counts: SensitiveCounts = {},
  ) {
    this.search = Search.for(kinds);
  }

  /** `key` is that of the member whose value the text is. */
  text(text: string, key?: string): string {
    const name = key === 'value' || key === 'Value' ? this.lastName : key;
    this.lastName = NAME_KEYS.has(key!) ? text : undefined;
    const isNamed = name !== undefined && (this.plainKeys.get(name) ?? this.search.readsName(name));
    return this.redact(text, isNamed ? name : undefined);
  }

  key(key: string): string {
    if (this.plainKeys.has(key)) return key;
    const redacted = this.redact(key);
    if (redacted === key && this.plainKeys.size < REMEMBERED_KEYS) this.plainKeys.set(key, this.search.readsName(key));
    return redacted;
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
    return key.includes(MARK);
  }

  take(key: string): string {
    let unique = key;
    let uses = this.uses.get(key) ?? 1;
    while (this.uses.has(unique)) unique = `${key} (${++uses})`;
    this.uses.set(unique, 1).set(key, uses);
    return unique;
  }
}
