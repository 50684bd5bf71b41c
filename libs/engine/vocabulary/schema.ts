import { isDeepStrictEqual } from 'node:util';
import { formatRef, namespaceOf, PdpError, qualify, TYPES, type EntityRef } from '#contracts';
import { own, refOf } from '../language/json.js';
import { Action, Tool } from './actions.js';
import {
  BUILT_IN_TYPES,
  CALLER_CONTEXT,
  isDerivedType,
  MCP_TYPE,
  REPLACEABLE_CONTEXT,
  SERVICE_CONTEXT,
  TARGET_FACTS,
} from './built-ins.js';
import {
  recordOf,
  STRING,
  type ActionJson,
  type Attributes,
  type EntityType,
  type RecordType,
  type SchemaJson,
  type ValueType,
} from './types.js';

const MCP_TYPE_NAME = { namespace: 'Openiam', name: 'McpContext' };

export function invalidSchema(message: string, help?: string): PdpError {
  return new PdpError('INVALID_SCHEMA', help ? `${message}; ${help}` : message, [{ message, help }]);
}

function sameType(a: Attributes[string], b: Attributes[string]): boolean {
  return isDeepStrictEqual({ ...a, required: a.required ?? true }, { ...b, required: b.required ?? true });
}

function extend(name: string, builtIn: EntityType, added: EntityType): EntityType {
  if (added.enum) throw invalidSchema(`${name} is built in and cannot be enumerated`);
  if (added.tags && !sameType(added.tags, STRING)) throw invalidSchema(`the tags of ${name} are strings`);
  for (const [attribute, type] of Object.entries(added.attributes)) {
    // A stored schema may have given targets an attribute of this name, which then stays the user's.
    if (name === TYPES.target && type.required === false && own(TARGET_FACTS, attribute)) continue;
    const existing = own(builtIn.attributes, attribute);
    if (existing && !sameType(existing, type)) {
      throw invalidSchema(`${name} already has the attribute \`${attribute}\``, 'leave it out, or use another name');
    }
    if (!existing && type.required !== false && isDerivedType(name)) {
      throw invalidSchema(`${name} is made by the service, without \`${attribute}\``, 'make the attribute optional');
    }
  }
  return {
    attributes: { ...builtIn.attributes, ...added.attributes },
    memberOfTypes: [...new Set([...builtIn.memberOfTypes, ...added.memberOfTypes])],
    tags: builtIn.tags,
  };
}

/** The built-in entity types, with the user's laid over them. */
export function mergeEntityTypes(userSchema: SchemaJson): Map<string, EntityType> {
  const types = new Map(BUILT_IN_TYPES);
  for (const [namespace, { entityTypes }] of Object.entries(userSchema)) {
    for (const [shortName, json] of Object.entries(entityTypes)) {
      const name = qualify(namespace, shortName);
      const { shape, memberOfTypes = [], tags, enum: ids } = json as Partial<EntityType> & { shape?: RecordType };
      const declared = { attributes: shape?.attributes ?? {}, memberOfTypes, tags, enum: ids };
      const builtIn = BUILT_IN_TYPES.get(name);
      types.set(name, builtIn ? extend(name, builtIn, declared) : declared);
    }
  }
  return types;
}

/** `mcp` gains fields over time, so a schema may declare only some of them. */
function isPartOfMcp(type: ValueType): boolean {
  if (type.type !== 'Record') return false;
  return Object.entries(type.attributes).every(([name, field]) => {
    const builtIn = own(MCP_TYPE.attributes, name);
    return builtIn !== undefined && sameType(builtIn, field);
  });
}

function declareContext(action: Action, { attributes }: RecordType): void {
  const fields: [string, Attributes[string]][] = [];
  for (const [name, type] of Object.entries(attributes)) {
    const builtIn = own({ ...SERVICE_CONTEXT, contentProviderId: STRING }, name);
    if (name === 'input' && type.type === 'Record') action.input = recordOf(type.attributes);
    else if (!builtIn && name !== 'input') fields.push([name, type]);
    else if (!builtIn || !(name === 'mcp' ? isPartOfMcp(type) : sameType(builtIn, { ...type, required: true }))) {
      const help = name === 'input' ? 'declare it as a record' : 'leave it out, or use another name';
      throw invalidSchema(`context.${name} of ${formatRef(action.node)} is built in, with another type`, help);
    }
  }
  action.context = recordOf({ ...CALLER_CONTEXT, ...Object.fromEntries(fields) });
  action.ownFields = Object.keys(REPLACEABLE_CONTEXT).filter((name) => Object.hasOwn(attributes, name));
}

/** The user's actions, with the groups that each names. */
export function* declaredActions(userSchema: SchemaJson): Iterable<[Action, EntityRef[]]> {
  for (const [namespace, { actions }] of Object.entries(userSchema)) {
    const type = qualify(namespace, 'Action');
    for (const [id, { appliesTo, memberOf }] of Object.entries(actions)) {
      const action = new Action({ type, id });
      if (type === TYPES.toolAction) {
        throw invalidSchema(`${formatRef(action.node)} cannot be declared here`, 'tools and groups come from catalogs');
      }
      action.principalTypes = appliesTo?.principalTypes ?? [];
      action.resourceTypes = appliesTo?.resourceTypes ?? [];
      if (appliesTo?.context) declareContext(action, appliesTo.context as RecordType);
      yield [action, (memberOf ?? []).map((group) => ({ type: group.type ?? type, id: group.id }))];
    }
  }
}

export function actionToJson(action: Action): ActionJson {
  const { principalTypes, context, input, node } = action;
  const memberOf = node.parents.length > 0 && { memberOf: node.parents.map(refOf) };
  if (principalTypes.length === 0) return { ...memberOf };
  const resourceTypes = action instanceof Tool ? action.declaredResourceTypes() : action.resourceTypes;
  const mcp = { type: qualify(MCP_TYPE_NAME.namespace, MCP_TYPE_NAME.name) } as ValueType;
  const attributes = {
    ...REPLACEABLE_CONTEXT,
    ...context.attributes,
    ...SERVICE_CONTEXT,
    mcp,
    contentProviderId: STRING,
    input,
  };
  return { ...memberOf, appliesTo: { principalTypes, resourceTypes, context: recordOf(attributes) } };
}

/** Writes the whole vocabulary in Cedar's JSON schema format. */
export function schemaToJson(types: ReadonlyMap<string, EntityType>, actions: Iterable<Action>): SchemaJson {
  const namespaces = new Map<string, { entityTypes: [string, object][]; actions: [string, ActionJson][] }>();
  function place(type: string): [namespace: NonNullable<ReturnType<typeof namespaces.get>>, shortName: string] {
    const name = namespaceOf(type);
    if (!namespaces.has(name)) namespaces.set(name, { entityTypes: [], actions: [] });
    return [namespaces.get(name)!, type.split('::').at(-1)!];
  }
  for (const [name, { attributes, memberOfTypes, tags, enum: ids }] of types) {
    const [namespace, shortName] = place(name);
    const json = ids ? { enum: ids } : { memberOfTypes, shape: recordOf(attributes), ...(tags && { tags }) };
    namespace.entityTypes.push([shortName, json]);
  }
  for (const action of actions) place(action.node.type)[0].actions.push([action.node.id, actionToJson(action)]);
  return Object.fromEntries(
    Array.from(namespaces, ([name, { entityTypes, actions }]) => [
      name,
      {
        ...(name === MCP_TYPE_NAME.namespace && { commonTypes: { [MCP_TYPE_NAME.name]: MCP_TYPE } }),
        entityTypes: Object.fromEntries(entityTypes),
        actions: Object.fromEntries(actions),
      },
    ]),
  );
}
