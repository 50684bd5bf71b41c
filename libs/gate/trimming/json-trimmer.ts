import { LIMITS } from '#contracts';
import { checkParsedSize, endOfString } from '#json';
import { MASKED, mask, stricter, type FieldRule } from '#obligations';
import { UniqueKeys, type Redactor } from '#sensitive';
import { isBase64 } from './blob.js';

/** JSON in a string in JSON is followed this deep, which keeps the time linear. A deeper string is masked whole. */
const MAX_QUOTING = 6;
const [SPACE, QUOTE, COMMA, COLON] = [0x20, 0x22, 0x2c, 0x3a];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const LOOKS_LIKE_JSON = /^\s*[[{"]/;
/** Stricter than `LOOKS_LIKE_JSON`, since redaction tries every string, and a failed parse is slow. */
const STARTS_AS_JSON = /^\s*(?:\{\s*"|\[\s*(?:["{[]|-?\d[\d.eE+-]*\s*[,\]]|true|false|null)|")/;
/** Base64 of this length in `data` or `blob` is the copy of an image, in which a chance find would do damage. */
const SHORTEST_IMAGE = 1024;

/** How structured values become JSON text and back. Replace it to carry numbers that a double can't hold. */
export interface JsonCodec {
  stringify(value: unknown): string | undefined;
  parse(text: string): unknown;
}

interface JsonContainer {
  isObject: boolean;
  /** The rule for everything inside it. */
  rule: FieldRule | undefined;
  /** Where the member being removed starts, while its value is read. */
  removingFrom?: number;
  hasKeptMember?: boolean;
  /** The key of the member being read. An array has that of the member that holds it. */
  key?: string;
  redactedKeys?: UniqueKeys;
}

/**
 * Removes and masks fields, and redacts, by editing JSON text in one pass. Whatever it doesn't hide stays byte for byte,
 * so large numbers keep their value and a repeated key is trimmed each time. It uses no recursion, whatever the depth.
 */
export class JsonTrimmer {
  valuesChanged = 0;
  readonly fieldsFound = new Set<string>();
  private readonly quotedField: RegExp;

  constructor(
    private readonly fields: ReadonlyMap<string, FieldRule>,
    private readonly secret: string | undefined,
    private readonly redactor?: Redactor,
  ) {
    const names = [...fields.keys()].map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    this.quotedField = new RegExp(`["'](?:${names.join('|') || '(?!)'})\\\\*["']\\s*:`);
  }

  /** The trimmed text, or undefined if it is not a JSON object or array. `onHide` receives each hidden value. */
  document(text: string, onHide?: (value: string) => void): string | undefined {
    return isDocument(text) ? this.trim(text.trim(), onHide) : undefined;
  }

  /** A value that has no find is not copied. */
  value(value: unknown, codec: JsonCodec): unknown {
    const json = codec.stringify(value);
    if (json === undefined) return undefined;
    const trimmed = this.trim(json);
    return this.redactor && trimmed === json ? value : codec.parse(trimmed);
  }

  /** Redacts any text. JSON and JSON lines are read as such, so that they stay valid and no escape hides a find. */
  redact(text: string, key?: string, quoting = 0): string {
    const redactor = this.redactor!;
    if (text.length >= SHORTEST_IMAGE && (key === 'data' || key === 'blob') && isBase64(text)) return text;
    const first = text.charCodeAt(0);
    const mayBeJson =
      first === OPEN_OBJECT || first === OPEN_ARRAY || first === QUOTE || first <= SPACE || first === 0xfeff;
    if (!mayBeJson || !STARTS_AS_JSON.test(text)) return redactor.text(text, key);
    const json = text.trim();
    if ('}]"'.includes(json.at(-1)!) && isJson(json)) {
      if (quoting > MAX_QUOTING) return MASKED;
      const redacted = this.trim(json, undefined, quoting, key);
      return redacted === json ? text : text.replace(json, () => redacted);
    }
    if (!json.includes('\n') || /\n[^{\r\n]/.test(json)) return redactor.text(text, key);
    return text.replace(/[^\n]+/g, (line) => this.redact(line, key, quoting));
  }

  /** `json` must be valid. */
  trim(json: string, onHide?: (value: string) => void, quoting = 0, key?: string): string {
    const pieces: string[] = [];
    let copied = 0;
    const replace = (from: number, to: number, text: string): void => {
      pieces.push(json.slice(copied, from), text);
      copied = to;
    };
    const outer: JsonContainer[] = [];
    let inside: JsonContainer = { isObject: false, rule: undefined, key };
    let rule: FieldRule | undefined;
    let expectsKey = false;
    let comma = -1;

    for (let start = 0, end = 1; start < json.length; start = end++) {
      const char = json.charCodeAt(start);
      if (char <= SPACE || char === COLON) continue;
      if (char === COMMA || char === OPEN_OBJECT || char === OPEN_ARRAY) {
        if (char !== COMMA) {
          outer.push(inside);
          inside = { isObject: char === OPEN_OBJECT, rule, key: inside.key };
        }
        comma = char === COMMA ? start : -1;
        expectsKey = inside.isObject;
        rule = inside.rule;
        continue;
      }
      if (char === CLOSE_OBJECT || char === CLOSE_ARRAY) {
        inside = outer.pop()!;
      } else {
        end = char === QUOTE ? endOfString(json, start) : endOfBareValue(json, start);
        const text = char === QUOTE ? unquote(json, start, end) : json.slice(start, end);
        if (expectsKey) {
          expectsKey = false;
          rule = this.ruleFor(text, inside.rule);
          if (inside.rule === 'REMOVE') continue;
          if (rule === 'REMOVE') {
            inside.removingFrom = comma < 0 ? start : comma;
          } else {
            if (comma >= 0 && !inside.hasKeptMember) replace(comma, comma + 1, '');
            inside.hasKeptMember = true;
            const redacted = this.redactor ? redactKey(text, inside, this.redactor) : text;
            if (redacted !== text) replace(start, end, JSON.stringify(redacted));
          }
          continue;
        }
        if (rule === undefined) {
          let trimmed = char === QUOTE && this.fields.size > 0 ? this.trimQuoted(text, onHide, quoting) : text;
          if (this.redactor) trimmed = this.redact(trimmed, inside.key, quoting + 1);
          if (trimmed !== text) replace(start, end, JSON.stringify(trimmed));
        } else if (json[start] !== 'n') {
          onHide?.(text);
          if (rule !== 'REMOVE') {
            replace(start, end, JSON.stringify(mask(text, rule, this.secret)));
            this.valuesChanged++;
          }
        }
      }
      if (inside.removingFrom !== undefined) {
        replace(inside.removingFrom, end, '');
        inside.removingFrom = undefined;
        this.valuesChanged++;
      }
    }
    return copied === 0 ? json : pieces.join('') + json.slice(copied);
  }

  private ruleFor(key: string, inherited: FieldRule | undefined): FieldRule | undefined {
    const own = this.fields.size > 0 ? this.fields.get(key) : undefined;
    if (own === undefined) return inherited;
    this.fieldsFound.add(key);
    return stricter(inherited, own);
  }

  /** A string that holds JSON is trimmed too. One that holds a hidden field in broken or partial JSON is masked whole. */
  private trimQuoted(text: string, onHide: ((value: string) => void) | undefined, quoting: number): string {
    const namesField = this.quotedField.test(text);
    // Only an escape can spell a field's name in another way.
    if (!namesField && !text.includes('\\')) return text;
    const holdsJson = LOOKS_LIKE_JSON.test(text) && isJson(text.trim());
    if (holdsJson && quoting < MAX_QUOTING) {
      const json = text.trim();
      const trimmed = this.trim(json, onHide, quoting + 1);
      return trimmed === json ? text : trimmed;
    }
    if (!holdsJson && !namesField) return text;
    this.valuesChanged++;
    return MASKED;
  }
}

function redactKey(key: string, object: JsonContainer, redactor: Redactor): string {
  object.key = key;
  const redacted = redactor.key(key);
  return UniqueKeys.mayCollide(redacted) ? (object.redactedKeys ??= new UniqueKeys()).take(redacted) : redacted;
}

/** Whether the text is a JSON object or array, with or without a byte order mark. */
export function isDocument(text: string): boolean {
  return /^\s*[[{]/.test(text) && isJson(text.trim());
}

/** Throws TOO_LARGE if parsing would take far more memory than the text does. */
function isJson(text: string): boolean {
  checkParsedSize(text, Math.max(Buffer.byteLength(text), LIMITS.requestBytes));
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function endOfBareValue(json: string, start: number): number {
  for (let at = start + 1; at < json.length; at++) {
    const char = json.charCodeAt(at);
    if (char <= SPACE || char === COMMA || char === CLOSE_ARRAY || char === CLOSE_OBJECT) return at;
  }
  return json.length;
}

function unquote(json: string, start: number, end: number): string {
  const text = json.slice(start + 1, end - 1);
  return text.includes('\\') ? (JSON.parse(json.slice(start, end)) as string) : text;
}
