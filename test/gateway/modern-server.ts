import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer, acceptedContent, createMcpHandler, inputRequired } from '@modelcontextprotocol/server';
import { z } from 'zod';

/** An official 2.x server that speaks nothing but 2026-07-28. */
export async function startModernServer() {
  const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
  const build = () => {
    const server = new McpServer(
      { name: 'modern', version: '1' },
      { capabilities: { resources: { subscribe: true } } },
    );
    const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) });
    server.registerTool('locate', { inputSchema }, ({ region }) => say(`in ${region}`));
    server.registerTool('greet', {}, (context) => {
      const answer = acceptedContent<{ word: string }>(context.mcpReq.inputResponses, 'who');
      if (answer) return say(`hello ${answer.word}`);
      const question = inputRequired.elicit({ message: 'Who?', requestedSchema: z.object({ word: z.string() }) });
      return inputRequired({ inputRequests: { who: question } });
    });
    server.registerResource('note', 'note://1', {}, ({ href }) => ({ contents: [{ uri: href, text: 'a note' }] }));
    return server;
  };
  const handler = createMcpHandler(build, { legacy: 'reject' });
  const serve = toNodeHandler(handler);
  const server = createServer((request, response) => void serve(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    changeModernResource: () => handler.notify.resourceUpdated('note://1'),
    close: () => handler.close().then(() => server.close().closeAllConnections()),
  };
}
