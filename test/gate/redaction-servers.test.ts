import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { Server as ServerV1 } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ElicitRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { Server } from '@modelcontextprotocol/server';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { SCRIPTED_SERVER, enforce, startGateway } from '#support/gateway';
import { SensitiveValues } from '#support/sensitive-values';
import { TOOL_RESULTS, plantedText, readable } from './planted-results.js';
import { GateFixture } from './suites/fixture.js';
import { INFO, connect } from './suites/sdk-fixture.js';

const card = new SensitiveValues(3).card();
const EMAIL = 'ada@example.com';
const RECORD = { email: EMAIL, owner: EMAIL, card: Number(card), spelled: card, byAddress: { [EMAIL]: 1 } };
const outputSchema = {
  type: 'object',
  required: Object.keys(RECORD),
  properties: {
    email: { type: 'string', format: 'email', maxLength: 15 },
    owner: { enum: [EMAIL] },
    card: { type: 'integer', minimum: 1 },
    spelled: { type: 'string', pattern: '^\\d+$' },
    byAddress: { type: 'object', patternProperties: { '@': { type: 'integer' } }, additionalProperties: false },
  },
};
const tools = [
  { name: 'any', inputSchema: { type: 'object' } },
  { name: 'record', inputSchema: { type: 'object' }, outputSchema },
];
const RECORD_RESULT = { content: [{ type: 'text', text: JSON.stringify(RECORD) }], structuredContent: RECORD };
const REDACTED_RECORD = {
  email: '[redacted:email]',
  owner: '[redacted:email]',
  card: '[redacted:card]',
  spelled: '[redacted:card]',
  byAddress: { '[redacted:email]': 1 },
};
const question = (message) => ({ message, requestedSchema: { type: 'object', properties: {} } });
const notifications = (it, progressToken) => [
  { method: 'notifications/progress', params: { progressToken, progress: 1, message: it } },
  { method: 'notifications/message', params: { level: 'error', data: it } },
];

/** What the tool `any` says next, in its notifications and in its answer. */
let script;
const upstream = createServer((request, response) => void serve(request, response));

async function serve(request, response) {
  if (request.method !== 'POST') return response.writeHead(405).end();
  const { id, method, params } = await json(request);
  if (id === undefined) return response.writeHead(202).end();
  const send = (message) => response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const results = {
    initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {}, logging: {} }, serverInfo: INFO },
    'tools/list': { tools },
    'tools/call': RECORD_RESULT,
  };
  if (params?.name === 'any') notifications(script.text, params._meta.progressToken).forEach(send);
  send({ id, ...(params?.name === 'any' ? script.answer : { result: results[method] ?? {} }) });
  return response.end();
}

const fixture = new GateFixture();
let gateway;
beforeAll(async () => {
  await Promise.all([fixture.start(), once(upstream.listen(0, '127.0.0.1'), 'listening')]);
  const servers = {
    web: { url: `http://127.0.0.1:${upstream.address().port}/mcp` },
    local: { command: process.execPath, args: [SCRIPTED_SERVER], elicitation: true },
  };
  gateway = await startGateway({ service: fixture.service, servers });
  await enforce(fixture.service, {
    redacted: `@obligation1("REDACT") @obligation1_params("kinds=secret,card,iban,ssn,email")
      permit (principal, action, resource);`,
  });
});
afterAll(async () => {
  await gateway?.dispose();
  upstream.close().closeAllConnections();
  await fixture.dispose();
});

/** Has `call` run once for each place in an answer, and checks everything that the client received. */
async function expectNoneLeaves(call) {
  const answers = [
    ...TOOL_RESULTS.map((make) => (it) => ({ result: make(it) })),
    (it) => ({ error: { code: -32_000, message: it, data: { it } } }),
  ];
  for (const [index, { kind, text, hidden }] of fc
    .sample(plantedText, { seed: 4, numRuns: answers.length * 2 })
    .entries()) {
    script = { text, answer: answers[index % answers.length](text) };
    const messages = await call();
    for (const part of hidden) expect(readable(messages)).not.toContain(part);
    expect(
      messages.filter((message) => readable(message).includes(`[redacted:${kind}]`)).length,
    ).toBeGreaterThanOrEqual(2);
  }
}

describe('the gateway', () => {
  async function connectTo(server, Kind = Client, Transport = StreamableHTTPClientTransport, options = {}) {
    const client = new Kind(INFO, { capabilities: { elicitation: {} }, ...options });
    const requestInit = { headers: { authorization: `Bearer ${fixture.janeKey}` } };
    await client.connect(new Transport(new URL(gateway.urlOf(server)), { requestInit }));
    onTestFinished(() => client.close());
    return client;
  }

  test('lets no planted value leave', () =>
    expectNoneLeaves(async () => {
      const params = { name: 'any', _meta: { progressToken: 1 } };
      return (await gateway.request('web', fixture.janeKey, 'tools/call', params)).messages;
    }));

  test.each([
    ['1.x', ClientV1, TransportV1, {}],
    ['2.x', Client, StreamableHTTPClientTransport, {}],
    ['2026-07-28', Client, StreamableHTTPClientTransport, { versionNegotiation: { mode: { pin: '2026-07-28' } } }],
  ])('gives a %s client a result that fits the listed schema, and a redacted question', async (sdk, ...kind) => {
    const client = await connectTo('web', ...kind);
    await client.listTools();
    expect((await client.callTool({ name: 'record' })).structuredContent).toEqual(REDACTED_RECORD);

    const asked = await connectTo('local', ...kind);
    const questions = [];
    asked.setRequestHandler(sdk === '1.x' ? ElicitRequestSchema : 'elicitation/create', ({ params }) => {
      questions.push(params.message);
      return { action: 'decline' };
    });
    await asked.callTool({ name: 'ask', arguments: { text: `Charge ${card}?` } });
    expect(questions).toEqual(['Charge [redacted:card]?']);
  });

  test('logs the counts, and no find', async () => {
    await gateway.call('web', fixture.janeKey, 'record');
    const [event] = await fixture.events('web/record');
    expect(event.redacted).toEqual({ email: 3, card: 2 });
    expect(JSON.stringify(await fixture.service.client.listDecisions({ limit: 1000 }))).not.toMatch(`${card}`);
  });
});

describe.each([
  ['1.x', ServerV1, ListToolsRequestSchema, CallToolRequestSchema],
  ['2.x', Server, 'tools/list', 'tools/call'],
])('a gated server of SDK %s', (_, Kind, toolsList, toolsCall) => {
  async function gated() {
    const server = new Kind(INFO, { capabilities: { tools: {}, logging: {} } });
    server.setRequestHandler(toolsList, () => ({ tools }));
    server.setRequestHandler(toolsCall, async ({ params }) => {
      if (params.name === 'record') {
        await server.elicitInput(question(`Charge ${card}?`));
        return RECORD_RESULT;
      }
      for (const notification of notifications(script.text, 1)) await server.notification(notification);
      const { result, error } = script.answer;
      if (error) throw Object.assign(new Error(error.message), error);
      return result;
    });
    return connect(fixture.gate().protect(server, { caller: fixture.janeKey }));
  }

  test('lets no planted value leave', async () => {
    const { client, received } = await gated();
    await expectNoneLeaves(async () => {
      await client.callTool({ name: 'any' }).catch(() => {});
      return received.splice(0);
    });
  });

  test('redacts a question, and its result fits the listed schema', async () => {
    const { client, received } = await gated();
    await client.listTools();
    expect((await client.callTool({ name: 'record' })).structuredContent).toEqual(REDACTED_RECORD);
    expect(received.find(({ method }) => method === 'elicitation/create').params.message).toBe(
      'Charge [redacted:card]?',
    );
  });
});
