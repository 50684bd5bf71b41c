import type { GateMode } from '#contracts';
import { stateFile, type DemoState } from './state.js';

/** What to try next. */
export function guide(state: Required<DemoState>, dataDir: string, mode: GateMode): string {
  const { url, mcpUrl, adminKey, callerKeys } = state;
  const key = callerKeys['jane.doe@desk-assistant'] ?? '<a caller key>';
  const server = { type: 'http', url: mcpUrl, headers: { Authorization: `Bearer ${key}` } };
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'search_audit_events', arguments: { limit: 1 } },
  };
  return `
The demo is ready, with the gate in ${mode.toLowerCase()} mode.

Console     ${url}/
Admin key   ${adminKey}
MCP server  ${mcpUrl}

1. In another terminal, see what a policy in shadow would refuse:

   export PDP_URL=${url} PDP_KEY=${adminKey}
   npx mcp-pdp impact MCP-03

2. Search the audit trail as Jane, who is no administrator:

   curl ${mcpUrl} \\
     -H 'Authorization: Bearer ${key}' \\
     -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' \\
     -d '${JSON.stringify(call)}'

3. Promote the policy, and repeat step 2. The call is now refused.

   npx mcp-pdp policy promote MCP-03

To connect an MCP client as Jane, add this to its settings. Promote MCP-01 and MCP-06 to see e-mail addresses masked.

${JSON.stringify({ mcpServers: { harbourlight: server } }, null, 2)}

Keys for other people and agents are in ${stateFile(dataDir)}. Press Ctrl-C to stop.`;
}
