import type { GateMode } from '#contracts';
import { APPROVER, SHADOW_LIMIT } from './office/setup.js';
import { stateFile, type DemoState } from './state.js';

// An interactive zsh takes a comment for more arguments, so these hold no quote, and none follows the `&`.
const OFFICE_STEPS = `\
   office get_customer '{"id":"c-1"}'                # the card, secret and phone are hidden
   office refund_order '{"id":"c-1","amount":400}'
   office refund_order '{"id":"c-2","amount":400}'   # over the budget
   office read_payroll '{}'
   office send_mail '{"to":"a@example.org","text":"Hi"}'   # refused after payroll
   office delete_customer '{"id":"c-1"}' &`;

/** What to try next. */
export function guide(state: Required<DemoState>, dataDir: string, mode: GateMode): string {
  const { url, mcpUrl, officeUrl, adminKey, approverKey, callerKeys } = state;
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
Gateway     ${officeUrl}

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

4. Try the safeguards on the back office, behind the gateway, as Omar:

   office() { curl -s ${officeUrl} -w '\\n' \\
     -H 'Authorization: Bearer ${callerKeys['omar.haddad'] ?? '<a caller key>'}' -H 'Content-Type: application/json' \\
     -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$1'","arguments":'"$2"'}}'; }
${OFFICE_STEPS}

5. The delete waits 45 seconds for a person. Approve it as ${APPROVER}, and see what a limit in shadow would refuse:

   export APPROVER_KEY=${approverKey}
   PDP_KEY=$APPROVER_KEY npx mcp-pdp approvals list
   PDP_KEY=$APPROVER_KEY npx mcp-pdp approvals approve <ID>
   npx mcp-pdp impact ${SHADOW_LIMIT}

To connect an MCP client as Jane, add this to its settings. Promote MCP-01 and MCP-06 to see e-mail addresses masked.

${JSON.stringify({ mcpServers: { harbourlight: server, office: { ...server, url: officeUrl } } }, null, 2)}

Keys for other people and agents are in ${stateFile(dataDir)}. Press Ctrl-C to stop.`;
}
