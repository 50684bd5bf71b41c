// A server on @modelcontextprotocol/sdk 1.x, over stdio. It needs PDP_URL, PDP_KEY and GATE_CALLER_KEY.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { createGate } from 'mcp-pdp/gate';
import { z } from 'zod';

const server = new McpServer({ name: 'customers', version: '1.0.0' });

server.registerTool('get_customer', { inputSchema: { id: z.string() } }, ({ id }) => ({
  content: [{ type: 'text', text: JSON.stringify({ id, name: 'Mina Park', phone: '555-0199' }) }],
}));

createGate().protect(server);
await server.connect(new StdioServerTransport());
