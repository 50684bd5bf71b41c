import type { SensitiveCounts, SensitiveKind } from '#contracts';
import { Search } from './search.js';

const MARK = '[redacted:';
const REMEMBERED_KEYS = 1000;

/** What a key says of its value. In `{"name": "DB_PASSWORD", "value": "…"}` one member names the next. */
interface KeyFacts {
  key: string;
  holdsFind: boolean;
  role: 'sensitive' | 'namesNext' | 'namedByLast' | undefined;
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
  private lastName: string | undefined;

  constructor(
    kinds: Iterable<SensitiveKind>,
    public counts: SensitiveCounts = {},
  ) {
    this.search = Search.for(kinds);
  }

  /** `key` is that of the member whose value the text is. */
  text(text: string, key?: string): string {
    const role = key === undefined ? undefined : this.factsOf(key).role;
    const name =
      role === 'namedByLast' && this.lastName && this.search.readsName(this.lastName) ? this.lastName : undefined;
    this.lastName = role === 'namesNext' ? text : undefined;
    return this.redact(text, role === 'sensitive' ? key : name);
  }

  key(key: string): string {
    return this.factsOf(key).holdsFind ? this.redact(key) : key;
  }

  private factsOf(key: string): KeyFacts {
    let facts = key === this.lastKey?.key ? this.lastKey : this.keys.get(key);
    if (!facts) {
      const role = /^(?:name|key)$/i.test(key) ? 'namesNext' : /^value$/i.test(key) ? 'namedByLast' : undefined;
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
