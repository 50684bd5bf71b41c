import { SENSITIVE_KINDS, type Json, type JsonObject, type SensitiveCounts, type SensitiveKind } from '#contracts';
import { stringifyJson } from '#json';
import { Redactor, UniqueKeys, type Member } from './redactor.js';

const OPTION = /^--?(?!no-)[a-z][\w-]{2,31}$/i;
/** Another option or a command, which an approver must still see. */
const NOT_A_VALUE = /^-|\s/;

/** An array or object whose members are being redacted. */
interface OpenContainer extends Member {
  source: Json[] | JsonObject;
  keys: string[] | undefined;
  /** The key that it is under, which an array's items share. */
  ownKey: string | undefined;
  values: Json[];
  next: number;
  changed: boolean;
}

interface Reading {
  /** For the values. */
  redact?: (text: string, member: Member) => string;
  /** Also finds a `value` before its `name`, and an option's value in a list. A result is read in one pass, which can't. */
  isArguments?: boolean;
}

/** The kinds of sensitive text anywhere in the keys and values of arguments, in the order of `SENSITIVE_KINDS`. */
export function kindsIn(value: Json): SensitiveKind[] {
  const redactor = new Redactor(SENSITIVE_KINDS);
  redactWith(redactor, value, { isArguments: true });
  return SENSITIVE_KINDS.filter((kind) => redactor.kindsFound.has(kind));
}

/**
 * Redacts keys and values at any depth, and adds the finds to `counts`. A number that is a find becomes a string.
 * It never changes its input, and each part that holds no find is returned as it is.
 */
export function redactJson(value: Json, kinds: Iterable<SensitiveKind>, counts?: SensitiveCounts): Json {
  return redactWith(new Redactor(kinds, counts), value);
}

/** A call's arguments as they may be stored: without secrets and cards. */
export function redactArguments(args: JsonObject): JsonObject {
  return redactWith(new Redactor(['secret', 'card']), args, { isArguments: true }) as JsonObject;
}

/** It is a loop, since recursion would overflow the stack on a deeply nested value. */
export function redactWith(
  redactor: Redactor,
  value: Json,
  { redact = (text, member) => redactor.text(text, member), isArguments }: Reading = {},
): Json {
  const outer: OpenContainer[] = [];
  for (let inside = open([value], {}, redactor); ;) {
    let redacted: Json;
    if (inside.next < inside.values.length) {
      const item = inside.values[inside.next]!;
      if (inside.keys) inside.key = inside.keys[inside.next];
      else if (isArguments) inside.key = optionBefore(inside, redactor) ?? inside.ownKey;
      if (isContainer(item)) {
        outer.push(inside);
        inside = open(item, inside, redactor);
        if (isArguments) inside.label ??= laterLabel(inside, redactor);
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
    ownKey: member.key,
    label: keys ? redactor.labelOfObjectIn(member) : member.label,
  };
}

/** The members of `{name, value}` may come in either order. */
function laterLabel({ keys = [], values }: OpenContainer, redactor: Redactor): string | undefined {
  for (let at = 1; at < keys.length; at++) {
    const value = values[at];
    if (typeof value === 'string' && redactor.isLabel(keys[at]!, value)) return value;
  }
  return undefined;
}

/** The sensitive option whose value the next item is, in a program's arguments such as `["--password", "…"]`. */
function optionBefore({ source, next }: OpenContainer, redactor: Redactor): string | undefined {
  if (next === 0) return undefined;
  const before = (source as Json[])[next - 1];
  if (typeof before !== 'string' || before[0] !== '-' || !OPTION.test(before)) return undefined;
  const item = (source as Json[])[next];
  return !(typeof item === 'string' && NOT_A_VALUE.test(item)) && redactor.isSensitive(before) ? before : undefined;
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
