import { TYPES, type DecisionRequest, type JsonObject, type PdpClient } from '#client';

/** Each policy forbids one tool of the catalog `shop`. */
export type ShopPolicies = Record<string, [tool: string, annotations: string, condition?: string]>;

export function shopPolicy(tool: string, annotations: string, condition = 'true'): string {
  return `${annotations} forbid (principal, action == ${TYPES.toolAction}::"shop/${tool}", resource) when { ${condition} };`;
}

/** Makes the catalog `shop`, with the tool `browse` that no safeguard covers, permits it all, and enforces the policies. */
export async function openShop(client: PdpClient, policies: ShopPolicies): Promise<number> {
  const inputSchema = { type: 'object', properties: { amount: { type: 'number' } } };
  const names = new Set(['browse', ...Object.values(policies).map(([tool]) => tool)]);
  await client.putCatalog('shop', { tools: [...names].map((name) => ({ name, group: 'shop:all', inputSchema })) });
  const permit = { id: 'shop', cedar: `permit (principal, action in ${TYPES.toolAction}::"shop:all", resource);` };
  const forbids = Object.entries(policies).map(([id, parts]) => ({ id, cedar: shopPolicy(...parts) }));
  await client.applyPolicies({
    policies: [permit, ...forbids].map((policy) => ({ ...policy, enforcementMode: 'FULL' })),
  });
  return (await client.getStatus()).revision;
}

export function shopCall(personId: string, tool: string, args: JsonObject = {}): DecisionRequest {
  return { principal: { type: TYPES.human, id: personId }, action: `shop/${tool}`, arguments: args };
}

export const remembers = (name: string): string => `@unless_remembered("as=${name};for=1h")`;
export const recalls = (name: string): string => `context.remembered.contains("${name}")`;
