import type { Catalog, CatalogTool } from '#contracts';
import { differences, type Difference } from '../store/write.js';

/** The catalog's own fields that differ, and under `tools/NAME` each tool that does. */
export function catalogDifferences(before: Catalog | undefined, after: Catalog | undefined): object {
  const [old, now] = [toolsByName(before), toolsByName(after)];
  const ownFields = (catalog: Catalog | undefined, others: Map<string, CatalogTool>): object => {
    const order = catalog?.tools.map(({ name }) => name).filter((name) => others.has(name));
    return { ...catalog, tools: undefined, toolOrder: before && after && order };
  };
  const changed = differences(ownFields(before, now), ownFields(after, old));
  for (const name of new Set([...old.keys(), ...now.keys()])) {
    const difference = toolDifference(old.get(name), now.get(name));
    if (difference) changed[`tools/${name}`] = difference;
  }
  return changed;
}

function toolsByName(catalog: Catalog | undefined): Map<string, CatalogTool> {
  return new Map(catalog?.tools.map((tool) => [tool.name, tool]));
}

/** A new or removed tool is given whole, and an edited one by the fields that differ. */
function toolDifference(before: CatalogTool | undefined, after: CatalogTool | undefined): Difference | undefined {
  if (!before || !after) return { from: before ?? null, to: after ?? null };
  const fields = Object.entries(differences(before, after));
  const side = (name: keyof Difference): object =>
    Object.fromEntries(fields.map(([field, difference]) => [field, difference[name]]));
  return fields.length > 0 ? { from: side('from'), to: side('to') } : undefined;
}
