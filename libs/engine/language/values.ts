import { formatRef, type EntityRef } from '#contracts';

/** A Long is a number while that is exact, and a bigint only beyond, so `===` compares any two. */
export type Long = number | bigint;
export type Value = boolean | string | Long | Uid | SetValue | RecordValue | Extension;

/** Ends the evaluation of one policy. Not an Error: capturing a stack would cost more than the decision. */
export class EvaluationError {
  constructor(readonly message: string) {}
}

/** The result of `work`, or the evaluation error that ended it. */
export function attempt<T>(work: () => T): T | EvaluationError {
  try {
    return work();
  } catch (failure) {
    if (failure instanceof EvaluationError) return failure;
    throw failure;
  }
}

/** A policy read an argument that does not fit its type. */
export class Unreadable extends EvaluationError {}

/** Thrown when a policy reads data that the caller of the engine does not have. */
export const WITHHELD = new EvaluationError('the data was withheld');

export class Uid implements EntityRef {
  constructor(
    readonly type: string,
    readonly id: string,
  ) {}
}

export function sameUid(a: EntityRef, b: EntityRef): boolean {
  return a.id === b.id && a.type === b.type;
}

export type ExtensionKind = 'ipaddr' | 'decimal' | 'datetime' | 'duration';

export class Extension {
  constructor(
    readonly kind: ExtensionKind,
    /** Ten-thousandths for a decimal, milliseconds for a datetime or duration, and the bits of an address. */
    readonly amount: bigint,
    /** What it was made from, unless it was computed. */
    readonly text?: string,
    /** Of an address: 32 or 128. */
    readonly width = 0,
    readonly prefix = 0,
  ) {}
}

export abstract class RecordValue {
  abstract get(name: string): Value | undefined;
  abstract names(): Iterable<string>;

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  /** These are a tool's arguments or an object among them, and its schema allows this member without naming it. */
  isUntyped(_name: string): boolean {
    return false;
  }
}

export class MapRecord extends RecordValue {
  constructor(private readonly fields: ReadonlyMap<string, Value>) {
    super();
  }

  get(name: string): Value | undefined {
    return this.fields.get(name);
  }

  names(): Iterable<string> {
    return this.fields.keys();
  }
}

const SCANNED_SIZE = 16;

export class SetValue {
  private index: Set<string> | undefined = undefined;
  private asked = false;

  /** The items may repeat. */
  constructor(readonly items: readonly Value[]) {}

  contains(value: Value): boolean {
    // An index pays only for a large set that is asked more than once.
    const scan = typeof value !== 'object' && (this.items.length <= SCANNED_SIZE || !this.asked);
    this.asked = true;
    if (scan) return this.items.includes(value);
    return this.keys().has(keyOf(value));
  }

  containsAll(other: SetValue): boolean {
    return other.items.every((item) => this.contains(item));
  }

  containsAny(other: SetValue): boolean {
    const [fewer, more] = other.items.length <= this.items.length ? [other, this] : [this, other];
    return fewer.items.some((item) => more.contains(item));
  }

  keys(): ReadonlySet<string> {
    return (this.index ??= new Set(this.items.map(keyOf)));
  }
}

/** Equal for two values exactly when Cedar holds them equal. */
function keyOf(value: Value): string {
  if (typeof value === 'string') return `"${value.length}"${value}`;
  if (typeof value !== 'object') return String(value);
  if (value instanceof Uid) return `@${formatRef(value)}`;
  if (value instanceof Extension) return `${value.kind}(${value.amount}/${value.prefix}/${value.width})`;
  if (value instanceof SetValue) return `[${[...value.keys()].sort().join()}]`;
  const fields = [...value.names()].sort().map((name) => `${keyOf(name)}:${keyOf(value.get(name)!)}`);
  return `{${fields.join()}}`;
}

export function equal(a: Value, b: Value): boolean {
  if (typeof a !== 'object' || typeof b !== 'object') return a === b;
  if (a instanceof Uid) return b instanceof Uid && sameUid(a, b);
  return typeName(a) === typeName(b) && keyOf(a) === keyOf(b);
}

export function typeName(value: Value): string {
  if (typeof value === 'string') return 'a string';
  if (typeof value === 'boolean') return 'a boolean';
  if (typeof value !== 'object') return 'a Long';
  if (value instanceof Uid) return 'an entity';
  if (value instanceof Extension) return `${value.kind === 'ipaddr' ? 'an' : 'a'} ${value.kind}`;
  return value instanceof SetValue ? 'a set' : 'a record';
}

export function wrongType(expected: string, value: Value): never {
  throw new EvaluationError(`expected ${expected}, got ${typeName(value)}`);
}

export function asBoolean(value: Value): boolean {
  return typeof value === 'boolean' ? value : wrongType('a boolean', value);
}

export function asString(value: Value): string {
  return typeof value === 'string' ? value : wrongType('a string', value);
}

export function asLong(value: Value): Long {
  return typeof value === 'number' || typeof value === 'bigint' ? value : wrongType('a Long', value);
}

export function asUid(value: Value): Uid {
  return value instanceof Uid ? value : wrongType('an entity', value);
}

export function asSet(value: Value): SetValue {
  return value instanceof SetValue ? value : wrongType('a set', value);
}

export function within64Bits(amount: bigint): bigint {
  if (BigInt.asIntN(64, amount) !== amount) throw new EvaluationError('the result overflows 64 bits');
  return amount;
}

export function toLong(amount: bigint): Long {
  const number = Number(within64Bits(amount));
  return Number.isSafeInteger(number) ? number : amount;
}
