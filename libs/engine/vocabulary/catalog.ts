import { z } from 'zod';
import {
  appliesTo,
  DEFAULT_CATALOG,
  isDestructive,
  isObject,
  LIMITS,
  mapValues,
  PdpError,
  ROOT_GROUP,
  type Catalog,
  type CatalogTool,
  type Json,
  type JsonObject,
  type TargetFormName,
} from '#contracts';
import { TARGET_FORMS } from '#targets';

const CATALOG_NAME = /^[a-z\d][\w.-]{0,63}$/i;
const MAX_SCHEMA_DEPTH = 64;
const FORM_NAMES = Object.keys(TARGET_FORMS) as TargetFormName[];
const FORMS_WITH_ROOT = FORM_NAMES.filter((name) => TARGET_FORMS[name].root);

const identifier = z
  .string()
  .min(1)
  .max(512)
  .refine((text) => text.isWellFormed() && !/\p{Cc}/u.test(text), 'must not hold a control character');

const groupId = identifier.refine((text) => !text.includes('/'), 'must not hold "/", which marks a tool');

/** Servers write null for a field that they leave out. */
function optional<T extends z.ZodType>(type: T): z.ZodType<z.output<T> | undefined> {
  return z.preprocess((value) => value ?? undefined, type.optional()).optional();
}

/** Text that a database and Cedar both accept. */
function storable(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

/** A server's schema never gets a catalog refused: a part that is nested too deep becomes `true`, which allows anything. */
function storableSchema(json: Json, depth: number): Json {
  if (typeof json !== 'object' || json === null) return typeof json === 'string' ? storable(json) : json;
  if (depth > MAX_SCHEMA_DEPTH) return true;
  if (Array.isArray(json)) return json.map((item) => storableSchema(item, depth + 1));
  const entries = Object.entries(mapValues(json, (value) => storableSchema(value, depth + 1)));
  return Object.fromEntries(entries.map(([key, value]) => [storable(key), value]));
}

/** A server may publish fields of its own, but one that looks like a misspelt safeguard must not be dropped. */
function tolerant<T extends z.ZodRawShape>(shape: T): z.ZodType<z.output<z.ZodObject<T>>> {
  const checked = z.unknown().superRefine((json, context) => {
    for (const key of isObject(json) ? Object.keys(json) : []) {
      if (!/^(target|no_?policy|input_?schema|read_?only$|destructive$)/i.test(key) || Object.hasOwn(shape, key))
        continue;
      context.addIssue({ code: 'custom', path: [key], message: `is not one of ${Object.keys(shape).join(', ')}` });
    }
  });
  return checked.pipe(z.object(shape) as z.ZodType<z.output<z.ZodObject<T>>>);
}

export const targetRuleSchema = z
  .strictObject({
    kind: z.string().regex(/^[\w.-]{1,64}$/, 'must be 1 to 64 letters, digits, "_", "." or "-"'),
    arguments: z.array(identifier).min(1).max(LIMITS.argumentNames),
    tools: optional(z.array(identifier).min(1).max(LIMITS.catalogTools)),
    normalize: optional(z.enum(FORM_NAMES)),
    root: optional(identifier),
    optional: optional(z.boolean()),
  })
  .superRefine(({ normalize, root }, context) => {
    if (root === undefined) return;
    const expected = normalize && TARGET_FORMS[normalize].root;
    if (!expected) context.addIssue(`root needs "normalize": "${FORMS_WITH_ROOT.join('" or "')}"`);
    else if (!expected.pattern.test(root))
      context.addIssue({ code: 'custom', path: ['root'], message: expected.problem });
  });

const serverJson = optional(
  z.unknown().transform((json) => (isObject(json) ? (storableSchema(json, 1) as JsonObject) : undefined)),
);

const tool = tolerant({
  name: identifier,
  group: groupId,
  description: optional(z.string().transform(storable)),
  readOnly: optional(z.boolean()),
  destructive: optional(z.boolean()),
  target: optional(z.string().transform(storable)),
  targetArgument: optional(z.string().transform(storable)),
  targetKindArgument: optional(z.string().transform(storable)),
  targets: optional(z.array(targetRuleSchema).max(64)),
  inputSchema: serverJson,
  resultFields: optional(z.array(z.string().transform(storable))),
  mcp: serverJson,
});

const catalog = tolerant({
  umbrella: optional(groupId),
  groups: optional(z.array(groupId).max(LIMITS.catalogTools)),
  noPolicy: optional(z.enum(['allow', 'deny'])),
  tools: z.array(tool),
  mcp: serverJson,
});

export function invalidCatalog(name: string, messages: string[]): PdpError {
  const errors = messages.slice(0, LIMITS.diagnostics).map((message) => ({ message }));
  return new PdpError('INVALID_CATALOG', `catalog ${JSON.stringify(name.slice(0, 80))}: ${messages[0]}`, errors);
}

export function umbrellaOf(name: string, { umbrella }: Catalog): string {
  return umbrella ?? (name === DEFAULT_CATALOG ? ROOT_GROUP : name);
}

/** Every group that a catalog declares or uses, its umbrella included. */
export function groupsOf(name: string, catalog: Catalog): Set<string> {
  return new Set([umbrellaOf(name, catalog), ...(catalog.groups ?? []), ...catalog.tools.map(({ group }) => group)]);
}

/** In a closed catalog, a person needs a permit too. */
export function isClosed(name: string, catalog: Catalog | undefined): boolean {
  return (catalog?.noPolicy ?? (name === DEFAULT_CATALOG ? 'allow' : 'deny')) === 'deny';
}

/** The kinds whose rules differ in form, so that a value could be described wrongly. */
function mixedKinds({ name, targets = [] }: CatalogTool): Set<string> {
  const rules = targets.filter((rule) => appliesTo(rule, name));
  const parsed = rules.filter(({ normalize }) => normalize && !TARGET_FORMS[normalize].mixesWithText);
  const mixed = parsed.filter((rule) =>
    rules.some(({ kind, normalize }) => kind === rule.kind && normalize !== rule.normalize),
  );
  return new Set(mixed.map(({ kind }) => kind));
}

function* clashes(name: string, catalog: Catalog): Iterable<string> {
  const groups = groupsOf(name, catalog);
  const tools = new Set<string>();
  for (const listing of catalog.tools) {
    const { name: tool } = listing;
    for (const kind of mixedKinds(listing)) {
      yield `the tool ${JSON.stringify(tool)} has targets of the kind "${kind}" in different forms; give each its own kind`;
    }
    if (tools.has(tool)) yield `the tool ${JSON.stringify(tool)} is listed twice`;
    if (name === DEFAULT_CATALOG && (groups.has(tool) || tool === ROOT_GROUP)) {
      yield `${JSON.stringify(tool)} is both a tool and a group`;
    }
    tools.add(tool);
  }
  if (name === DEFAULT_CATALOG) return;
  for (const group of groups) {
    if (group.startsWith(`${ROOT_GROUP}:`)) {
      yield `the group ${JSON.stringify(group)} is reserved for the default catalog; name it "${name}:…"`;
    }
  }
}

/** Checks a catalog document, and returns the fields that the service uses. */
export function parseCatalog(name: string, json: unknown): Catalog {
  if (!CATALOG_NAME.test(name)) {
    throw invalidCatalog(name, [
      'a name is 1 to 64 letters, digits, "_", "." or "-", and starts with a letter or digit',
    ]);
  }
  if (isObject(json) && Array.isArray(json.tools) && json.tools.length > LIMITS.catalogTools) {
    throw new PdpError('LIMIT_EXCEEDED', `catalog "${name}" is over the limit of ${LIMITS.catalogTools} tools`);
  }
  const { data, error } = catalog.safeParse(json);
  if (error) {
    const issues = error.issues.slice(0, LIMITS.diagnostics);
    throw invalidCatalog(
      name,
      issues.map(({ path, message }) => storable(`${z.core.toDotPath(path) || 'the document'}: ${message}`)),
    );
  }
  const problems = [...clashes(name, data)];
  if (problems.length > 0) throw invalidCatalog(name, problems);
  const text = JSON.stringify(data);
  if (Buffer.byteLength(text) > LIMITS.catalogBytes) {
    throw new PdpError('LIMIT_EXCEEDED', `catalog "${name}" is over the limit of ${LIMITS.catalogBytes} bytes`);
  }
  return JSON.parse(text) as Catalog;
}

/** A tool without its descriptions and titles, which no decision reads. An argument named `title` is kept. */
export function withoutWording(listing: CatalogTool): unknown {
  const tool = { ...listing, destructive: isDestructive(listing), mcp: undefined };
  const isProse = (key: string, value: unknown): boolean =>
    (key === 'description' || key === 'title') && typeof value === 'string';
  return JSON.parse(JSON.stringify(tool, (key, value: unknown) => (isProse(key, value) ? undefined : value)));
}
