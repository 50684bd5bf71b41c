import { z } from 'zod';
import { ROOT_GROUP, type Catalog, type CatalogTool, type EntityRef, type JsonObject } from '#contracts';
import type { Fields } from '#mcp';

const DEFAULT_LIMIT = 50;

export interface ToolContext {
  principal: EntityRef;
  /** Rejects unless the caller may view this person. */
  guard(userId: string): Promise<void>;
}

interface ToolInfo extends Pick<CatalogTool, 'target' | 'targetArgument' | 'targetKindArgument'> {
  name: string;
  description: string;
}

export interface Tool extends ToolInfo {
  /** The OAuth scope that reaches it, which is also its action group. */
  group: string;
  input: z.ZodObject;
  output: z.ZodObject;
  resultFields: string[];
  run: (args: never, context: ToolContext) => Fields | Promise<Fields>;
}

interface Definition<Input extends z.ZodRawShape, Item extends z.ZodObject, Result> extends ToolInfo {
  input: Input;
  record: Item;
  run: (args: z.infer<z.ZodObject<Input>>, context: ToolContext) => Result | Promise<Result>;
}

export const limit = z
  .int()
  .min(1)
  .max(200)
  .optional()
  .describe(`The most records to return; ${DEFAULT_LIMIT} by default`);
export const query = z.string().describe('Text to look for, in any letter case');
export const userId = z.string().optional().describe("A person's id, such as jane.doe; the caller by default");
export const ON_A_PERSON = { target: 'HUMAN', targetArgument: 'userId' };

/** A tool that returns one record. */
export function recordTool<Input extends z.ZodRawShape, Item extends z.ZodObject>(
  definition: Definition<Input, Item, z.infer<Item>>,
): Omit<Tool, 'group'> {
  const { record, input, ...rest } = definition;
  return { ...rest, input: z.strictObject(input), output: record, resultFields: Object.keys(record.shape) };
}

/** A tool that returns `{items, total}`, cut to its `limit` argument. */
export function listTool<Input extends z.ZodRawShape, Item extends z.ZodObject>(
  definition: Definition<Input, Item, z.infer<Item>[]>,
): Omit<Tool, 'group'> {
  const list = recordTool({
    ...definition,
    record: z.object({ items: z.array<z.ZodType>(definition.record), total: z.int() }),
    async run(args, context) {
      const items = await definition.run(args, context);
      return { items: items.slice(0, (args as { limit?: number }).limit ?? DEFAULT_LIMIT), total: items.length };
    },
  });
  return { ...list, resultFields: Object.keys(definition.record.shape) };
}

export function find<Item extends { id: string }>(items: Item[], id: string, what: string): Item {
  const item = items.find((each) => each.id === id);
  if (!item) throw new Error(`NOT_FOUND: there is no ${what} ${JSON.stringify(id)}`);
  return item;
}

export function search<Item>(items: Item[], text: string, fields: (keyof Item)[]): Item[] {
  const wanted = text.toLowerCase();
  return items.filter((item) => fields.some((field) => String(item[field]).toLowerCase().includes(wanted)));
}

/** What `/.well-known/mcp-catalog` serves. */
export function catalogOf(tools: readonly Tool[]): Catalog {
  return {
    umbrella: ROOT_GROUP,
    groups: [...new Set(tools.map(({ group }) => group))],
    tools: tools.map(({ input, output: _output, run: _run, ...described }) => ({
      ...described,
      readOnly: true,
      inputSchema: { ...z.toJSONSchema(input), $schema: undefined } as unknown as JsonObject,
    })),
  };
}
