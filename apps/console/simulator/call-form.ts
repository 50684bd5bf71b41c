import {
  TYPES,
  appliesTo,
  isObject,
  type Json,
  type JsonObject,
  type LogEntry,
  type McpContext,
  type SimulationRequest,
} from '#client';
import { argumentPath, SchemaMerger, ValueSchema } from '#tool-schema';
import type { Tool } from '../data/queries';
import { inputOfInstant, instantOfInput } from '../data/time-range';

const MERGE_STEPS = 10_000;
const BLANKS: Record<string, Json> = { integer: 0, number: 0, boolean: false, array: [], object: {} };

export const BLANK_CALL = {
  principalType: TYPES.agent,
  principalId: '',
  actionType: 'MCP_TOOL',
  action: '',
  arguments: '',
  at: '',
  resourceType: '',
  resourceId: '',
  mcp: '',
  context: '',
};

/** A call as typed into the simulator. */
export type CallForm = Record<keyof typeof BLANK_CALL, string>;

export function jsonText(value: object): string {
  return Object.keys(value).length > 0 ? JSON.stringify(value, null, 2) : '';
}

export function parseObject(label: string, text: string): JsonObject | undefined {
  if (!text.trim()) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new Error(`${label}: this is not valid JSON. ${(cause as Error).message}`, { cause });
  }
  if (isObject(value)) return value;
  throw new Error(`${label}: write a JSON object, such as {"name": "value"}.`);
}

export function requestOf(form: CallForm): SimulationRequest {
  if (form.resourceId && !form.resourceType) throw new Error('A resource ID needs a resource type.');
  return {
    principal: { type: form.principalType, id: form.principalId },
    actionType: form.actionType,
    action: form.action,
    arguments: parseObject('Arguments', form.arguments),
    resource: form.resourceId ? { type: form.resourceType, id: form.resourceId } : undefined,
    mcp: parseObject('MCP context', form.mcp) as Partial<McpContext> | undefined,
    context: parseObject('Other context', form.context),
    at: instantOfInput(form.at),
  };
}

/** The arguments that a tool declares in any branch of its schema, each with a value of the type that policies see. */
export function argumentsOf(tool: Tool | undefined): { name: string; blank: Json; required: boolean }[] {
  const merger = new SchemaMerger(tool?.inputSchema ?? {}, MERGE_STEPS);
  const { properties, required } = merger.merge(tool?.inputSchema);
  return ValueSchema.of(tool?.inputSchema).names.map((name) => ({
    name,
    blank: BLANKS[merger.merge(properties.get(name)).type ?? ''] ?? '',
    required: required.has(name),
  }));
}

/** `current` with the values put at a nested name. The first list on the way gets one item for each value. */
function withValues(current: Json | undefined, steps: string[], values: string[], schema: ValueSchema): Json {
  const [step, ...rest] = steps;
  if (step === undefined) return values.length > 1 || schema.hasType('array') ? values : values[0]!;
  const name = schema.declares(step) ? step : step.replace(/(?:\[\])+$/, '');
  const record = isObject(current) ? current : {};
  const [held, member] = [Object.hasOwn(record, name) ? record[name] : undefined, schema.member(name)];
  if (name === step && !(rest.length > 0 && member.hasType('array'))) {
    return { ...record, [name]: withValues(held, rest, values, member) };
  }
  const items = Array.isArray(held) ? [...held] : [];
  for (const [at, value] of values.entries()) items[at] = withValues(items[at], rest, [value], member.items);
  return { ...record, [name]: items };
}

/** For arguments whose values the log doesn't have: this puts the targets that were made from them back. */
function targetArguments({ targets = [], mcp }: LogEntry, tool: Tool | undefined): JsonObject {
  const schema = ValueSchema.of(tool?.inputSchema);
  const stepsOf = (name: string): string[] =>
    schema.declares(name) || mcp.argKeys.includes(name) ? [name] : name.split('.');
  const isSent = (name: string): boolean => mcp.argKeys.includes(name) || mcp.argKeys.includes(argumentPath(name)[0]!);
  // A query can't be made from its tables, nor a command from its program's name.
  const rules = tool?.targets?.filter((rule) => appliesTo(rule, tool.name) && rule.normalize !== 'sql') ?? [];
  const whole = targets.filter(({ value, truncated }) => value !== '' && !truncated);
  let filled: JsonObject = {};
  for (const kind of new Set(rules.map((rule) => rule.kind))) {
    const values = whole.filter((target) => target.kind === kind).map(({ value }) => value);
    const all = rules.filter((rule) => rule.kind === kind).flatMap((rule) => rule.arguments);
    const names = all.some(isSent) ? all.filter(isSent) : all.slice(0, 1);
    for (const [index, name] of names.entries()) {
      const taken = values.splice(0, index === names.length - 1 ? Infinity : 1);
      if (taken.length > 0) filled = withValues(filled, stepsOf(name), taken, schema) as JsonObject;
    }
  }
  return filled;
}

/** A value that isn't as it was sent is left out, since the simulator would decide another call with it. */
function exactArguments({ arguments: logged = {}, inexactArguments = {} }: LogEntry): JsonObject {
  const inexact = Object.values(inexactArguments).flat();
  return Object.fromEntries(Object.entries(logged).filter(([name]) => !inexact.includes(name)));
}

export function formOf(entry: LogEntry, tools: Tool[]): CallForm {
  const tool = entry.actionType === 'MCP_TOOL' ? tools.find(({ actionId }) => actionId === entry.action) : undefined;
  const resource =
    entry.resource?.type === TYPES.target || entry.resource?.type === TYPES.tool ? undefined : entry.resource;
  const carried = new Set<keyof McpContext>([...entry.mcpSent, 'argKeys', 'argumentDigest', 'targetKind']);
  const sent = [...carried].filter((field) => entry.mcpSent.includes(field) || String(entry.mcp[field]) !== '');
  return {
    ...BLANK_CALL,
    principalType: entry.principal.type,
    principalId: entry.principal.id,
    actionType: entry.actionType,
    action: entry.action,
    arguments: jsonText({ ...targetArguments(entry, tool), ...exactArguments(entry) }),
    at: inputOfInstant(entry.timestamp),
    resourceType: resource?.type ?? '',
    resourceId: resource?.id ?? '',
    mcp: jsonText(Object.fromEntries(sent.map((field) => [field, entry.mcp[field]]))),
  };
}
