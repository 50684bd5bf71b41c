import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import {
  CLIENTS,
  connect,
  expectDenied,
  expectUnavailable,
  folder,
  gateway,
  keys,
  openSession,
  openStream,
  rpc,
  textOf,
} from '../stage.js';

const ADDRESS = 'jane.doe@';
const MASKED = { name: 'Jane Doe', email: '***' };
const FRAMINGS = ['junk', 'split', 'twice', 'bom', 'jsonBom', 'created', 'plain', 'get', 'resumed'];

async function askForPerson(server: string, framing: string) {
  const session = await openSession(server, keys.carol, { elicitation: {} });
  const stream = await openStream(server, keys.carol, session);
  const params = { name: 'person', arguments: { framing }, _meta: { progressToken: 'p' } };
  const response = await gateway.post(server, keys.carol, rpc('tools/call', params), session);
  await fetch(gateway.urlOf(server), {
    method: 'DELETE',
    headers: { authorization: `Bearer ${keys.carol}`, ...session },
  });
  await expect.poll(() => stream.ended).toBe(true);
  expect(response.text + stream.text).not.toContain(ADDRESS);
  return response;
}

describe('a hidden value', () => {
  test.each(FRAMINGS)('is masked in an answer framed as: %s', async (framing) => {
    const { result } = await askForPerson('web', framing);
    expect(result?.structuredContent).toEqual(MASKED);
    expect(JSON.parse(textOf(result))).toEqual(MASKED);
  });

  describe.each(['asking', 'web'])('of the %s server', (server) => {
    test('is in no progress message, log message or question', async () => {
      const { messages, result } = await askForPerson(server, 'ask');
      expect(messages[0]).toMatchObject({
        method: 'notifications/progress',
        params: { progressToken: 'p', progress: 1 },
      });
      expect(result?.structuredContent).toEqual(MASKED);
    });
    test('is in no error', async () => expect((await askForPerson(server, 'error')).error?.code).toBe(-32000));
    test('is in no prose', async () => expectDenied(await askForPerson(server, 'prose')));
    test('is in no task', async () => {
      expectUnavailable(await askForPerson(server, 'task'), true);
      expect((await gateway.request(server, keys.carol, 'tasks/result', { taskId: '1' })).error?.code).toBe(-32601);
    });
  });

  test('is masked in a resource', async () => {
    const { result } = await gateway.request('local', keys.carol, 'resources/read', { uri: 'person://1' });
    expect(result).toEqual({ contents: [{ uri: 'person://1', text: JSON.stringify(MASKED) }] });
  });

  test('is masked beside numbers that keep their value', async () => {
    expect((await askForPerson('web', 'numbers')).text).toContain(
      '{"id":9007199254740993,"ratio":0.12345678901234567890123,"email":"***"}',
    );
  });

  test.each(CLIENTS)('leaves a result that the %s client accepts', async (kind) => {
    const { client, call } = await connect(kind, 'web', keys.carol);
    await client.listTools();
    expect((await call('person')).structuredContent).toEqual(MASKED);
  });
});

describe('a hidden tool', () => {
  afterAll(() => rmSync(join(folder, 'framing')));

  test.each(FRAMINGS)('is missing from a list framed as: %s', async (framing) => {
    writeFileSync(join(folder, 'framing'), framing);
    const { result, text } = await gateway.request('web', keys.carol, 'tools/list');
    expect(result?.tools).toMatchObject([{ name: 'person', outputSchema: { type: 'object' } }]);
    expect(text).not.toContain('delete_all');
  });

  test('stays out of shared caches', async () => {
    const { client, heard } = await connect('2.x on 2026-07-28', 'local', keys.carol);
    await client.listTools();
    expect(heard.at(-1).result).toMatchObject({ cacheScope: 'private', ttlMs: 0 });
  });

  test("is not described by the server's instructions to a caller with no permit", async () => {
    expect((await connect('1.x', 'everything', keys.alice)).client.getInstructions()).toContain('get-');
    expect((await connect('1.x', 'everything', keys.carol)).client.getInstructions()).toBeUndefined();
  });
});
