import { mkdirSync, realpathSync, symlinkSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { McpServer as McpServerV1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { McpServer, acceptedContent, createMcpHandler, inputRequired } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { PdpClient, TYPES } from '#client';
import { createGate } from '#gate';
import { listenOnLoopback } from '#support/fault-relay';
import { FILESYSTEM_SERVER, SCRIPTED_SERVER, addAgent, enforce, permit, postMcp, startGateway } from '#support/gateway';
import { eventually, runCli, temporaryFolder } from '#support/processes';
import { startService } from '#support/service';

const INFO = { name: 'test', version: '1' };
const docs = join(realpathSync(temporaryFolder()), 'docs');
const say = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const textOf = ({ content }) => content[0].text;
const forbid = (annotations, action, condition = '') =>
  `${annotations} forbid (principal, action == ${TYPES.toolAction}::"${action}", resource) ${condition};`;
const APPROVED = '@unless_approved("by=person:ada")';

let service, gateway, gateKey, approverKey, approver, bareUrl;
const servers = [];
/** The arguments of each call that a tool has run. */
const runs = [];
const timesRun = (id) => runs.filter((each) => each === id).length;

function withTools(server, gate?) {
  const inputSchema = z.object({ id: z.string() });
  const run = ({ id }) => (runs.push(id), say({ id, email: 'jane@example.com' }));
  for (const name of ['brief', 'dual', 'limited', 'payroll', 'mail', 'person', 'open'])
    server.registerTool(name, { inputSchema }, run);
  server.registerTool('delete', { inputSchema }, async (args, context) => {
    const progressToken = (context._meta ?? context.mcpReq?._meta)?.progressToken;
    const notify = context.sendNotification ?? context.mcpReq.notify;
    for (const progress of progressToken === undefined ? [] : [0, 0.5])
      await notify({ method: 'notifications/progress', params: { progressToken, progress, total: 1 } });
    return run(args);
  });
  server.registerTool('view', { inputSchema }, async (args, context) => {
    await Promise.all([gate.guard(context, 'guarded'), gate.guard(context, 'guarded')]);
    await gate.guard(context, 'guarded');
    return run(args);
  });
  const ask = (args, context) => {
    if (acceptedContent(context.mcpReq.inputResponses, 'sure')) return run(args);
    const sure = inputRequired.elicit({ message: 'Sure?', requestedSchema: z.object({}) });
    return inputRequired({ inputRequests: { sure } });
  };
  for (const name of ['ask', 'confirm']) server.registerTool(name, { inputSchema }, ask);
  return gate ? gate.protect(server, { catalog: 'shop' }) : server;
}

function serve(handler) {
  servers.push(createServer(handler));
  return listenOnLoopback(servers.at(-1));
}

/** A gated server of either SDK, for one test. */
async function gated(sdk, options?) {
  const gate = createGate({ url: service.url, key: gateKey, timeoutMs: 10_000, ...options }, {});
  onTestFinished(() => gate.close());
  const requireCaller = gate.requireCaller();
  const sessions = new Map();
  const handleV1 = async (request, response) => {
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      const id = crypto.randomUUID();
      sessions.set(id, (transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id })));
      await withTools(new McpServerV1(INFO), gate).connect(transport);
    }
    await transport.handleRequest(request, response);
  };
  const handle = sdk === 1 ? handleV1 : toNodeHandler(createMcpHandler(() => withTools(new McpServer(INFO), gate)));
  const url = await serve((request, response) =>
    requireCaller(request, response, () => void handle(request, response)),
  );
  return { gate, url };
}

let callers = 0;
/** A new agent, and its official client: of 1.x, or of 2.x on 2026-07-28. */
async function connect(url, sdk = 1) {
  const id = `agent-${++callers}`;
  const key = await addAgent(service, id, ['staff']);
  const options = { requestInit: { headers: { authorization: `Bearer ${key}` } } };
  const modern = { capabilities: { elicitation: {} }, versionNegotiation: { mode: { pin: '2026-07-28' } } };
  const client = sdk === 1 ? new ClientV1(INFO) : new Client(INFO, modern);
  if (sdk === 2) client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} }));
  await client.connect(new (sdk === 1 ? TransportV1 : StreamableHTTPClientTransport)(new URL(url), options));
  onTestFinished(() => client.close());
  const call = (name, args = { id }, more?) =>
    client.callTool({ name, arguments: args }, ...(sdk === 1 ? [undefined, more] : [more]));
  /** Resolves once the call is being held, to its answer and its request's id. */
  const hold = (name, args?, more?) =>
    new Promise((resolve, reject) => {
      const progress = [];
      const onprogress = (each) => {
        progress.push(each);
        resolve({ answer, progress, approvalId: each.message?.match(/[\da-f-]{36}/)?.[0] });
      };
      const answer = call(name, args, { ...more, onprogress });
      answer.then((result) => reject(new Error(`not held: ${textOf(result)}`)), reject);
    });
  /** Oldest first, once `events` of the entries have their event. */
  const log = (events = 1) =>
    eventually(async () => {
      const { items } = await service.client.listDecisions({ principal: id });
      return items.filter(({ toolCall }) => toolCall).length >= events && items.toReversed();
    });
  return { id, key, client, call, hold, log };
}

const statusOf = async (id) => (await service.client.getApproval(id)).status;
const pendingOf = async ({ id }) =>
  (await service.client.listApprovals({ status: 'pending', limit: 1000 })).items.filter((it) => it.principal.id === id);

beforeAll(async () => {
  mkdirSync(docs);
  service = await startService();
  bareUrl = await serve(toNodeHandler(createMcpHandler(() => withTools(new McpServer(INFO)))));
  const targets = [{ kind: 'path', arguments: ['path'], normalize: 'path', root: docs }];
  gateway = await startGateway({
    service,
    config: { pdp: { timeoutMs: 10_000 }, limits: { callsInFlight: 4 } },
    servers: {
      shop: { url: bareUrl, elicitation: true, timeoutSeconds: 2 },
      files: { command: process.execPath, args: [FILESYSTEM_SERVER, docs], targets, perCaller: false },
      notes: { command: process.execPath, args: [SCRIPTED_SERVER], perCaller: false },
    },
  });
  const { client } = service;
  const ada = { type: TYPES.human, id: 'ada' };
  await client.putEntities([{ uid: ada }, { uid: { type: TYPES.human, id: 'sponsor' } }]);
  approverKey = (await client.createKey({ name: 'ada', role: 'approver', principal: ada })).key;
  approver = new PdpClient({ url: service.url, key: approverKey });
  gateKey = gateway.enforcerKey;
  const viewing = `(principal, action == ${TYPES.userAction}::"VIEW_USER", resource);`;
  await enforce(service, {
    ...Object.fromEntries(['shop', 'files', 'notes'].map((name) => [name, permit('staff', name)])),
    'second-permit': permit('staff', 'shop/person'),
    'rule-delete': forbid(`@message("Ask Ada.") ${APPROVED}`, 'shop/delete'),
    'rule-brief': forbid('@unless_approved("by=person:ada;for=1s")', 'shop/brief'),
    'rule-dual-1': forbid(APPROVED, 'shop/dual'),
    'rule-dual-2': forbid('@unless_approved("by=sponsor")', 'shop/dual'),
    'rule-limit': forbid('@message("Two an hour.") @unless_within("calls=2;per=1h")', 'shop/limited'),
    'rule-ask': forbid(`${APPROVED} @unless_within("calls=1;per=1h")`, 'shop/ask'),
    'rule-confirm': forbid('@unless_within("calls=9;per=1h")', 'shop/confirm'),
    'rule-confirm-later': forbid(APPROVED, 'shop/confirm', 'when { context.remembered.contains("payroll") }'),
    'rule-payroll': forbid('@unless_remembered("as=payroll;for=1h")', 'shop/payroll'),
    'rule-mail': forbid('@message("No mail.")', 'shop/mail', 'when { context.remembered.contains("payroll") }'),
    'rule-mask': forbid('@unless_masked("fields=email;pattern=FULL")', 'shop/person'),
    'rule-view': `${APPROVED} forbid ${viewing}`,
    viewing: `permit ${viewing}`,
    'rule-read': forbid(APPROVED, 'files/read_text_file'),
    'rule-info': forbid('@unless_within("calls=2;per=1h")', 'files/get_file_info'),
    'rule-private': forbid(
      '',
      'files/read_text_file',
      `when { resource is ${TYPES.target} && resource.name == "private" }`,
    ),
    'rule-resource': forbid('@unless_within("calls=1;per=1h")', 'notes/resources/read'),
    'rule-subscribe': forbid('@unless_within("calls=2;per=1h")', 'notes/resources/subscribe'),
  });
});

afterAll(async () => {
  await gateway?.dispose();
  for (const server of servers) server.close().closeAllConnections();
  await service?.dispose();
});

describe.each([
  ['the gateway', 1],
  ['the gateway', 2],
  ['a gated server', 1],
  ['a gated server', 2],
])('through %s, with SDK %i.x', (kind, sdk) => {
  const urlOf = async () => (kind === 'the gateway' ? gateway.urlOf('shop') : (await gated(sdk)).url);
  const newCaller = async () => connect(await urlOf(), sdk);
  /** The gateway's other denials are errors. */
  const refusalOf = (answer) =>
    answer.then(
      (result) => result.isError && textOf(result),
      ({ message }) => message,
    );

  test('a delete waits, is approved from the CLI, and returns its result with no retry', async () => {
    const caller = await newCaller();
    const { answer, progress, approvalId } = await caller.hold('delete');
    const approve = (PDP_KEY) =>
      runCli(['approvals', 'approve', approvalId], { env: { PDP_URL: service.url, PDP_KEY } });
    expect((await approve(caller.key)).code).not.toBe(0);
    expect([timesRun(caller.id), await statusOf(approvalId)]).toEqual([0, 'pending']);
    expect(await approve(approverKey)).toMatchObject({ code: 0 });

    expect(JSON.parse(textOf(await answer)).id).toBe(caller.id);
    expect([timesRun(caller.id), await statusOf(approvalId)]).toEqual([1, 'used']);
    const steps = progress.map((each) => each.progress);
    expect(steps.length).toBeGreaterThanOrEqual(3);
    expect(steps).toEqual([...new Set(steps)].sort((a, b) => a - b));
    expect(progress.at(-1).total - steps.at(-1)).toBe(0.5);
    const [asked, allowed] = await caller.log();
    expect(asked).toMatchObject({ reason: 'APPROVAL_REQUIRED', approvals: [{ id: approvalId }] });
    expect(allowed).toMatchObject({ approvals: [{ id: approvalId }], toolCall: { outcome: 'OK', ran: true } });
  });

  test('a cancelled call keeps its approval, which no other argument or caller can use', async () => {
    const [caller, other] = [await newCaller(), await newCaller()];
    const cancel = new AbortController();
    const { approvalId } = await caller.hold('delete', undefined, { signal: cancel.signal });
    cancel.abort();
    expect(await caller.log()).toMatchObject([{ toolCall: { outcome: 'CANCELLED', ran: false } }]);
    await approver.approve(approvalId);

    for (const held of [
      await caller.hold('delete', { id: 'another' }),
      await other.hold('delete', { id: caller.id }),
    ]) {
      expect(held.approvalId).not.toBe(approvalId);
      await approver.reject(held.approvalId);
      expect(await held.answer).toMatchObject({ isError: true });
      expect(textOf(await held.answer)).toMatch(/^APPROVAL_REJECTED: .*has not run.*Ask Ada\.$/);
    }
    expect([timesRun('another'), timesRun(caller.id), await statusOf(approvalId)]).toEqual([0, 0, 'approved']);
    expect((await caller.call('delete')).isError).toBeFalsy();
    expect((await other.log()).at(-1).toolCall).toMatchObject({ outcome: 'REFUSED', refusal: 'APPROVAL_REJECTED' });
  });

  test('a client that disconnects ends the wait', async () => {
    const caller = await newCaller();
    await caller.hold('delete');
    await caller.client.close();
    expect(await caller.log()).toMatchObject([{ toolCall: { outcome: 'CANCELLED', refusal: 'APPROVAL_REQUIRED' } }]);
  });

  test('an expired request ends the wait, and an expired approval allows nothing', async () => {
    const caller = await newCaller();
    expect(textOf(await caller.call('brief'))).toMatch(/^APPROVAL_EXPIRED: .*has not run/);
    const cancel = new AbortController();
    const { approvalId } = await caller.hold('brief', undefined, { signal: cancel.signal });
    cancel.abort();
    await caller.log(2);
    await approver.approve(approvalId).catch(() => {});
    await eventually(async () => (await statusOf(approvalId)) === 'expired');
    expect((await caller.hold('brief')).approvalId).not.toBe(approvalId);
    expect(timesRun(caller.id)).toBe(0);
  });

  test('two identical calls run once for each approval', async () => {
    const caller = await newCaller();
    const held = [await caller.hold('delete'), await caller.hold('delete')];
    expect(held[1].approvalId).toBe(held[0].approvalId);
    await approver.approve(held[0].approvalId);
    await Promise.race(held.map(({ answer }) => answer));
    const next = await eventually(async () => (await pendingOf(caller))[0]);
    expect(timesRun(caller.id)).toBe(1);
    await approver.approve(next.id);
    await Promise.all(held.map(({ answer }) => answer));
    expect(timesRun(caller.id)).toBe(2);
  });

  test('a call that needs two approvals waits for both', async () => {
    const caller = await newCaller();
    const { answer, approvalId } = await caller.hold('dual');
    await service.client.approve(approvalId);
    await eventually(async () => (await caller.log(0)).length === 2);
    expect(timesRun(caller.id)).toBe(0);
    await service.client.approve((await pendingOf(caller))[0].id);
    expect((await answer).isError).toBeFalsy();
  });

  test.each(['revoked', 'suspended'])('a caller who is %s during the wait is refused', async (what) => {
    const caller = await newCaller();
    const { answer, approvalId } = await caller.hold('delete');
    const { items } = await service.client.listKeys({ limit: 1000 });
    if (what === 'revoked') await service.client.revokeKey(items.find(({ name }) => name === caller.id).id);
    else await service.client.patchEntity({ type: TYPES.agent, id: caller.id }, { attrs: { status: 'S' } });
    await approver.approve(approvalId);
    expect(await refusalOf(answer)).toMatch(/revoked|not active/);
    expect([timesRun(caller.id), await statusOf(approvalId)]).toEqual([0, 'approved']);
  });

  test('a limit says when to retry, and its tool stays listed', async () => {
    const caller = await newCaller();
    const answers = await Promise.all([1, 2, 3].map(() => caller.call('limited')));
    expect(answers.filter(({ isError }) => isError).map(textOf)).toEqual([
      expect.stringMatching(/^LIMIT_REACHED: the call has not run.* Try again in (1h|59m\d+s)\. .*Two an hour\.$/),
    ]);
    expect(JSON.stringify(answers)).not.toContain('rule-');
    expect(timesRun(caller.id)).toBe(2);
    expect((await caller.client.listTools()).tools.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['limited', 'delete']),
    );
    const refused = (await caller.log(3)).filter(({ allowed }) => !allowed);
    expect(refused).toMatchObject([{ toolCall: { outcome: 'REFUSED', refusal: 'LIMIT_REACHED' } }]);
  });

  test("a remembered name refuses the next call, and a safeguard's mask binds both permits", async () => {
    const caller = await newCaller();
    expect((await caller.call('mail')).isError).toBeFalsy();
    await caller.call('payroll');
    expect(await refusalOf(caller.call('mail'))).toContain('No mail.');
    expect(JSON.parse(textOf(await caller.call('person'))).email).toBe('***');
    expect((await caller.log(4)).at(-1).policyIds).toEqual(['second-permit', 'shop']);
  });

  test.runIf(sdk === 2)('a call that asks for input is counted and approved once', async () => {
    const url = await urlOf();
    const caller = await connect(url, sdk);
    const { answer, approvalId } = await caller.hold('ask');
    await approver.approve(approvalId);
    expect((await answer).isError).toBeFalsy();
    const params = {
      name: 'ask',
      arguments: { id: caller.id },
      inputResponses: { sure: { action: 'accept', content: {} } },
    };
    const again = { jsonrpc: '2.0', id: 1, method: 'tools/call', params };
    expect((await postMcp(url, again, { authorization: `Bearer ${caller.key}` })).text).toContain('LIMIT_REACHED');
    expect([timesRun(caller.id), await pendingOf(caller)]).toEqual([1, []]);
  });

  test('held calls are bounded, and leave room for other calls', async () => {
    const caller = await newCaller();
    for (let count = 0; count < 16; count++) await caller.hold('delete');
    expect(textOf(await caller.call('delete'))).toMatch(/^APPROVAL_REQUIRED: /);
    expect((await caller.call('open')).isError).toBeFalsy();
    await (await newCaller()).hold('delete');
  });
});

describe.each([1, 2])('a gated server of SDK %i.x', (sdk) => {
  test.each([0, 0.2])('says after %d s that the call is waiting, where and until when', async (approvalWaitSeconds) => {
    const caller = await connect((await gated(sdk, { approvalWaitSeconds })).url, sdk);
    const text = textOf(await caller.call('delete'));
    const [{ id, url, expiresAt }] = await pendingOf(caller);
    expect(text).toBe(
      `APPROVAL_REQUIRED: the call is waiting for a person's approval, and has not run. It can be approved at ${url} until ${expiresAt}. Repeat the same call later, with the same arguments. The policy says: Ask Ada.`,
    );
    await approver.approve(id);
    expect((await caller.call('delete')).isError).toBeFalsy();
  });

  test('holds the guard, which needs one approval however often it is called', async () => {
    const caller = await connect((await gated(sdk)).url, sdk);
    const { answer, approvalId } = await caller.hold('view');
    await approver.approve(approvalId);
    expect((await answer).isError).toBeFalsy();
    expect([timesRun(caller.id), await pendingOf(caller)]).toEqual([1, []]);
  });

  test('answers a held call when its HTTP server is closed', async () => {
    const caller = await connect((await gated(sdk)).url, sdk);
    const { answer } = await caller.hold('delete');
    servers.at(-1).close();
    expect(textOf(await answer)).toMatch(/^APPROVAL_REQUIRED: /);
    expect(await caller.log()).toMatchObject([{ toolCall: { outcome: 'REFUSED', refusal: 'APPROVAL_REQUIRED' } }]);
  }, 15_000);

  test('in shadow holds nothing and asks nobody', async () => {
    const caller = await connect((await gated(sdk, { mode: 'shadow' })).url, sdk);
    expect((await caller.call('delete')).isError).toBeFalsy();
    expect(await pendingOf(caller)).toEqual([]);
  });

  test('answers a held call when it closes, and reports it', async () => {
    const { gate, url } = await gated(sdk);
    const caller = await connect(url, sdk);
    const { answer } = await caller.hold('delete');
    await gate.close();
    expect(textOf(await answer)).toMatch(/^APPROVAL_REQUIRED: /);
    expect(await caller.log()).toMatchObject([{ toolCall: { outcome: 'REFUSED', refusal: 'APPROVAL_REQUIRED' } }]);
  });
});

describe('a retry with input, at a gated server', () => {
  const inputResponses = { sure: { action: 'accept', content: {} } };

  /** A caller who writes each request of `confirm` itself. */
  async function confirming() {
    const { url } = await gated(2, { approvalWaitSeconds: 0 });
    const caller = await connect(url, 2);
    const options = { allowInputRequired: true };
    const send = (more?, id = caller.id) =>
      caller.client.callTool({ name: 'confirm', arguments: { id }, ...more }, options);
    const usage = () => service.client.getUsage({ type: TYPES.agent, id: caller.id });
    return { ...caller, send, usage };
  }

  test('is logged as allowed, and is free once for each question', async () => {
    const caller = await confirming();
    await caller.send();
    await caller.send({ inputResponses }, 'other arguments');
    await caller.send({ inputResponses, requestState: 'made up' });
    await caller.send({ inputResponses });
    await caller.send({ inputResponses });
    const log = await caller.log(5);
    expect(log.map(({ alreadyCounted }) => alreadyCounted ?? false)).toEqual([false, false, false, true, false]);
    for (const entry of log) expect(entry).toMatchObject({ gateMode: 'ENFORCE', allowed: true });
    expect((await caller.usage()).limits).toMatchObject([{ used: 4 }]);
  });

  test('needs an approval that has come to cover the call since the question', async () => {
    const caller = await confirming();
    await caller.send();
    await caller.call('payroll');
    expect(textOf(await caller.send({ inputResponses }))).toMatch(/^APPROVAL_REQUIRED: /);
    expect(timesRun(caller.id)).toBe(1);
  });

  test('stores a name that a new rule remembers', async () => {
    const caller = await confirming();
    await caller.send();
    await enforce(service, { 'rule-new': forbid('@unless_remembered("as=new;for=1h")', 'shop/confirm') });
    expect((await caller.send({ inputResponses })).isError).toBeFalsy();
    expect(await caller.usage()).toMatchObject({ limits: [{ used: 1 }], remembered: [{ name: 'new' }] });
  });
});

test('a gated stdio server of SDK 1.x ends the wait when its input closes', async () => {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const key = await addAgent(service, 'over-stdio', ['staff']);
  const gate = createGate({ url: service.url, key: gateKey, timeoutMs: 10_000 }, { GATE_CALLER_KEY: key });
  onTestFinished(() => gate.close());
  await withTools(new McpServerV1(INFO), gate).connect(new StdioServerTransport(input, output));
  const params = { name: 'delete', arguments: { id: 'over-stdio' } };
  input.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`);
  await eventually(async () => (await pendingOf({ id: 'over-stdio' }))[0]);
  input.end();
  const event = await eventually(
    async () => (await service.client.listDecisions({ principal: 'over-stdio' })).items[0].toolCall,
  );
  expect(event).toMatchObject({ outcome: 'CANCELLED', ran: false });
});

describe('the gateway', () => {
  const link = (name, target) => {
    rmSync(join(docs, name), { force: true });
    writeFileSync(join(docs, target), target);
    symlinkSync(target, join(docs, name));
    return { path: join(docs, name) };
  };

  test('counts and logs a call through a link once', async () => {
    const caller = await connect(gateway.urlOf('files'));
    const args = link('counted', 'public');
    for (const isError of [false, false, true])
      expect(Boolean((await caller.call('get_file_info', args)).isError)).toBe(isError);
    expect((await caller.log(3)).map(({ targets }) => targets.length)).toEqual([2, 2, 2]);
  });

  test('follows links again after the wait', async () => {
    const caller = await connect(gateway.urlOf('files'));
    const { answer, approvalId } = await caller.hold('read_text_file', link('moved', 'public'));
    link('moved', 'private');
    await approver.approve(approvalId);
    await expect(answer).rejects.toMatchObject({ code: -31_001 });
    expect(await statusOf(approvalId)).toBe('approved');
  });

  test("doesn't count the wait against the server's time-out", async () => {
    const caller = await connect(gateway.urlOf('shop'));
    const { answer, progress, approvalId } = await caller.hold('delete');
    await eventually(() => progress.length > 1);
    await approver.approve(approvalId);
    expect((await answer).isError).toBeFalsy();
  });

  test('refuses a resource over its limit with an error, and counts no notice of an update', async () => {
    const { client, call, id } = await connect(gateway.urlOf('notes'));
    await client.readResource({ uri: 'note://1' });
    await expect(client.readResource({ uri: 'note://1' })).rejects.toMatchObject({
      message: expect.stringContaining('LIMIT_REACHED: '),
      data: { reason: 'LIMIT_REACHED', retryAfterSeconds: expect.any(Number) },
    });
    let notices = 0;
    client.fallbackNotificationHandler = async ({ method }) => void (notices += Number(method.endsWith('/updated')));
    for (const [at, uri] of [`note://${id}/1`, `note://${id}/2`].entries()) {
      await client.subscribeResource({ uri });
      await call('touch', { text: uri });
      await eventually(() => notices > at);
    }
    const query = { principal: id, tool: 'notes/resources/subscribe' };
    await eventually(async () => (await service.client.listDecisions(query)).items.length === 4);
    const notice = { gateMode: 'ENFORCE', allowed: true, alreadyCounted: true };
    expect((await service.client.listDecisions(query)).items).toMatchObject([notice, {}, notice, {}]);
  });

  test('uses no approval or allowance on a server that is down, or a tool that is gone', async () => {
    const caller = await connect(gateway.urlOf('shop'));
    await caller.call('limited');
    const [down, gone] = [await caller.hold('delete'), await caller.hold('delete', { id: 'gone' })];
    const [bare] = servers;
    bare.close().closeAllConnections();
    await eventually(() =>
      caller.call('open').then(
        () => false,
        ({ data }) => data.forwarded === false,
      ),
    );
    await approver.approve(down.approvalId);
    for (const answer of [down.answer, caller.call('limited')].map((each) => each.catch((error) => error)))
      expect(await answer).toMatchObject({ code: -31_002, data: { forwarded: false } });
    bare.listen(Number(new URL(bareUrl).port), '127.0.0.1');
    for (const name of ['delete', 'limited']) expect((await eventually(() => caller.call(name))).isError).toBeFalsy();

    const { umbrella, groups, tools, mcp } = await service.client.getCatalog('shop');
    const others = tools.filter(({ name }) => name !== 'delete');
    await service.client.putCatalog('shop', { umbrella, groups, tools: others, mcp }, { force: true });
    await approver.approve(gone.approvalId);
    await expect(gone.answer).rejects.toMatchObject({ code: -31_001 });
    expect([timesRun('gone'), await statusOf(gone.approvalId)]).toEqual([0, 'approved']);
  });

  test('answers a held call when it stops', async () => {
    const caller = await connect(gateway.urlOf('shop'));
    const { answer, approvalId } = await caller.hold('dual');
    expect(await gateway.program.stop()).toBe(0);
    expect(await answer).toMatchObject({
      isError: true,
      _meta: { 'mcp-pdp/refusal': { approval: { id: approvalId } } },
    });
    expect(await caller.log()).toMatchObject([{ toolCall: { refusal: 'APPROVAL_REQUIRED' } }]);
  });
});
