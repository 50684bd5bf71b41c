// The tools, resources and prompts that the official conformance suite calls for, on the official 1.x SDK.
import { randomUUID } from 'node:crypto';
import { createServer, type Server as HttpServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport, type EventStore } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import * as mcp from '@modelcontextprotocol/sdk/types.js';

type Extra = RequestHandlerExtra<mcp.ServerRequest, mcp.ServerNotification>;
type Tool = (args: Record<string, unknown>, extra: Extra) => mcp.ContentBlock[] | Promise<mcp.ContentBlock[]>;

const BYTES = Buffer.from('any bytes').toString('base64');
const string = { type: 'string' };
const text = (value: string): mcp.ContentBlock => ({ type: 'text', text: value });
const image: mcp.ContentBlock = { type: 'image', mimeType: 'image/png', data: BYTES };
const embedded = (uri: string): mcp.ContentBlock => ({
  type: 'resource',
  resource: { uri, mimeType: 'text/plain', text: 'embedded' },
});

const ask = async (extra: Extra, method: string, params: object): Promise<mcp.ContentBlock[]> => [
  text(JSON.stringify(await extra.sendRequest({ method, params } as mcp.ServerRequest, mcp.ResultSchema))),
];
const elicit =
  (properties: object): Tool =>
  ({ message = 'Please answer' }, extra) =>
    ask(extra, 'elicitation/create', { message, requestedSchema: { type: 'object', properties } });
const thrice =
  (notification: (step: number, extra: Extra) => object): Tool =>
  async (_args, extra) => {
    for (const step of [0, 50, 100]) {
      await extra.sendNotification(notification(step, extra) as mcp.ServerNotification);
      await sleep(50);
    }
    return [text('done')];
  };
const titled = ['a', 'b'].map((value) => ({ const: value, title: value.toUpperCase() }));

const TOOLS: Record<string, Tool> = {
  test_simple_text: () => [text('text')],
  test_image_content: () => [image],
  test_audio_content: () => [{ type: 'audio', mimeType: 'audio/wav', data: BYTES }],
  test_embedded_resource: () => [embedded('test://embedded-resource')],
  test_multiple_content_types: () => [text('text'), image, embedded('test://mixed-content-resource')],
  test_error_handling: () => [text('it failed')],
  test_tool_with_logging: thrice((data) => ({ method: 'notifications/message', params: { level: 'info', data } })),
  test_tool_with_progress: thrice((progress, { _meta }) => ({
    method: 'notifications/progress',
    params: { progressToken: _meta?.progressToken ?? 0, progress, total: 100 },
  })),
  test_sampling: ({ prompt }, extra) =>
    ask(extra, 'sampling/createMessage', {
      messages: [{ role: 'user', content: text(String(prompt)) }],
      maxTokens: 100,
    }),
  test_elicitation: elicit({ username: string, email: string }),
  test_elicitation_sep1034_defaults: elicit({
    name: { ...string, default: 'John Doe' },
    age: { type: 'integer', default: 30 },
    score: { type: 'number', default: 95.5 },
    status: { ...string, enum: ['active', 'inactive', 'pending'], default: 'active' },
    verified: { type: 'boolean', default: true },
  }),
  test_elicitation_sep1330_enums: elicit({
    untitledSingle: { ...string, enum: ['a', 'b'] },
    titledSingle: { ...string, oneOf: titled },
    legacyEnum: { ...string, enum: ['a', 'b'], enumNames: ['A', 'B'] },
    untitledMulti: { type: 'array', items: { ...string, enum: ['a', 'b'] } },
    titledMulti: { type: 'array', items: { anyOf: titled } },
  }),
  test_reconnection: async (_args, extra) => {
    extra.closeSSEStream?.();
    return [text(await sleep(100, 'reconnected'))];
  },
  json_schema_2020_12_tool: () => [text('done')],
};

const INPUT_SCHEMA = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: { address: { type: 'object', properties: { street: string, city: string } } },
  properties: { prompt: string, message: string, name: string, address: { $ref: '#/$defs/address' } },
  additionalProperties: false,
};

const PROMPTS: Record<string, (args: Record<string, string>) => mcp.ContentBlock> = {
  test_simple_prompt: () => text('a prompt'),
  test_prompt_with_arguments: ({ arg1, arg2 }) => text(`${arg1} and ${arg2}`),
  test_prompt_with_embedded_resource: ({ resourceUri }) => embedded(resourceUri!),
  test_prompt_with_image: () => image,
};

function buildServer(): Server {
  const capabilities = { tools: {}, prompts: {}, resources: { subscribe: true }, logging: {}, completions: {} };
  const server = new Server({ name: 'conformance', version: '1' }, { capabilities });
  const described = (names: string[]): object[] => names.map((name) => ({ name, description: name }));
  server.setRequestHandler(mcp.ListToolsRequestSchema, () => ({
    tools: described(Object.keys(TOOLS)).map((tool) => ({ ...tool, inputSchema: INPUT_SCHEMA })),
  }));
  server.setRequestHandler(mcp.CallToolRequestSchema, async ({ params }, extra) => ({
    content: await TOOLS[params.name]!(params.arguments ?? {}, extra),
    isError: params.name === 'test_error_handling',
  }));
  server.setRequestHandler(mcp.ListPromptsRequestSchema, () => ({ prompts: described(Object.keys(PROMPTS)) }));
  server.setRequestHandler(mcp.GetPromptRequestSchema, ({ params }) => ({
    messages: [{ role: 'user', content: PROMPTS[params.name]!(params.arguments ?? {}) }],
  }));
  server.setRequestHandler(mcp.ListResourcesRequestSchema, () => ({
    resources: [{ uri: 'test://static-text', name: 'text', description: 'text' }],
  }));
  server.setRequestHandler(mcp.ReadResourceRequestSchema, ({ params: { uri } }) => ({
    contents: [
      uri.endsWith('binary') ? { uri, mimeType: 'image/png', blob: BYTES } : { uri, mimeType: 'text/plain', text: uri },
    ],
  }));
  server.setRequestHandler(mcp.SubscribeRequestSchema, () => ({}));
  server.setRequestHandler(mcp.UnsubscribeRequestSchema, () => ({}));
  server.setRequestHandler(mcp.CompleteRequestSchema, () => ({ completion: { values: [] } }));
  return server;
}

function eventStore(): EventStore {
  const events: { stream: string; message: mcp.JSONRPCMessage }[] = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    replayEventsAfter: async (last, { send }) => {
      const { stream } = events[Number(last) - 1]!;
      for (const [index, event] of events.entries()) {
        if (index >= Number(last) && event.stream === stream) await send(String(index + 1), event.message);
      }
      return stream;
    },
  };
}

export function conformanceServer(port: number): HttpServer {
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();
  const newSession = async (): Promise<StreamableHTTPServerTransport> => {
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      eventStore: eventStore(),
      retryInterval: 200,
      enableDnsRebindingProtection: true,
      allowedHosts: [`127.0.0.1:${port}`],
    });
    await buildServer().connect(transport);
    return transport;
  };
  return createServer((request, response) => {
    Promise.resolve(sessions.get(request.headers['mcp-session-id']) ?? newSession())
      .then((transport) => transport.handleRequest(request, response))
      .catch(() => response.destroy());
  }).listen(port, '127.0.0.1');
}
