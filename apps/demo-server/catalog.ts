import { z } from 'zod';
import { ROOT_GROUP, type Catalog, type JsonObject } from '#contracts';
import type { Tool } from './tools/tool.js';

/** What `/.well-known/mcp-catalog` serves. */
export function catalogOf(tools: readonly Tool[]): Catalog {
  return {
    umbrella: ROOT_GROUP,
    groups: [...new Set(tools.map(({ group }) => group))],
    tools: tools.map(({ name, group, description, target, targetArgument, targetKindArgument, ...tool }) => ({
      name,
      group,
      description,
      readOnly: true,
      target,
      targetArgument,
      targetKindArgument,
      inputSchema: { ...z.toJSONSchema(tool.input), $schema: undefined } as unknown as JsonObject,
      resultFields: tool.resultFields,
    })),
  };
}
