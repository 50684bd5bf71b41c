import { LIMITS, MCP_DEFAULTS } from '#contracts';

const text = { type: 'string' };
const name = { type: 'string', minLength: 1 };

export function closedObject(properties: Record<string, object>, required: string[] = []): object {
  return { type: 'object', additionalProperties: false, required, properties };
}

export const ENTITY_REF = closedObject({ type: name, id: name }, ['type', 'id']);

export const MCP = closedObject(
  Object.fromEntries(
    Object.entries(MCP_DEFAULTS).map(([field, value]) => [
      field,
      Array.isArray(value) ? { type: 'array', items: text } : { type: typeof value },
    ]),
  ),
);

export const ENTITIES = { type: 'array', items: { type: 'object' } };

export const DECISION_FIELDS = {
  principal: ENTITY_REF,
  action: name,
  actionType: name,
  resource: ENTITY_REF,
  arguments: { type: 'object' },
  mcp: MCP,
  context: { type: 'object' },
  entities: ENTITIES,
  invokingSystem: name,
  gateMode: { type: 'string', enum: ['ENFORCE', 'SHADOW'] },
  appliesObligations: { type: 'boolean' },
  minRevision: { type: 'integer', minimum: 0 },
};

export const DECISION_REQUEST = closedObject(DECISION_FIELDS, ['principal', 'action']);

/** The items are checked one by one, so that a bad one fails alone. */
export const BATCH_REQUEST = closedObject({ requests: { type: 'array', maxItems: LIMITS.batchRequests } }, [
  'requests',
]);
