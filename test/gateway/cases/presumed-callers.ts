import { once } from 'node:events';
import { connect } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { TYPES } from '#contracts';
import { addAgent, enforce, startGateway } from '#support/gateway';
import { metric } from '#support/metrics';
import { eventually } from '#support/processes';
import { SERVER_TOKEN, expectDenied, gateway, keys, rpc, scripted, service, timesReceived } from '../fixture.js';

/** A key that the gateway has seen, so that it presumes its caller. */
async function seenKey(id: string) {
  const key = await addAgent(service, id, ['staff']);
  expect((await gateway.call('local', key, 'echo')).result).toBeDefined();
  const { items } = await service.client.listKeys({ limit: 200 });
  return { key, revoke: () => service.client.revokeKey(items.find(({ name }) => name === id)!.id) };
}

const loggedOf = async (principal: string) => (await service.client.listDecisions({ principal })).items;

/** Sends the calls in one write, so that the gateway reads them in one turn. Gives each one's text, error code or status. */
async function pipelined(calls: string[][]) {
  const requests = calls.map(([key, name, text], at) => {
    const body = JSON.stringify(rpc('tools/call', { name, arguments: { text } }));
    const headers = ['host: localhost', 'content-type: application/json', `content-length: ${body.length}`];
    if (at === calls.length - 1) headers.push('connection: close');
    return ['POST /mcp/local HTTP/1.1', `authorization: Bearer ${key}`, ...headers, '', body].join('\r\n');
  });
  const socket = connect(Number(new URL(gateway.url).port), '127.0.0.1');
  socket.write(requests.join(''));
  const responses = (await readText(socket)).split('HTTP/1.1 ').slice(1);
  return responses.map((response) => /"text":"(.*?)"|(-31001)|^(401)/.exec(response)?.slice(1).join(''));
}

describe('a caller whom the gateway has seen before', () => {
  test.each([
    ['a call', rpc('tools/call', { name: 'raw', arguments: { text: 'after the revocation' } })],
    ['an unknown tool', rpc('tools/call', { name: 'absent' })],
    ['an undeclared argument', rpc('tools/call', { name: 'echo', arguments: { other: 1 } })],
    ['bad params', rpc('tools/call', { name: 1 })],
    ['a list', rpc('tools/list')],
    ['a ping', rpc('ping')],
    ['a notification', { jsonrpc: '2.0', method: 'tools/call', params: { name: 'echo' } }],
    ['a batch', [rpc('ping')]],
    ['text that is not JSON', '{'],
  ])('gets 401 for %s once its key is revoked, and leaves nothing in the log', async (name, body) => {
    const id = `revoked before ${name}`;
    const { key, revoke } = await seenKey(id);
    await revoke();
    expect((await gateway.post('local', key, body)).status).toBe(401);
    expect(timesReceived('local', 'after the revocation')).toBe(0);

    // Events leave in order, so this one's arrival shows that any earlier one has come.
    const { error } = await gateway.call('local', keys.bob, 'absent');
    await eventually(() => service.client.getDecision(error!.data!.decisionId!));
    expect(await loggedOf(id)).toHaveLength(1);
  });

  test("takes none of its agent's limits with a revoked key, by requests whose bodies never come", async () => {
    const { key, revoke } = await seenKey('rotated');
    const own = await startGateway({
      service,
      servers: { local: scripted('rotated') },
      config: { pdp: { timeoutMs: 10_000 }, limits: { requestsPerSecond: 2 } },
      env: { SERVER_TOKEN },
      importCatalogs: false,
    });
    onTestFinished(() => own.dispose());
    expect((await own.request('local', key, 'ping')).status).toBe(200);
    await revoke();
    const newKey = await addAgent(service, 'rotated', ['staff']);
    const headers = ['host: localhost', 'content-type: application/json', 'content-length: 9', 'expect: 100-continue'];
    const sockets = Array.from({ length: 8 }, () => connect(Number(new URL(own.url).port), '127.0.0.1'));
    for (const socket of sockets)
      socket.write(['POST /mcp/local HTTP/1.1', `authorization: Bearer ${key}`, ...headers, '\r\n'].join('\r\n'));
    await Promise.all(sockets.map((socket) => once(socket, 'data')));
    const { status } = await own.request('local', newKey, 'ping');
    for (const socket of sockets) socket.destroy();
    expect(status).toBe(200);
  });

  test('is refused once suspended, with one logged decision, and served again once active', async () => {
    const { key } = await seenKey('paused');
    const setStatus = (status: string) =>
      service.client.patchEntity({ type: TYPES.agent, id: 'paused' }, { attrs: { status } });
    await setStatus('S');
    expectDenied(await gateway.call('local', key, 'echo'));
    await setStatus('A');
    expect((await gateway.call('local', key, 'echo')).result).toBeDefined();
    await eventually(async () => (await loggedOf('paused')).length >= 3);
    expect((await loggedOf('paused')).map(({ reason }) => reason)).toEqual(['PERMITTED', 'AGENT_REFUSED', 'PERMITTED']);
  });

  test('has a call under a limit decided in one request, and a revoked key uses none of that limit', async () => {
    const { key, revoke } = await seenKey('limited');
    const principal = { type: TYPES.agent, id: 'limited' };
    const limit = `@unless_within("calls=9;per=1h") forbid (principal == ${TYPES.agent}::"limited", action, resource);`;
    await enforce(service, { 'nine-calls': limit });
    expect((await gateway.call('local', key, 'echo')).result).toBeDefined();
    const before = await metric(service, 'mcp_pdp_decision_seconds_count');
    expect((await gateway.call('local', key, 'echo')).result).toBeDefined();
    expect((await metric(service, 'mcp_pdp_decision_seconds_count')) - before).toBe(1);
    await revoke();
    expect((await gateway.call('local', key, 'echo')).status).toBe(401);
    expect((await service.client.getUsage(principal)).limits).toMatchObject([{ used: 2 }]);
  });

  test("has its covered calls share a request, though a safeguard's condition leaves another uncovered", async () => {
    const { key } = await seenKey('partly');
    const limit = `@unless_within("calls=99;per=1h") forbid (principal == ${TYPES.agent}::"partly", action, resource)
      when { context has input.text && context.input.text == "large" };`;
    await enforce(service, { 'large-calls': limit });
    onTestFinished(() => service.client.deletePolicy('large-calls'));
    await gateway.call('local', key, 'echo', { text: 'large' });
    const texts = [...Array(8).fill('large'), 'small'];
    const before = await metric(service, 'mcp_pdp_decision_seconds_count');
    expect(await pipelined(texts.map((text) => [key, 'echo', text]))).toEqual(texts);
    expect((await metric(service, 'mcp_pdp_decision_seconds_count')) - before).toBeLessThan(5);
    expect((await service.client.getUsage({ type: TYPES.agent, id: 'partly' })).limits).toMatchObject([{ used: 9 }]);
  });

  test("shares requests to the service with others' calls, and each gets its own answer", async () => {
    const [{ key: counted }, gone] = [await seenKey('counted'), await seenKey('gone')];
    const limit = `@unless_within("calls=5;per=1h") forbid (principal == ${TYPES.agent}::"counted", action, resource);`;
    await enforce(service, { 'five-calls': limit });
    for (const key of [keys.alice, keys.carol]) await gateway.call('local', key, 'echo');
    await gone.revoke();
    const calls = [
      ...Array.from({ length: 20 }, (_, n) => [keys.alice, 'echo', `text ${n}`]),
      ...Array.from({ length: 10 }, () => [counted, 'echo', 'counted']),
      ...Array.from({ length: 3 }, () => [keys.carol, 'echo', 'denied']),
      [gone.key, 'echo', 'revoked'],
    ];
    const before = await metric(service, 'mcp_pdp_decision_seconds_count');
    const outcomes = await pipelined(calls);
    expect(outcomes.slice(0, 20)).toEqual(calls.slice(0, 20).map(([, , text]) => text));
    expect(outcomes.slice(20, 30).filter((text) => text === 'counted')).toHaveLength(5);
    expect(outcomes.slice(30)).toEqual(['-31001', '-31001', '-31001', '401']);
    expect((await metric(service, 'mcp_pdp_decision_seconds_count')) - before).toBeLessThan(calls.length / 2);
  });
});
