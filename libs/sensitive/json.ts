import { SENSITIVE_KINDS, type Json, type JsonObject, type SensitiveCounts, type SensitiveKind } from '#contracts';
import { stringifyJson } from '#json';
import { Redactor, UniqueKeys } from './redactor.js';

/** An array or object whose members are being redacted. */
interface OpenContainer {
  source: Json[] | JsonObject;
  keys: string[] | undefined;
  values: Json[];
  next: number;
  changed: boolean;
  /** The key that an array is under, which its items share. */
  name: string | undefined;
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

/** A loop, since recursion would overflow the stack on a deeply nested value. */
function redactWith(redactor: Redactor, value: Json): Json {
  const outer: OpenContainer[] = [];
  for (let inside = open([value], undefined); ;) {
    let redacted: Json;
    if (inside.next < inside.values.length) {
      const item = inside.values[inside.next]!;
      const name = inside.keys?.[inside.next] ?? inside.name;
      if (isContainer(item)) {
        outer.push(inside);
        inside = open(item, name);
        continue;
      }
      const text = textOf(item);
      redacted = redactor.text(text, name);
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

function open(source: Json[] | JsonObject, name: string | undefined): OpenContainer {
  const keys = Array.isArray(source) ? undefined : Object.keys(source);
  return {
    source,
    keys,
    values: Array.isArray(source) ? [...source] : Object.values(source),
    next: 0,
    changed: false,
    name,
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
