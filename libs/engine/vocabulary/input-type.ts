import type { Json, JsonObject } from '#contracts';
import { isObject, mapValues, own } from '../language/json.js';
import { BOOLEAN, DECIMAL, EMPTY_RECORD, LONG, recordOf, STRING, type RecordType, type ValueType } from './types.js';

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
  const required = [...new Set(shapes.flatMap((shape) => [...shape.required]))];
  const alternatives = keyword === 'anyOf' ? shapes.filter(({ kind, nullable }) => kind ?? !nullable) : [];
  return {
    kind: firstKind(shapes.map(({ kind }) => kind)),
    nullable: shapes.some(({ nullable }) => nullable),
    items: joined(shapes.flatMap(({ items }) => listOf(items))),
    properties: new Map(Array.from(branches, ([name, schemas]) => [name, joined(schemas)])),
    required: new Set(required.filter((name) => alternatives.every((shape) => shape.required.has(name)))),
  };
}

const SAYS_NOTHING = ownShape({});

class Converter {
  /** Whether it left something undeclared because of the limit on nesting. */
  cutShort = false;
  private readonly ownShapes = new Map<JsonObject, Shape>();

  constructor(
    private readonly root: JsonObject,
    private readonly maxNesting: number,
    /** Work left. References can make a small schema stand for an endless or exponential one. */
    public steps: number,
  ) {}

  convert(): RecordType {
    return this.record(this.shape(this.root), 0);
  }

  private shape(schema: Json | undefined, indirection = 0): Shape {
    if (!isObject(schema)) return SAYS_NOTHING;
    if (!this.ownShapes.has(schema)) this.ownShapes.set(schema, ownShape(schema));
    const direct = this.ownShapes.get(schema)!;
    const [all, any, one] = [listOf(schema.allOf), listOf(schema.anyOf), listOf(schema.oneOf)];
    const branches = all.length + any.length + one.length;
    this.steps -= 1 + direct.properties.size + direct.required.size + branches;
    if (typeof schema.$ref === 'string') this.steps -= schema.$ref.length / 32;
    if (this.steps < 0 || indirection > MAX_INDIRECTION) return { ...SAYS_NOTHING, kind: direct.kind };
    if (schema.$ref === undefined && branches === 0) return direct;
    const follow = (part: Json | undefined): Shape => this.shape(part, indirection + 1);
    const parts = [this.resolve(schema.$ref), ...all].map(follow);
    return join([direct, ...parts, join([...any, ...one].map(follow), 'anyOf')], 'allOf');
  }

  private record({ properties, required }: Shape, nesting: number): RecordType {
    return recordOf(
      mapValues(nameable(properties), (schema, name) => {
        const shape = this.shape(schema);
        const kind = shape.kind ?? (isObject(schema) ? kindOf(schema.default ?? '') : undefined);
        return { ...this.type({ ...shape, kind }, nesting + 1), required: required.has(name) && !shape.nullable };
      }),
    );
  }

  private type(shape: Shape, nesting: number): ValueType {
    const { kind = '', items } = shape;
    if (kind !== 'array' && kind !== 'object') return SCALARS.get(kind) ?? STRING;
    // An array at the limit still has its elements typed, unless they nest further.
    const atLimit = nesting >= this.maxNesting + (kind === 'array' ? 1 : 0);
    this.cutShort ||= atLimit;
    if (kind === 'object') return atLimit ? EMPTY_RECORD : this.record(shape, nesting);
    return { type: 'Set', element: atLimit ? STRING : this.type(this.shape(items), nesting + 1) };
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
  const allowance = 200 + JSON.stringify(inputSchema).length;
  let type = EMPTY_RECORD;
  // One level more each time, for as long as the work stays in proportion to the schema's size.
  for (let nesting = 1; nesting <= MAX_NESTING; nesting++) {
    const converter = new Converter(inputSchema, nesting, allowance);
    const deeper = converter.convert();
    if (converter.steps >= 0 || nesting === 1) type = deeper;
    if (converter.steps < 0 || !converter.cutShort) break;
  }
  return type;
}
