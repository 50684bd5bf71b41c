import type { Json, JsonObject } from '#contracts';
import { isObject, mapValues, own } from '../language/json.js';
import {
  BOOLEAN,
  DECIMAL,
  EMPTY_RECORD,
  LONG,
  recordOf,
  STRING,
  type Attributes,
  type RecordType,
  type ValueType,
} from './types.js';

const MAX_NESTING = 6;
const MAX_INDIRECTION = 16;

/** What a JSON Schema says of a value. `kind` is a JSON Schema type, and undefined when it says nothing. */
interface Shape {
  kind?: string;
  nullable: boolean;
  items?: Json;
  /** A property that several branches declare has their schemas joined. */
  properties: Map<string, Json>;
  required: Set<string>;
}

const SCALARS = new Map([
  ['integer', LONG],
  ['number', DECIMAL],
  ['boolean', BOOLEAN],
]);

function listOf(json: Json | undefined): Json[] {
  return Array.isArray(json) ? json : json === undefined ? [] : [json];
}

function kindOf(value: Json): string {
  if (typeof value === 'number') return Number.isInteger(value) ? 'integer' : 'number';
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}

/** Cedar has no unions, so the first kind stands for all. A value of another kind is then unreadable. */
function firstKind(kinds: (Json | undefined)[]): string | undefined {
  const first = kinds.find((kind): kind is string => typeof kind === 'string' && kind !== 'null');
  return first === 'integer' && kinds.includes('number') ? 'number' : first;
}

function ownShape(schema: JsonObject): Shape {
  const kinds = schema.type === undefined ? listOf(schema.enum ?? schema.const).map(kindOf) : listOf(schema.type);
  const items = Array.isArray(schema.items) ? { anyOf: schema.items } : schema.items;
  const properties = isObject(schema.properties) ? schema.properties : undefined;
  return {
    kind: firstKind([...kinds, properties && 'object', (items ?? schema.prefixItems) && 'array']),
    nullable: schema.nullable === true || kinds.includes('null') || schema.const === null,
    items: Array.isArray(schema.prefixItems) ? { anyOf: [...schema.prefixItems, items ?? {}] } : items,
    properties: new Map(Object.entries(properties ?? {})),
    required: new Set(listOf(schema.required).filter((name) => typeof name === 'string')),
  };
}

function join(shapes: Shape[], keyword: 'allOf' | 'anyOf'): Shape {
  const branches = new Map<string, Json[]>();
  for (const [name, schema] of shapes.flatMap(({ properties }) => [...properties])) {
    if (!branches.get(name)?.push(schema)) branches.set(name, [schema]);
  }
  const joined = (schemas: Json[]): Json => (schemas.length === 1 ? schemas[0]! : { [keyword]: schemas });
  const required = shapes.flatMap((shape) => [...shape.required]);
  const alternatives = keyword === 'anyOf' ? shapes.filter(({ kind, nullable }) => kind ?? !nullable) : [];
  return {
    kind: firstKind(shapes.map(({ kind }) => kind)),
    nullable: shapes.some(({ nullable }) => nullable),
    items: joined(shapes.flatMap(({ items }) => listOf(items))),
    properties: new Map(Array.from(branches, ([name, schemas]) => [name, joined(schemas)])),
    required: new Set(required.filter((name) => alternatives.every((shape) => shape.required.has(name)))),
  };
}

class Converter {
  /** Work left. References can make a small schema stand for an endless or exponential one. */
  steps: number;

  constructor(
    private readonly root: JsonObject,
    allowance: number,
  ) {
    this.steps = allowance;
  }

  shape(schema: Json | undefined, indirection = 0): Shape {
    if (!isObject(schema)) return ownShape({});
    const direct = ownShape(schema);
    const [all, any] = [listOf(schema.allOf), [...listOf(schema.anyOf), ...listOf(schema.oneOf)]];
    this.steps -= 1 + direct.properties.size + direct.required.size + listOf(schema.enum).length / 8;
    if (this.steps < 0 || indirection > MAX_INDIRECTION) return direct;
    if (schema.$ref === undefined && all.length + any.length === 0) return direct;
    const follow = (part: Json | undefined): Shape => this.shape(part, indirection + 1);
    const parts = [this.resolve(schema.$ref), ...all].map(follow);
    return join([direct, ...parts, join(any.map(follow), 'anyOf')], 'allOf');
  }

  attribute(schema: Json | undefined, required: boolean, nesting: number): Attributes[string] {
    const shape = this.shape(schema);
    const fallback = isObject(schema) ? kindOf(schema.default ?? '') : undefined;
    return { ...this.type({ ...shape, kind: shape.kind ?? fallback }, nesting), required: required && !shape.nullable };
  }

  private type({ kind, items, properties, required }: Shape, nesting: number): ValueType {
    const exhausted = nesting >= MAX_NESTING || this.steps < 0;
    if (kind === 'array') {
      return { type: 'Set', element: nesting > MAX_NESTING ? STRING : this.type(this.shape(items), nesting + 1) };
    }
    if (kind !== 'object') return SCALARS.get(kind ?? '') ?? STRING;
    if (exhausted) return EMPTY_RECORD;
    return recordOf(mapValues(nameable(properties), (of, name) => this.attribute(of, required.has(name), nesting + 1)));
  }

  /** Only pointers into the tool's own schema: nothing is fetched. */
  private resolve(reference: Json | undefined): Json | undefined {
    if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
    let found: Json | undefined = this.root;
    for (const part of reference.split('/').slice(1)) {
      if (typeof found !== 'object' || found === null) return undefined;
      found = own(found as JsonObject, percentDecoded(part).replaceAll('~1', '/').replaceAll('~0', '~'));
    }
    return found;
  }
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Cedar's strings are Unicode, so no policy can name a property with a lone surrogate. */
function nameable(properties: Map<string, Json>): JsonObject {
  return Object.fromEntries([...properties].filter(([name]) => name.isWellFormed()));
}

/** The Cedar type of a tool's arguments. Any JSON gives one: what cannot be expressed is left undeclared. */
export function inputTypeOf(inputSchema: JsonObject | undefined): RecordType {
  if (!inputSchema) return EMPTY_RECORD;
  const allowance = 256 + JSON.stringify(inputSchema).length / 2;
  const converter = new Converter(inputSchema, allowance);
  const { properties, required } = converter.shape(inputSchema);
  return recordOf(
    mapValues(nameable(properties), (schema, name) => {
      // Each argument has its own share, so that a recursive one does not starve those after it.
      converter.steps = 16 + allowance / properties.size;
      return converter.attribute(schema, required.has(name), 1);
    }),
  );
}
