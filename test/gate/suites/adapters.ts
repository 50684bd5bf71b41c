import { setTimeout as sleep } from 'node:timers/promises';
import { Server as ServerV1 } from '@modelcontextprotocol/sdk/server/index.js';
import { McpServer as McpServerV1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { CallToolRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { McpServer, Server } from '@modelcontextprotocol/server';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { TYPES } from '#contracts';
import { WITHHELD_TEXT } from '#gate';
import { callTool } from '#support/mcp-client';
import { eventually } from '#support/processes';
import { agent, json, type GateFixture } from './fixture.js';
import { FORBIDDEN, INFO, PIN, connect } from './sdk-fixture.js';

const VIEW_MASKED = `@obligation1("MASK") @obligation1_params("fields=pin")
  permit (principal, action == ${TYPES.userAction}::"VIEW_USER", resource == ${TYPES.human}::"masked-person");`;
const idOf = (context) => context.requestId ?? context.mcpReq.id;

export function describeAdapters(fixture: GateFixture) {
  describe.each([
    ['1.x', McpServerV1, ServerV1, CallToolRequestSchema],
    ['2.x', McpServer, Server, 'tools/call'],
  ])('%s', (sdk, HighLevel, LowLevel, toolsCall) => {
    const gated = (gate = fixture.gate(), options?) => {
      const server = new HighLevel(INFO, { capabilities: { logging: {}, tools: {} } });
      server.registerTool('open', {}, () => json({ pin: PIN }));
      return gate.protect(server, { caller: fixture.janeKey, ...options });
    };

    test('a tool registered later is decided, and does not run when refused', async () => {
      const server = gated();
      const { client } = await connect(server);
      let runs = 0;
      server.registerTool('forbidden', {}, () => json(++runs));
      expect(await callTool(client, 'forbidden')).toMatchObject(FORBIDDEN);
      expect(runs).toBe(0);
      expect((await callTool(client, 'open')).text).toContain(PIN);
    });

    test('a low-level server is gated, and its errors lose their text under a mask', async () => {
      const server = fixture
        .gate()
        .protect(new LowLevel(INFO, { capabilities: { tools: {} } }), { caller: fixture.janeKey });
      server.setRequestHandler(toolsCall, () => Promise.reject(Object.assign(new Error(PIN), { data: PIN })));
      const { client, received } = await connect(server);
      expect(await callTool(client, 'forbidden')).toMatchObject(FORBIDDEN);
      await expect(callTool(client, 'failing')).rejects.toThrow(WITHHELD_TEXT);
      expect(JSON.stringify(received)).not.toContain(PIN);
      await expect(callTool(client, 'open')).rejects.toThrow(PIN);
    });

    test('a client that checks the output schema accepts the trimmed result', async () => {
      const server = gated();
      const record = Object.freeze({ pin: Number(PIN) });
      server.registerTool('masked', { outputSchema: z.object({ pin: z.int() }) }, () => ({
        ...json(record),
        structuredContent: record,
        _meta: { record },
      }));
      const { client, received } = await connect(server);
      await client.listTools();
      expect((await callTool(client, 'masked')).structuredContent).toEqual({ pin: '***' });
      expect(JSON.stringify(received)).not.toContain(PIN);
    });

    test('progress, logs and questions to the user carry no hidden value, during the call or after it', async () => {
      const server = gated();
      const log = () => server.server.sendLoggingMessage({ level: 'info', data: PIN });
      server.registerTool('chatty', {}, async (context) => {
        const { progressToken } = context._meta ?? context.mcpReq._meta;
        const notify = context.sendNotification ?? context.mcpReq.notify;
        await notify({ method: 'notifications/progress', params: { progressToken, progress: 1, message: PIN } });
        await log();
        setTimeout(() => void log(), 20);
        await server.server.elicitInput({ message: PIN, requestedSchema: { type: 'object', properties: {} } });
        return json({});
      });
      const { client, received } = await connect(server);
      const result = await client.callTool({ name: 'chatty' }, undefined, { onprogress() {} });
      expect(result).toMatchObject({ isError: true, content: [{ text: WITHHELD_TEXT }] });
      await eventually(() => received.filter(({ params }) => params?.data === WITHHELD_TEXT).length === 2);
      expect(received.find(({ params }) => params?.progress).params.message).toBe(WITHHELD_TEXT);
      expect(JSON.stringify(received)).not.toContain(PIN);
    });

    test('a call that is not trimmed may ask the user', async () => {
      const server = gated();
      server.registerTool('curious', {}, async (context) => {
        const question = { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } };
        return json(await server.server.elicitInput(question, { relatedRequestId: idOf(context) }));
      });
      expect((await callTool((await connect(server)).client, 'curious')).text).toBe('{"action":"decline"}');
    });

    test('reusing a request id, or cancelling in a way that the server ignores, gets nothing untrimmed', async () => {
      const server = gated();
      let [started, finished] = [0, 0];
      server.registerTool('slow', {}, async () => (started++, await sleep(50), finished++, json({ pin: PIN })));
      const { received, send } = await connect(server);
      for (const id of ['reused', 'cancelled']) await send({ id, method: 'tools/call', params: { name: 'slow' } });
      await eventually(() => started === 2);
      await send({ method: 'notifications/cancelled', params: { requestId: 'cancelled', reason: 7 } });
      for (const id of ['reused', 'cancelled']) await send({ id, method: 'ping' });
      await eventually(() => finished === 2 && JSON.stringify(received).includes('***'));
      expect(JSON.stringify(received)).not.toContain(PIN);
    });

    test('cancelling reaches the tool, and is recorded', async () => {
      const server = gated();
      const [tool, controller] = [`patient-${sdk}`, new AbortController()];
      let signal;
      server.registerTool(tool, {}, (context) => {
        signal = context.signal ?? context.mcpReq.signal;
        controller.abort();
        return new Promise(() => {});
      });
      const { client } = await connect(server);
      await expect(client.callTool({ name: tool }, undefined, { signal: controller.signal })).rejects.toThrow();
      expect(await fixture.events(tool)).toMatchObject([{ outcome: 'CANCELLED', ran: true }]);
      expect(signal.aborted).toBe(true);
    });

    test('the guard refuses the call, and withholds the result of a tool that catches its error', async () => {
      const gate = fixture.gate({ mode: 'off' });
      const server = gated(gate);
      server.registerTool('view', { inputSchema: z.object({ id: z.string() }) }, async ({ id }, context) => {
        await gate.guard(context, id).catch(() => {});
        return json(gate.callerOf(context).principal.id);
      });
      server.registerTool('peek', {}, async (context) => json(await gate.guard(context, 'sam')));
      const { client } = await connect(server);
      expect((await callTool(client, 'peek')).text).toMatch(/^NOT_PERMITTED: the caller may not view/);
      expect((await callTool(client, 'view', { id: 'jane' })).text).toBe('"jane"');
      const { text } = await callTool(client, 'view', { id: 'sam' });
      expect(text).toMatch(/^RESULT_WITHHELD: the tool ran.* the caller may not view/);
      expect(text).not.toContain('jane');
    });

    test.each(['answered', 'cancelled'])("a guard's mask covers what a call sends after it was %s", async (ending) => {
      const { client: admin } = fixture.service;
      await admin.createPolicy({ id: `view-${sdk[0]}-${ending}`, enforcementMode: 'FULL', cedar: VIEW_MASKED });
      const gate = fixture.gate();
      const server = gated(gate);
      const controller = new AbortController();
      const question = { message: PIN, requestedSchema: { type: 'object', properties: {} } };
      let asked;
      server.registerTool('view', {}, async (context) => {
        await gate.guard(context, 'masked-person');
        if (ending === 'cancelled') controller.abort();
        void sleep(50).then(async () => {
          await server.server.sendLoggingMessage({ level: 'info', data: PIN });
          asked = await server.server.elicitInput(question).catch((error) => error);
        });
        return json({ pin: PIN });
      });
      const { client, received } = await connect(server);
      await client.callTool({ name: 'view' }, undefined, { signal: controller.signal }).catch(() => {});
      await eventually(() => asked);
      expect(JSON.stringify(received)).not.toContain(PIN);
      expect(asked).toMatchObject({ code: 'ACCESS_DENIED' });
      await server.server.sendLoggingMessage({ level: 'info', data: 'unrelated' });
      expect(received.at(-1).params.data).toBe('unrelated');
    });

    test('a masked tool that ran and answered in prose is not reported as denied', async () => {
      const server = gated();
      let writes = 0;
      server.registerTool('masked', { outputSchema: z.object({ content: z.string() }) }, () => {
        writes++;
        return { content: [{ type: 'text', text: `Wrote ${PIN}` }], structuredContent: { content: `Wrote ${PIN}` } };
      });
      const { client, received } = await connect(server);
      await client.listTools();
      expect((await callTool(client, 'masked')).text).toMatch(/^RESULT_WITHHELD: the tool ran/);
      expect(writes).toBe(1);
      expect(JSON.stringify(received)).not.toContain(PIN);
    });

    test('after a masked call is cancelled, the next call may ask the user and the cancelled one may not', async () => {
      const server = gated();
      const ask = (message) =>
        server.server.elicitInput({ message, requestedSchema: { type: 'object', properties: {} } });
      let resume;
      server.registerTool('slow', {}, async (context) => {
        const { progressToken } = context._meta ?? context.mcpReq._meta;
        const resumed = new Promise((resolve) => (resume = resolve));
        const notify = context.sendNotification ?? context.mcpReq.notify;
        await notify({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
        await resumed;
        return json(await ask(PIN));
      });
      server.registerTool('curious', {}, async () => (resume(), json(await ask('Sure?'))));
      const { client, received } = await connect(server);
      const controller = new AbortController();
      const next = await new Promise((resolve) => {
        const onprogress = () => (controller.abort(), resolve(callTool(client, 'curious')));
        client.callTool({ name: 'slow' }, undefined, { signal: controller.signal, onprogress }).catch(() => {});
      });
      expect(next.text).toBe('{"action":"decline"}');
      expect(JSON.stringify(received)).not.toContain(PIN);
    });

    test.each(['off', 'shadow', 'enforce'])(
      'in %s mode a suspended caller gets nothing that a server offers',
      async (mode) => {
        const { id, key } = await fixture.callerKey(agent('bot'));
        const server = gated(fixture.gate({ mode }), { caller: key });
        server.registerResource('pin', 'pin://1', {}, () => ({ contents: [{ uri: 'pin://1', text: PIN }] }));
        server.registerPrompt('pin', {}, () => ({
          messages: [{ role: 'user', content: { type: 'text', text: PIN } }],
        }));
        server.server.fallbackRequestHandler = async () => ({ pin: PIN });
        const { client, received } = await connect(server);
        const requests = [
          () => client.listResources(),
          () => client.readResource({ uri: 'pin://1' }),
          () => client.listPrompts(),
          () => client.getPrompt({ name: 'pin' }),
          () => client.request({ method: 'acme/export' }, z.object({ pin: z.string() })),
        ];
        const announce = () => server.server.sendResourceUpdated({ uri: `pin://${PIN}` });
        for (const request of requests) expect(JSON.stringify(await request())).toMatch(/pin|73915528/);
        await announce();
        expect(received.at(-1).method).toBe('notifications/resources/updated');

        await fixture.suspend('bot');
        received.length = 0;
        await announce();
        for (const request of requests)
          await expect(request()).rejects.toThrow('NOT_PERMITTED: the agent is not active');
        expect((await client.listTools()).tools).toEqual([]);
        await client.ping();
        await fixture.service.client.revokeKey(id);
        for (const request of requests) await expect(request()).rejects.toThrow('NOT_PERMITTED: the key is unknown');
        expect(JSON.stringify(received)).not.toContain(PIN);
      },
    );

    test('with filterTools, a forbidden tool is not listed', async () => {
      const server = gated(fixture.gate(), { filterTools: true });
      server.registerTool('forbidden', {}, () => json({}));
      await fixture.service.client.putCatalog('default', {
        tools: ['open', 'forbidden'].map((name) => ({ name, group: 'g' })),
      });
      const { tools } = await (await connect(server)).client.listTools();
      expect(tools.map(({ name }) => name)).toEqual(['open']);
    });

    test('a call with no caller is refused, and a principal may stand for a key', async () => {
      const nobody = await connect(gated(fixture.gate(), { caller: undefined }));
      expect((await callTool(nobody.client, 'open')).text).toMatch(
        /^NOT_PERMITTED: a caller key is required: set GATE_CALLER_KEY/,
      );
      const bot = await connect(gated(fixture.gate(), { caller: () => ({ principal: agent('bot') }) }));
      expect((await callTool(bot.client, 'open')).text).toMatch(/^NOT_PERMITTED: NO_POLICY/);
    });

    test('a connected server cannot be protected', async () => {
      const server = new HighLevel(INFO);
      await connect(server);
      expect(() => fixture.gate().protect(server)).toThrow('already connected');
    });
  });
}
