import { isObject, mapValues } from '#contracts';
import { pick, type Fields } from '#mcp';
import { kindsIn } from '#sensitive';

const MAX_DEPTH = 64;
const KEPT_KEYWORDS = ['$schema', 'title', 'description', 'deprecated', 'minItems', 'maxItems', 'maxProperties'];
const SCHEMA_MAPS = ['properties', 'patternProperties', '$defs', 'definitions'];
const SCHEMAS = ['items', 'prefixItems', 'additionalItems', 'additionalProperties', 'allOf', 'anyOf'];
/** A reference whose target is still there afterwards. */
const KEPT_TARGET = /^#(\/(properties|\$defs|definitions)\/[^/]+|\/(items|additionalProperties))*$/;

/**
 * An output schema that admits whatever obligations can make of a valid result: any field may be gone, any key may be
 * redacted, and any number or boolean may be a string. Structure and descriptions stay. Every keyword that constrains a value goes.
 */
export function relaxOutputSchema(schema: Fields): Fields {
  return relax(schema, 0) as Fields;
}

/** A listed tool, with its `outputSchema` relaxed if it has one. */
export function relaxTool<Tool extends object>(tool: Tool): Tool {
  const { outputSchema } = tool as Fields;
  return isObject(outputSchema) ? { ...tool, outputSchema: relaxOutputSchema(outputSchema) } : tool;
}

function relax(schema: unknown, depth: number): unknown {
  if (depth > MAX_DEPTH) return {};
  const inner = (each: unknown): unknown => relax(each, depth + 1);
  if (Array.isArray(schema)) return schema.map(inner);
  if (!isObject(schema)) return schema;

  const relaxed = pick(schema, KEPT_KEYWORDS);
  if (schema.type !== undefined) relaxed.type = relaxType([schema.type, schema.nullable ? 'null' : []].flat());
  if (typeof schema.$ref === 'string' && KEPT_TARGET.test(schema.$ref)) relaxed.$ref = schema.$ref;
  // Trimmed values can fit several branches of a oneOf.
  if (schema.oneOf !== undefined) relaxed.anyOf = inner(schema.oneOf);
  for (const key of SCHEMAS) if (schema[key] !== undefined) relaxed[key] = inner(schema[key]);
  for (const key of SCHEMA_MAPS) {
    const map = schema[key];
    if (isObject(map)) relaxed[key] = mapValues(map, inner);
  }
  return withRedactedKeys(relaxed);
}

/** A redacted key no longer has the name or the pattern that admitted it, and may fit another pattern. */
function withRedactedKeys(schema: Fields): Fields {
  const { properties, patternProperties, additionalProperties } = schema;
  const namesFind = (): boolean => isObject(properties) && kindsIn(Object.keys(properties)).length > 0;
  if (!isObject(patternProperties) && (additionalProperties === undefined || !namesFind())) return schema;
  const patterns = mapValues(isObject(patternProperties) ? patternProperties : {}, (each) => ({ anyOf: [each, {}] }));
  return { ...schema, patternProperties: { ...patterns, '\\[redacted:': {} } };
}

function relaxType(types: unknown[]): unknown {
  const masked = types.some((type) => type === 'number' || type === 'integer' || type === 'boolean');
  const relaxed = [...new Set(masked ? [...types, 'string'] : types)];
  return relaxed.length === 1 ? relaxed[0] : relaxed;
}
