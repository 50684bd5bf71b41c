import { CALL_CHANGES, everyItem } from '#client';
import { eventually } from '#support/processes';

export const TOOL = 'Openiam::McpTool::Action';

const takes = (properties) => ({ inputSchema: { type: 'object', properties } });
export const SHOP = {
  noPolicy: 'allow',
  tools: [
    { name: 'refund', group: 'shop:write', ...takes({ amount: { type: 'integer' } }) },
    { name: 'send', group: 'shop:write', destructive: false, ...takes({ body: { type: 'string' } }) },
    { name: 'payroll', group: 'shop:read', readOnly: true },
  ],
};

export const full = (id, cedar) => ({ id, cedar, enforcementMode: 'FULL' });
export const on = (tool, condition = 'true', effect = 'forbid') =>
  `${effect} (principal, action == ${TOOL}::"shop/${tool}", resource) when { ${condition} };`;

/** The counts that are not 0. */
export const changesIn = (counts) =>
  Object.fromEntries(CALL_CHANGES.flatMap((kind) => (counts[kind] > 0 ? [[kind, counts[kind]]] : [])));

export async function allOf(list) {
  const items = [];
  for await (const item of everyItem(list)) items.push(item);
  return items;
}

export const untilLogged = (client, { decisionId }) => eventually(() => client.getDecision(decisionId));
