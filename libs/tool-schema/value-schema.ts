import { isObject, type Json, type JsonObject } from '#contracts';
import { itemSchemasOf, listOf, MAX_INDIRECTION, propertiesOf, subschemasOf } from './keywords.js';
import { argumentPath, looseName } from './names.js';

/** What one schema and all of its subschemas declare. */
interface Declarations {
  branches: Set<JsonObject>;
  properties: Map<string, Json[]>;
  byLooseName: Map<string, string>;
  /** The schemas of members that it allows without naming them. */
  extras: Json[];
  items: Json[];
  types: Set<Json>;
  defaults: Json[];
}

const SILENT_KEYWORDS = new Set(['type', 'title', 'description', 'required', '$schema', '$id', '$comment']);
const isAnyObject = (branch: JsonObject): boolean =>
  branch.type === 'object' && Object.keys(branch).every((keyword) => SILENT_KEYWORDS.has(keyword));
const EMPTY: JsonObject = {};
const cache = new WeakMap<JsonObject, Declarations>();

/** Visits each subschema once, so references that loop or multiply cost no more than the schema's size. */
function declarationsOf(schema: JsonObject, root: unknown): Declarations {
  let found = cache.get(schema);
  if (found) return found;
  const branches = new Set([schema]);
  found = {
    branches,
    properties: new Map(),
    byLooseName: new Map(),
    extras: [],
    items: [],
    types: new Set(),
    defaults: [],
  };
  for (const branch of branches) {
    for (const each of Object.values(subschemasOf(branch, root)).flat()) if (isObject(each)) branches.add(each);
    for (const [name, child] of Object.entries(propertiesOf(branch))) {
      if (!found.properties.get(name)?.push(child)) found.properties.set(name, [child]);
      found.byLooseName.set(looseName(name), name);
    }
    const patterned = isObject(branch.patternProperties) ? Object.values(branch.patternProperties) : [];
    for (const each of [branch.additionalProperties, branch.unevaluatedProperties, ...patterned]) {
      if (each) found.extras.push(each);
    }
    for (const each of itemSchemasOf(branch)) found.items.push(each);
    for (const type of listOf(branch.type)) found.types.add(type);
    if ((branch.default ?? null) !== null) found.defaults.push(branch.default!);
  }
  cache.set(schema, found);
  return found;
}

const roots = new WeakMap<JsonObject, ValueSchema>();

/** All that a tool's schema declares of one value, in any branch. `files[].path` is `member('files').items.member('path')`. */
export class ValueSchema {
  private read: Declarations[] | undefined = undefined;

  private constructor(
    /** Called on first use: most decisions never look at the schema of a nested value. */
    private readonly schemas: () => unknown[],
    private readonly root: unknown,
    /** Only the root keeps its members: a schema that refers to itself has no end of nested ones. */
    private readonly members?: Map<string, ValueSchema>,
  ) {}

  static of(root: unknown): ValueSchema {
    if (!isObject(root)) return new ValueSchema(() => [root], root);
    let schema = roots.get(root);
    if (!schema) roots.set(root, (schema = new ValueSchema(() => [root], root, new Map())));
    return schema;
  }

  /** False for a value that the schema neither declares nor allows as an extra. */
  get isDescribed(): boolean {
    return this.declarations.length > 0;
  }

  get names(): string[] {
    return [...new Set(this.declarations.flatMap(({ properties }) => [...properties.keys()]))];
  }

  /** Whether it says only that the value is an object. With `properties`, even empty, it says which members there are. */
  get isUnconstrained(): boolean {
    return this.isDescribed && this.declarations.every(({ branches }) => [...branches].every(isAnyObject));
  }

  get allowsExtras(): boolean {
    return this.isUnconstrained || this.declarations.some(({ extras }) => extras.length > 0);
  }

  /** Whether it is an object that lists no members, or allows others than it lists. */
  get isFreeForm(): boolean {
    const listsMembers = ({ branches }: Declarations): boolean => [...branches].some((each) => 'properties' in each);
    if (this.allowsExtras || this.declarations.some(({ branches }) => [...branches].some(isAnyObject))) return true;
    return this.hasType('object') && !this.declarations.some(listsMembers);
  }

  get defaults(): Json[] {
    return this.declarations.flatMap(({ defaults }) => defaults);
  }

  get items(): ValueSchema {
    return new ValueSchema(() => this.declarations.flatMap(({ items }) => items), this.root);
  }

  member(name: string): ValueSchema {
    let member = this.members?.get(name);
    if (member) return member;
    member = new ValueSchema(() => {
      const declared = this.declarations.flatMap(({ properties }) => properties.get(name) ?? []);
      return declared.length > 0 ? declared : this.declarations.flatMap(({ extras }) => extras);
    }, this.root);
    if (this.members && this.declares(name)) this.members.set(name, member);
    return member;
  }

  declares(name: string): boolean {
    return this.declarations.some(({ properties }) => properties.has(name));
  }

  /** The steps of a target rule's argument. A name that is declared whole is one step, dots and all. */
  stepsOf(name: string): string[] {
    return this.declares(name) ? [name] : argumentPath(name);
  }

  /** The schema of a target rule's argument, if that is declared: under the whole name, or else step by step. */
  argument(name: string): ValueSchema | undefined {
    const [first, ...rest] = this.stepsOf(name);
    const top = this.declares(first!) ? this.member(first!) : undefined;
    return rest.reduce((schema, step) => schema && declaredMember(schema, step), top);
  }

  /** Whether a value that fits the schema could have members, itself or in its items. */
  mayHaveMembers(depth = 0): boolean {
    if (this.hasType('object') || depth >= MAX_INDIRECTION) return true;
    if (this.hasType('array')) return this.items.mayHaveMembers(depth + 1);
    return this.declarations.every(({ types }) => types.size === 0);
  }

  /** What each branch gives for a keyword such as `format`. */
  keyword(name: string): Json[] {
    return this.declarations.flatMap(({ branches }) => [...branches].flatMap((branch) => listOf(branch[name])));
  }

  hasType(type: string): boolean {
    return this.declarations.some(({ types }) => types.has(type));
  }

  /** The declared name that a server could take this undeclared one for. */
  mistakenFor(name: string): string | undefined {
    if (this.declares(name)) return undefined;
    const loose = looseName(name);
    return this.declarations.find(({ byLooseName }) => byLooseName.has(loose))?.byLooseName.get(loose);
  }

  private get declarations(): Declarations[] {
    this.read ??= Array.from(new Set(this.schemas()), (each) =>
      declarationsOf(isObject(each) ? each : EMPTY, this.root),
    );
    return this.read;
  }
}

/** Of a value or, if it is a list, of its items. An object that names no members may have any. */
function declaredMember(schema: ValueSchema, name: string, depth = 0): ValueSchema | undefined {
  if (schema.declares(name) || (schema.hasType('object') && schema.names.length === 0)) return schema.member(name);
  return schema.isDescribed && depth < MAX_INDIRECTION ? declaredMember(schema.items, name, depth + 1) : undefined;
}

/** The names of the properties at any depth. */
export function propertyNamesIn(root: unknown): string[] {
  const names = new Set<string>();
  const schemas = new Set([root]);
  for (const schema of schemas) {
    if (!isObject(schema)) continue;
    const { properties, extras, items } = declarationsOf(schema, root);
    for (const name of properties.keys()) names.add(name);
    for (const child of [...properties.values(), extras, items].flat()) schemas.add(child);
  }
  return [...names];
}
