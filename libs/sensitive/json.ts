import { SENSITIVE_KINDS, type Json, type JsonObject, type SensitiveCounts, type SensitiveKind } from '#contracts';
import { stringifyJson } from '#json';
import { Redactor, UniqueKeys, type Member } from './redactor.js';

/** An array or object whose members are being redacted. An array's items share the key that it is under. */
interface OpenContainer extends Member {
  source: Json[] | JsonObject;
  keys: string[] | undefined;
  values: Json[];
  next: number;
  changed: boolean;
}

/** The kinds of sensitive text anywhere in the keys and values, in the order of `SENSITIVE_KINDS`. */
export function kindsIn(value: Json): SensitiveKind[] {
  const redactor = new Redactor(SENSITIVE_KINDS);
  redactWith(redactor, value);
  return SENSITIVE_KINDS.filter((kind) => redactor.kindsFound.has(kind));
}

/**
 * Redacts keys and values at any depth, and adds the finds to `counts`. A number that is a find becomes a string.
 * It never changes its input, and each part that holds no find is returned as it is.
 */
export function redactJson(value: Json, kinds: Iterable<SensitiveKind>, counts?: SensitiveCounts): Json {
  return redactWith(new Redactor(kinds, counts), value);
}

/** `redact` is for the values. It is a loop, since recursion would overflow the stack on a deeply nested value. */
export function redactWith(
  redactor: Redactor,
  value: Json,
  redact = (text: string, member: Member): string => redactor.text(text, member),
): Json {
  const outer: OpenContainer[] = [];
  for (let inside = open([value], {}, redactor); ;) {
    let redacted: Json;
    if (inside.next < inside.values.length) {
      const item = inside.values[inside.next]!;
      if (inside.keys) inside.key = inside.keys[inside.next];
      if (isContainer(item)) {
        outer.push(inside);
        inside = open(item, inside, redactor);
        continue;
      }
      const text = textOf(item);
      redacted = redact(text, inside);
      if (redacted === text) redacted = item;
    } else {
      if (outer.length === 0) return inside.values[0]!;
      redacted = close(inside, redactor);
      inside = outer.pop()!;
    }
    inside.changed ||= redacted !== inside.values[inside.next];
    inside.values[inside.next++] = redacted;
  }
}

function open(source: Json[] | JsonObject, member: Member, redactor: Redactor): OpenContainer {
  const keys = Array.isArray(source) ? undefined : Object.keys(source);
  return {
    source,
    keys,
    values: Array.isArray(source) ? [...source] : Object.values(source),
    next: 0,
    changed: false,
    key: member.key,
    label: keys ? redactor.labelOfObjectIn(member) : member.label,
  };
}

function close({ source, keys, values, changed }: OpenContainer, redactor: Redactor): Json {
  if (!keys) return changed ? values : source;
  const redactedKeys = keys.map((key) => redactor.key(key));
  if (!changed && redactedKeys.every((key, index) => key === keys[index])) return source;
  const unique = new UniqueKeys();
  return Object.fromEntries(
    redactedKeys.map((key, index) => [UniqueKeys.mayCollide(key) ? unique.take(key) : key, values[index]!]),
  );
}

/** A number too long for a double is an object with `toJSON`. */
function isContainer(value: Json): value is Json[] | JsonObject {
  return typeof value === 'object' && value !== null && typeof (value as { toJSON?: unknown }).toJSON !== 'function';
}

function textOf(value: Json): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'number') return String(value);
  return typeof value === 'object' && value !== null ? stringifyJson(value) : '';
}
