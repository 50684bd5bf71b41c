// The requests of the deciding routes. Each type is inferred from the schema that the service checks it with.
import { z } from 'zod';
import { EVALUATIONS_SEMANTICS, type SearchKind } from './authzen.js';
import { DECISIONS, MCP_DEFAULTS, type McpContext } from './decisions.js';
import type { EntityInput } from './entities.js';
import { CALL_OUTCOMES, GATE_MODES } from './gates.js';
import { mapValues, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import type { PolicyInput } from './policies.js';
import { SENSITIVE_KINDS } from './sensitive.js';

/** In lower case, and of an instant before the year 10000, so that its day can have a partition. */
export const UUID_V7 = /^[0-9a-d][0-9a-f]{7}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;

const name = z.string().min(1);
const id = name.max(LIMITS.idBytes);

/** An object whose content is checked later, against the Cedar schema or as a policy. */
const anyObject = <Content>(): z.ZodType<Content> => z.looseObject({}) as z.ZodType as z.ZodType<Content>;

/** Each item is checked by itself, so that a bad one fails alone. */
const batchOf = (item: z.ZodType): z.ZodType<unknown[]> =>
  z.array(z.union([item, z.unknown().describe('Anything else fails alone')])).max(LIMITS.batchRequests);

export const entityRefSchema = z.strictObject({ type: name, id: name });

const mcpFields = mapValues({ ...MCP_DEFAULTS }, (value) =>
  Array.isArray(value) ? z.array(z.string()) : typeof value === 'string' ? z.string() : z.boolean(),
);

export const decisionRequestSchema = z.strictObject({
  principal: entityRefSchema.describe('Who is calling, as `{type, id}`'),
  action: name.describe("A tool's action id, or another action's name"),
  actionType: name.optional().describe('MCP_TOOL (the default), USER_MANAGEMENT, or a Cedar action type'),
  resource: entityRefSchema
    .optional()
    .describe('Required except in a tool call, whose resource follows from its arguments'),
  arguments: anyObject<JsonObject>().optional().describe("The tool's arguments, which policies see as `context.input`"),
  otherReadings: z
    .array(anyObject<JsonObject>())
    .max(LIMITS.otherReadings)
    .optional()
    .describe('Other values that the server may take some arguments for. The call must be allowed with each as well'),
  mcp: (z.strictObject(mcpFields).partial() as z.ZodType<Partial<McpContext>>)
    .optional()
    .describe('Fields of `context.mcp`. Those left out are derived'),
  context: anyObject<JsonObject>().optional().describe('`contentProviderId`, and the fields that your schema declares'),
  entities: z
    .array(anyObject<EntityInput>())
    .optional()
    .describe('For this call only, laid over the stored ones attribute by attribute. Parents add up'),
  invokingSystem: name.optional().describe('For the log. The default is `mcp` for a tool call, and otherwise `api`'),
  gateMode: z
    .enum(['ENFORCE', 'SHADOW'])
    .optional()
    .describe('ENFORCE by default. A call in SHADOW sees limits, approvals and remembered names, and changes none'),
  alreadyCounted: z
    .boolean()
    .optional()
    .describe('The call was allowed before and is going on. No limit or approval applies to it again'),
  appliesObligations: z.boolean().optional().describe('If false, a mandatory obligation denies the call'),
  withReceipt: z.boolean().optional().describe('Asks for the receipt that an identity token needs'),
  minRevision: z
    .int()
    .min(0)
    .optional()
    .describe('A node that is behind this revision catches up first, or answers 503'),
});
export type DecisionRequest = z.infer<typeof decisionRequestSchema>;

export const batchRequestSchema = z.strictObject({ requests: batchOf(decisionRequestSchema) });

export const toolsRequestSchema = decisionRequestSchema
  .pick({ principal: true, mcp: true, entities: true })
  .extend({ catalog: z.string().optional() });
export type ToolsRequest = z.infer<typeof toolsRequestSchema>;

export const simulationRequestSchema = decisionRequestSchema.omit({ otherReadings: true, withReceipt: true }).extend({
  at: z.string().optional().describe('An instant with its zone'),
  policies: z.array(anyObject<PolicyInput>()).optional(),
});
export type SimulationRequest = z.infer<typeof simulationRequestSchema>;

/** What a gate has verified about its caller: a caller key, a token's claims, or a principal. */
export const identityRequestSchema = z
  .strictObject({
    keyHash: z
      .string()
      .regex(/^[0-9a-f]{64}$/)
      .describe("A caller key's SHA-256"),
    principal: z.strictObject({ type: id, id }).describe('A caller whom the server has authenticated itself'),
    subject: id,
    clientId: id,
    person: z.boolean().describe('A claim that the operator named says that the subject is a person'),
  })
  .partial();
export type IdentityRequest = z.infer<typeof identityRequestSchema>;

/** A call whose caller the gate has taken from memory. It is decided only if the credential still names that caller. */
export const presumedCallSchema = z.strictObject({
  request: decisionRequestSchema,
  credential: identityRequestSchema,
  agentId: id.optional(),
});
export type PresumedCall = z.infer<typeof presumedCallSchema>;

export const presumedCallsRequestSchema = z.strictObject({
  calls: batchOf(presumedCallSchema),
  mayWait: z.boolean().optional().describe('If every call needs the database, wait for it'),
});
export type PresumedCallsRequest = z.infer<typeof presumedCallsRequestSchema>;

const uuid = z.string().regex(UUID_V7);

export const identityTokenRequestSchema = z.strictObject({
  audience: id,
  call: z
    .strictObject({
      principal: z.strictObject({ type: id, id }),
      clientId: id.optional(),
      action: id,
      receipt: id.describe('From the answer to its decision'),
    })
    .optional()
    .describe('A call that was permitted. Without it, the token names nobody'),
});
export type IdentityTokenRequest = z.infer<typeof identityTokenRequestSchema>;

const text = z.string().max(LIMITS.idBytes);
const longText = z.string().max(LIMITS.loggedBytes);

/** A gate's record of one tool call. */
export const toolCallEventSchema = z.strictObject({
  id: uuid.describe('A UUIDv7 in lower case. An event that is sent twice is stored once'),
  type: z.enum(['MCP_TOOL_CALL']),
  timestamp: z.string().max(40).meta({ format: 'date-time' }),
  decisionId: uuid.optional().describe('Absent when the call got no decision'),
  traceId: z
    .string()
    .regex(/^[0-9a-f]{32}$/)
    .optional()
    .describe('Of the W3C trace, for a call that got no decision'),
  principal: z.strictObject({ type: text, id: text }),
  agentId: text.optional(),
  clientId: text.optional(),
  tool: text.describe('The action id'),
  argumentDigest: text,
  outcome: z.enum(CALL_OUTCOMES),
  ran: z.boolean().describe('Whether the tool was started'),
  refusal: text.optional().describe("Why the call was refused or its result withheld: a code, never a caller's data"),
  cause: text.optional().describe('What was wrong with a target, or which limit the call was over: never a value'),
  argumentNames: z
    .array(z.string().max(LIMITS.argumentNameBytes))
    .max(LIMITS.argumentNames)
    .optional()
    .describe('Sent with `cause`, since no decision logged them'),
  durationMs: z.number().min(0),
  valuesChanged: z.int().min(0).describe('How many values the obligations removed or masked'),
  redacted: z
    .partialRecord(z.enum(SENSITIVE_KINDS), z.int().min(1))
    .optional()
    .describe('How many finds of each kind were redacted. Absent when there were none'),
  attributes: z.strictObject({
    MCP_POLICY_MODE: z.enum(GATE_MODES),
    MCP_POLICY_DECISION: z
      .enum([...DECISIONS, 'UNAVAILABLE'])
      .optional()
      .describe('Absent when the gate is off'),
    MCP_POLICY_IDS: longText.describe('Comma-separated'),
    MCP_OBLIGATIONS_APPLIED: longText.describe('Such as MASK(fields=email;pattern=INITIALS),LOG(note=audit)'),
  }),
});
export type ToolCallEvent = z.infer<typeof toolCallEventSchema>;

export const eventsRequestSchema = z.strictObject({ events: batchOf(toolCallEventSchema) });

// AuthZEN has unknown fields ignored, and some of its SDKs write null for what they leave out.
const properties = anyObject<JsonObject>().nullish();
const authzenEntity = z.object({ type: name, id: name, properties });
const authzenAction = z.object({ name, properties });
export type AuthzenEntity = z.infer<typeof authzenEntity>;
export type AuthzenAction = z.infer<typeof authzenAction>;

export const authzenRequestSchema = z.object({
  subject: authzenEntity,
  action: authzenAction,
  resource: authzenEntity,
  context: properties,
});
export type AuthzenRequest = z.infer<typeof authzenRequestSchema>;

/** The top-level fields are defaults. An item's own field replaces one whole, and the result is then checked. */
export const authzenBatchSchema = z.object({
  subject: anyObject<AuthzenEntity>().nullish(),
  action: anyObject<AuthzenAction>().nullish(),
  resource: anyObject<AuthzenEntity>().nullish(),
  context: properties,
  evaluations: (batchOf(authzenRequestSchema.partial()) as z.ZodType<Partial<AuthzenRequest>[]>).nullish(),
  options: z.object({ evaluations_semantic: z.enum(EVALUATIONS_SEMANTICS).optional() }).nullish(),
});
export type AuthzenBatch = z.infer<typeof authzenBatchSchema>;

// Not `z.int()`, which would refuse the largest 64-bit integer, a client's way to ask for the largest page.
const pageLimit = z.number().min(0).meta({ type: 'integer' });
const search = authzenRequestSchema.extend({
  page: z.object({ token: z.string().nullish(), limit: pageLimit.nullish() }).nullish(),
});
export const authzenSearchSchemas = {
  subject: search.extend({ subject: authzenEntity.omit({ id: true }) }),
  resource: search.extend({ resource: authzenEntity.omit({ id: true }) }),
  action: search.omit({ action: true }),
};
export type AuthzenSearch<Kind extends SearchKind = SearchKind> = z.infer<(typeof authzenSearchSchemas)[Kind]>;
