import { MASKED, mask, stricter, type FieldRule } from '#obligations';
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
  checkSize,
  endOfToken,
  isDocument,
  isJson,
  textOfToken,
  type JsonCodec,
} from './json-text.js';

const LOOKS_LIKE_JSON = /^\s*[[{"]/;

interface JsonContainer {
  isObject: boolean;
  /** The rule for everything inside it. */
  rule: FieldRule | undefined;
  /** Where the member being removed starts, while its value is read. */
  removingFrom?: number;
  hasKeptMember?: boolean;
}

/**
 * Removes and masks fields by editing JSON text in one pass. Whatever it doesn't hide stays byte for byte,
 * so large numbers keep their value and a repeated key is trimmed each time. It uses no recursion, whatever the depth.
 */
export class JsonTrimmer {
  valuesChanged = 0;
  readonly fieldsFound = new Set<string>();
  private readonly quotedField: RegExp;

  constructor(
    private readonly fields: ReadonlyMap<string, FieldRule>,
    private readonly secret: string | undefined,
  ) {
    const names = [...fields.keys()].map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    this.quotedField = new RegExp(`["'](?:${names.join('|') || '(?!)'})\\\\*["']\\s*:`);
  }

  /** The trimmed text, or undefined if it is not a JSON object or array. `onHide` receives each hidden value. */
  document(text: string, onHide?: (value: string) => void): string | undefined {
    return isDocument(text) ? this.trim(text.trim(), onHide) : undefined;
  }

  value(value: unknown, codec: JsonCodec): unknown {
    const json = codec.stringify(value);
    return json === undefined ? undefined : codec.parse(this.trim(json));
  }

  /** `json` must be valid. */
  trim(json: string, onHide?: (value: string) => void, quoting = 0): string {
    const pieces: string[] = [];
    let copied = 0;
    const replace = (from: number, to: number, text: string): void => {
      pieces.push(json.slice(copied, from), text);
      copied = to;
    };
    const outer: JsonContainer[] = [];
    let inside: JsonContainer = { isObject: false, rule: undefined };
    let rule: FieldRule | undefined;
    let expectsKey = false;
    let comma = -1;

    for (let start = 0, end = 1; start < json.length; start = end++) {
      const char = json.charCodeAt(start);
      if (char <= SPACE || char === COLON) continue;
      if (char === COMMA || char === OPEN_OBJECT || char === OPEN_ARRAY) {
        if (char !== COMMA) {
          outer.push(inside);
          inside = { isObject: char === OPEN_OBJECT, rule };
        }
        comma = char === COMMA ? start : -1;
        expectsKey = inside.isObject;
        rule = inside.rule;
        continue;
      }
      if (char === CLOSE_OBJECT || char === CLOSE_ARRAY) {
        inside = outer.pop()!;
      } else {
        end = endOfToken(json, start);
        const text = textOfToken(json, start, end);
        if (expectsKey) {
          expectsKey = false;
          rule = this.ruleFor(text, inside.rule);
          if (inside.rule === 'REMOVE') continue;
          if (rule === 'REMOVE') {
            inside.removingFrom = comma < 0 ? start : comma;
          } else {
            if (comma >= 0 && !inside.hasKeptMember) replace(comma, comma + 1, '');
            inside.hasKeptMember = true;
          }
          continue;
        }
        if (rule === undefined) {
          const trimmed = char === QUOTE && this.fields.size > 0 ? this.trimQuoted(text, onHide, quoting) : text;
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
    const holdsJson = LOOKS_LIKE_JSON.test(text) && isJson(checkSize(text.trim()));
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
