import { isObject, type Json, type JsonObject } from '#contracts';
import { differOnlyInCase, looseName, type ValueSchema } from '#tool-schema';
import { CONSTRUCTORS } from '../language/extensions.js';
import { own } from '../language/json.js';
import {
  attempt,
  EvaluationError,
  RecordValue,
  SetValue,
  Uid,
  Unreadable,
  type ExtensionKind,
  type Value,
} from '../language/values.js';
import { BOOLEAN, DECIMAL, EMPTY_RECORD, LONG, STRING, type Attributes, type ValueType } from '../vocabulary/types.js';

/** The names in `data` that have no type, by their loose form. A server may take one for a declared name. */
function untypedNames(data: JsonObject, typed: Attributes): Map<string, string[]> | undefined {
  let names: Map<string, string[]> | undefined;
  for (const name in data) {
    if (Object.hasOwn(typed, name)) continue;
    const loose = looseName(name);
    if (!(names ??= new Map()).get(loose)?.push(name)) names.set(loose, [name]);
  }
  return names;
}

/** The type of a value that no schema declares. */
function apparentType(json: Json): ValueType {
  if (typeof json === 'number') return Number.isInteger(json) ? LONG : DECIMAL;
  return typeof json === 'string' ? STRING : typeof json === 'boolean' ? BOOLEAN : EMPTY_RECORD;
}

function readExtension(json: Json, kind: ExtensionKind): Value | undefined {
  const text = kind === 'decimal' && typeof json === 'number' ? `${json}${Number.isInteger(json) ? '.0' : ''}` : json;
  const value = typeof text === 'string' ? attempt(() => CONSTRUCTORS[kind].parse(text)) : undefined;
  return value instanceof EvaluationError ? undefined : value;
}

function readSet(
  items: Json[],
  element: ValueType | undefined,
  schema: ValueSchema,
  isOpen: boolean,
): Value | undefined {
  const values = items.filter((item) => item !== null).map((item) => read(item, element, schema, isOpen));
  return values.includes(undefined) ? undefined : new SetValue(values as Value[]);
}

/** Undefined when the value does not fit. No key has a special meaning. */
function read(json: Json, declared: ValueType | undefined, schema: ValueSchema, isOpen: boolean): Value | undefined {
  if (!declared && Array.isArray(json)) return readSet(json, undefined, schema.items, isOpen);
  const type = declared ?? apparentType(json);
  switch (type.type) {
    case 'String':
      return typeof json === 'string' && json.isWellFormed() ? json : undefined;
    case 'Long':
      return Number.isSafeInteger(json) ? (json as number) : undefined;
    case 'Boolean':
      return typeof json === 'boolean' ? json : undefined;
    case 'Set':
      return Array.isArray(json) ? readSet(json, type.element, schema.items, isOpen) : undefined;
    case 'Record':
      return isObject(json) ? new InputRecord(json, type.attributes, schema, isOpen) : undefined;
    case 'Entity':
      return isObject(json) && json.type === type.name && typeof json.id === 'string'
        ? new Uid(type.name, json.id)
        : undefined;
    case 'Extension':
      // A tool's `number` must be a JSON number. Other extension types come from the user's schema, as text.
      return type.name === 'decimal' && typeof json !== 'number' ? undefined : readExtension(json, type.name);
  }
}

/** A call's arguments, each converted when a policy first reads it. */
export class InputRecord extends RecordValue {
  private converted: Map<string, Value | Unreadable> | undefined = undefined;
  private untyped: Map<string, string[]> | undefined | null = null;
  /** The undeclared names that a policy has found under another spelling. */
  private respelled: Set<string> | undefined = undefined;
  private isOpen: boolean | undefined = undefined;

  constructor(
    private readonly data: JsonObject,
    private readonly typed: Attributes,
    /** It may declare more names than have a type. */
    private readonly schema: ValueSchema,
    /** It is inside a free-form object, so any name that a policy reads may be an argument. */
    private readonly isInOpen = false,
  ) {
    super();
  }

  override has(name: string): boolean {
    return (own(this.data, name) ?? null) !== null || this.lookalikeOf(name) !== undefined;
  }

  get(name: string): Value | undefined {
    if (!this.has(name)) return undefined;
    let value = this.converted?.get(name);
    if (value === undefined) (this.converted ??= new Map()).set(name, (value = this.convert(name)));
    if (value instanceof Unreadable) throw value;
    return value;
  }

  names(): string[] {
    const mistakable = this.untypedNames() ? [...Object.keys(this.typed), ...this.schema.names] : [];
    const names = new Set([...Object.keys(this.data), ...mistakable, ...(this.respelled ?? [])]);
    return [...names].filter((name) => this.has(name));
  }

  override isUntyped(name: string): boolean {
    if (Object.hasOwn(this.typed, name) || !(this.isOpen ??= this.isInOpen || this.schema.isFreeForm)) return false;
    // In a map of numbers, whole ones and fractions are both right, and Cedar gives them two types.
    return typeof own(this.data, name) !== 'number' || !this.schema.member(name).hasType('number');
  }

  private convert(name: string): Value | Unreadable {
    const lookalike = this.lookalikeOf(name);
    if (lookalike !== undefined) return new Unreadable(`the argument \`${name}\` is also spelled \`${lookalike}\``);
    const json = this.data[name]!;
    // Only a list or an object reads its schema.
    const isNested = typeof json === 'object';
    const schema = isNested ? this.schema.member(name) : this.schema;
    const value = read(json, own(this.typed, name), schema, isNested && this.isUntyped(name));
    return value ?? new Unreadable(`the argument \`${name}\` does not fit its type`);
  }

  private lookalikeOf(name: string): string | undefined {
    const spellings = this.untypedNames()?.get(looseName(name));
    if (!spellings) return undefined;
    const isTyped = Object.hasOwn(this.typed, name);
    if (!isTyped && !this.schema.declares(name)) {
      const other = this.isUntyped(name) ? spellings.find((each) => each !== name) : undefined;
      if (other !== undefined) (this.respelled ??= new Set()).add(name);
      return other;
    }
    // A spelling that only `then` or `else` declares may be undeclared for this call.
    return spellings.findLast((other) => !this.schema.declares(other) || (isTyped && differOnlyInCase(name, other)));
  }

  private untypedNames(): Map<string, string[]> | undefined {
    if (this.untyped === null) this.untyped = untypedNames(this.data, this.typed);
    return this.untyped;
  }
}
