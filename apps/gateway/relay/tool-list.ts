import { toolActionId, type CatalogTool } from '#contracts';
import { relaxTool } from '#gate';
import { undecided } from '../protocol/faults.js';
import { fieldsOf, pick, type Answer, type Fields } from '../protocol/messages.js';
import { DATA_METHODS } from '../protocol/methods.js';
import type { Exchange } from './exchange.js';

/** The catalogued tools that this caller may be able to call. While the server is down, the catalog stands in for it. */
export async function listTools({ site, caller, modern }: Exchange): Promise<Answer> {
  const { name, gate, catalogs, upstream } = site;
  await Promise.all([catalogs.refresh(), upstream.describe()]);
  if (!catalogs.loaded) throw undecided();
  const catalog = catalogs.get(name);
  if (!catalog) return { result: { tools: [] } };
  const visible = await gate.visibleTools(caller, name).catch(() => Promise.reject(undecided()));
  const definitions = new Map(upstream.tools?.toReversed().map((tool) => [fieldsOf(tool).name, fieldsOf(tool)]));
  const tools = catalog.tools
    .filter((tool) => !DATA_METHODS.has(tool.name) && (visible?.has(toolActionId(name, tool.name)) ?? true))
    .map((tool) => present(tool, definitions.get(tool.name) ?? {}, modern));
  return { result: { tools: gate.mode === 'ENFORCE' ? tools.map(relaxTool) : tools } };
}

/** What was imported wins, so a server can't reword a tool or call it read-only until someone accepts the change. */
function present({ name, description, inputSchema, readOnly }: CatalogTool, live: Fields, modern: boolean): Fields {
  const claims = fieldsOf(live.annotations);
  const annotations =
    (claims.readOnlyHint ?? false) === (readOnly ?? false)
      ? live.annotations
      : { ...claims, readOnlyHint: readOnly ?? false };
  const outputSchema = modern || fieldsOf(live.outputSchema).type === 'object' ? live.outputSchema : undefined;
  return {
    name,
    description,
    inputSchema: inputSchema ?? { type: 'object' },
    outputSchema,
    annotations,
    ...pick(live, ['title', 'icons', '_meta']),
  };
}
