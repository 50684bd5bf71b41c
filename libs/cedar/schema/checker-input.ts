import { toolActionId } from '#contracts';
import type { Vocabulary } from '#engine';
import type { CheckerInput } from '../worker/checker.js';

/** What the worker needs of a vocabulary, as plain data. */
export function checkerInput({ schema, catalogs, uncataloguedTool }: Vocabulary): CheckerInput {
  const resultFields = new Map<string, string[]>();
  for (const [name, { tools }] of catalogs) {
    for (const tool of tools) resultFields.set(toolActionId(name, tool.name), tool.resultFields ?? []);
  }
  return { schema, uncataloguedTool, resultFields };
}
