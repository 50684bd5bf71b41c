// A server on @modelcontextprotocol/server 2.x, over HTTP. It needs PDP_URL and PDP_KEY.
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { createGate } from 'mcp-pdp/gate';
import { z } from 'zod';

function createCustomerServer() {
  const server = new McpServer({ name: 'customers', version: '1.0.0' });
  server.registerTool('get_customer', { inputSchema: z.object({ id: z.string() }) }, ({ id }) => ({
    content: [{ type: 'text', text: JSON.stringify({ id, name: 'Mina Park', phone: '555-0199' }) }],
  }));
  return server;
}

const port = Number(process.env.PORT ?? 3000);
const resourceUrl = `http://127.0.0.1:${port}/mcp`;

const gate = createGate();
const requireCaller = gate.requireCaller({ resourceUrl });
const handle = toNodeHandler(createMcpHandler(() => gate.protect(createCustomerServer())));

createServer((request, response) => {
  void requireCaller(request, response, () => void handle(request, response));
}).listen(port, '127.0.0.1', () => console.log(`Serving ${resourceUrl}`));
