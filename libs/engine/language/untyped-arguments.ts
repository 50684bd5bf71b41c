import { looseName } from '#tool-schema';
import { childrenOf, pathOf, type Expr } from './syntax.js';
import { attempt, RecordValue, SetValue, Unreadable, typeName, type Value } from './values.js';

const EQUALITY = new Set(['==', '!=']);
const MEMBERSHIP = new Set(['contains', 'containsAll', 'containsAny']);

/** For each argument that is read, the names that lead to it from `context`. */
function argumentsIn(expr: Expr): string[][] {
  const path = pathOf(expr);
  if (!path) return childrenOf(expr).flatMap(argumentsIn);
  return path[0] === 'context' && path[1] === 'input' ? [path.slice(1)] : [];
}

/** The arguments that the operator compares in a way that takes values of any type. */
export function comparedArguments(operator: string, operands: Expr[]): string[][] {
  return EQUALITY.has(operator) || MEMBERSHIP.has(operator) ? operands.flatMap(argumentsIn) : [];
}

/** Whether the value at those names is a member of a free-form object, is inside one, or has one inside it. */
export function isUntypedAt(record: RecordValue, names: string[]): boolean {
  let value: unknown = record;
  for (const name of names) {
    if (value instanceof RecordValue && value.isUntyped(name)) return true;
    value = memberOf(value, name);
  }
  return holdsUntyped(value);
}

function holdsUntyped(value: unknown): boolean {
  if (value instanceof SetValue) return value.items.some(holdsUntyped);
  return value instanceof RecordValue && [...value.names()].some((name) => isUntypedAt(value, [name]));
}

/** The policy may not have read this member, so one that is unreadable must not fail it. */
function memberOf(owner: unknown, name: string): unknown {
  return owner instanceof RecordValue ? attempt(() => owner.get(name)) : undefined;
}

/**
 * Cedar holds values of two types unequal, but a server may take `"true"` for `true`, or `["a"]` for `"a"`. With no schema,
 * only the other side of a comparison says which type the argument should have.
 */
export function checkSameType(operator: string, left: Value, right: Value): void {
  if (EQUALITY.has(operator)) checkAlike([left], [right]);
  else checkAlike(itemsOf(left), operator === 'contains' ? [right] : itemsOf(right));
}

/** Each value on the left is compared with each on the right, and so are their items and their fields of one name. */
function checkAlike(left: readonly Value[], right: readonly Value[]): void {
  if (left.length === 0 || right.length === 0) return;
  const types = new Set([...left, ...right].map(typeName));
  if (types.size > 1) throw new Unreadable(`an argument is compared across types: ${[...types].join(' and ')}`);
  if (left[0] instanceof SetValue) checkAlike(left.flatMap(itemsOf), right.flatMap(itemsOf));
  if (!(left[0] instanceof RecordValue)) return;
  const others = fieldsOf(right as RecordValue[]);
  const spellings = new Map(Array.from(others.keys(), (name) => [looseName(name), name]));
  for (const [name, values] of fieldsOf(left as RecordValue[])) {
    const other = others.has(name) ? undefined : spellings.get(looseName(name));
    if (other !== undefined) throw new Unreadable(`\`${name}\` is compared with \`${other}\`, another spelling of it`);
    checkAlike(values, others.get(name) ?? []);
  }
}

function fieldsOf(records: RecordValue[]): Map<string, Value[]> {
  const fields = new Map<string, Value[]>();
  for (const record of records) {
    for (const name of record.names()) {
      const value = record.get(name)!;
      if (!fields.get(name)?.push(value)) fields.set(name, [value]);
    }
  }
  return fields;
}

const itemsOf = (set: Value): readonly Value[] => (set as SetValue).items;
