import type { Json } from '#contracts';
import { MASKED } from '#obligations';
import { UniqueKeys, redactWith, type Member, type Redactor } from '#sensitive';
import { editTextBlob } from './blob.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  MAX_QUOTING,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
  endOfPlainMembers,
  endOfToken,
  isJson,
  textOfToken,
  type JsonCodec,
} from './json-text.js';

/** Servers copy a block's base64 into structured content under these keys. The `Redactor` must have them as keywords. */
export const JSON_KEYWORDS = ['"data', '"blob'];
const ONE_RUN_OF_BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
/** Base64 of this length that is no text is an image or the like, in which a chance find would do damage. */
const SHORTEST_IMAGE = 1024;
/** It ends the walk round a circular value. */
const DEEPEST_PLAIN = 100;

/** An open array or object. Its `key` is set only once something needs it. */
interface Container extends Member {
  isObject: boolean;
  /** Where the key of the member being read starts, or -1. An array has that of the member that holds it. */
  keyStart: number;
  redactedKeys: UniqueKeys | undefined;
}

/** Redacts any text. JSON and JSON lines are edited in place, so that they stay valid and no escape hides a find. */
export class JsonRedactor {
  constructor(private readonly redactor: Redactor) {}

  /** A value that has no find is not copied. */
  value(value: unknown, codec: JsonCodec): unknown {
    // Writing it as JSON and parsing it again takes twice the time.
    if (isPlainJson(value, 0))
      return redactWith(this.redactor, value as Json, { redact: (text, member) => this.memberValue(text, member, 1) });
    const json = codec.stringify(value);
    if (json === undefined) return undefined;
    const redacted = this.edit(json, {}, 0, this.redactor.nextKeyword(json, 0));
    return redacted === json ? value : codec.parse(redacted);
  }

  text(text: string, member: Member = {}, quoting = 0): string {
    const { redactor } = this;
    const first = text.charCodeAt(0);
    const mayBeJson =
      first === OPEN_OBJECT || first === OPEN_ARRAY || first === QUOTE || first <= SPACE || first === 0xfeff;
    if (!mayBeJson || !/^\s*[[{"]/.test(text)) return redactor.text(text, member);
    const json = text.trim();
    const keyword = redactor.nextKeyword(json, 0);
    if (member.key === undefined && keyword === json.length) return text;
    if ('}]"'.includes(json.at(-1)!) && isJson(json)) {
      if (quoting > MAX_QUOTING) return MASKED;
      const redacted = this.edit(json, member, quoting, keyword);
      return redacted === json
        ? text
        : text.slice(0, text.length - text.trimStart().length) + redacted + text.slice(text.trimEnd().length);
    }
    if (!json.includes('\n') || /\n[^{\r\n]/.test(json)) return redactor.text(text, member);
    return text.replace(/[^\n]+/g, (line) => this.text(line, member, quoting));
  }

  /** `json` must be valid, and `keyword` is its first. A token is read only if it holds a keyword, or if its key or label does. */
  private edit(json: string, { key, label }: Member, quoting: number, keyword: number): string {
    const { redactor } = this;
    const outer: Container[] = [];
    let inside: Container = { isObject: false, key, label, keyStart: -1, redactedKeys: undefined };
    let edited = '';
    let copied = 0;
    let expectsKey = false;

    for (let start = 0, end = 1; start < json.length; start = end++) {
      const char = json.charCodeAt(start);
      if (char <= SPACE || char === COLON) continue;
      if (char === COMMA) {
        expectsKey = inside.isObject;
      } else if (char === OPEN_OBJECT || char === OPEN_ARRAY) {
        outer.push(inside);
        expectsKey = char === OPEN_OBJECT;
        inside = {
          isObject: expectsKey,
          key: inside.key,
          label: expectsKey ? redactor.labelOfObjectIn(inside) : inside.label,
          keyStart: inside.keyStart,
          redactedKeys: undefined,
        };
      } else if (char === CLOSE_OBJECT || char === CLOSE_ARRAY) {
        inside = outer.pop()!;
      } else {
        if (keyword < start) keyword = redactor.nextKeyword(json, start);
        if (expectsKey && inside.label === undefined) {
          end = start + endOfPlainMembers(json.slice(start, keyword), 0);
          if (end > start) continue;
        }
        end = endOfToken(json, start);
        const isKey = expectsKey;
        expectsKey = false;
        if (isKey) {
          inside.key = undefined;
          inside.keyStart = start;
        }
        if (keyword >= end && inside.key === undefined && inside.label === undefined) continue;

        const text = textOfToken(json, start, end);
        if (!isKey && inside.keyStart >= 0)
          inside.key ??= textOfToken(json, inside.keyStart, endOfToken(json, inside.keyStart));
        const redacted = isKey ? this.key(text, inside) : this.memberValue(text, inside, quoting + 1);
        if (redacted === text) continue;
        edited += json.slice(copied, start) + JSON.stringify(redacted);
        copied = end;
      }
    }
    return copied === 0 ? json : edited + json.slice(copied);
  }

  private key(key: string, object: Container): string {
    object.key = key;
    const redacted = this.redactor.key(key);
    return UniqueKeys.mayCollide(redacted) ? (object.redactedKeys ??= new UniqueKeys()).take(redacted) : redacted;
  }

  private memberValue(text: string, member: Member, quoting: number): string {
    if (text.length >= 8 && (member.key === 'data' || member.key === 'blob') && ONE_RUN_OF_BASE64.test(text)) {
      const edited = editTextBlob(text, '', (decoded) =>
        quoting > MAX_QUOTING ? MASKED : this.text(decoded, {}, quoting),
      );
      if (edited !== text || text.length >= SHORTEST_IMAGE) return edited;
    }
    return this.text(text, member, quoting);
  }
}

/** Whether the value holds exactly what its JSON does. */
function isPlainJson(value: unknown, depth: number): boolean {
  if (typeof value !== 'object') return typeof value !== 'function' && typeof value !== 'bigint';
  if (value === null) return true;
  if (depth > DEEPEST_PLAIN || 'toJSON' in value) return false;
  if (Array.isArray(value)) return value.every((item) => isPlainJson(item, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) if (!isPlainJson((value as Record<string, unknown>)[key], depth + 1)) return false;
  return true;
}
