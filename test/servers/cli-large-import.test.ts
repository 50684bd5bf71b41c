import { afterAll, beforeAll, expect, test } from 'vitest';
import { LIMITS } from '#contracts';
import { ADMIN_KEY, startService, type TestService } from '#support/service';
import { beforeEachPut, group, sponsored, workspace } from '../cli/helpers.js';

let service: TestService;
beforeAll(async () => {
  service = await startService({ database: 'postgresql' });
});
afterAll(() => service?.dispose());

const filler = Array.from({ length: LIMITS.bulkItems }, (_, index) => ({ uid: group(`g${index}`) }));
const lastLine = filler.length + 2;
const stored = async () => (await service.client.getStatus()).entities;

/** Imports a file that takes two writes, with `first` in one and `last` in the other. */
function importSplit(first: object, last: object, PDP_URL = service.url) {
  const text = [first, ...filler, last].map((entity) => JSON.stringify(entity)).join('\n');
  return workspace({ 'big.jsonl': text }, { PDP_URL, PDP_KEY: ADMIN_KEY }).run('entities import big.jsonl');
}

test.each([
  ['a cycle', { uid: group('a'), parents: [group('b')] }, { uid: group('b'), parents: [group('a')] }],
  ['a shared client id', sponsored('a', { clientId: 'c' }), sponsored('b', { clientId: 'c' })],
  ['a repeated entity', { uid: group('a') }, { uid: group('a') }],
  ['a bad attribute', { uid: group('a') }, { uid: group('b'), attrs: { name: 1 } }],
])('%s in the second write is found before the first', async (_, first, last) => {
  const result = await importSplit(first, last);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(`big.jsonl:${lastLine}: error:`) });
  expect(await stored()).toBe(0);
});

test('when the second write is lost, the error says what was stored, and a second run completes it', async () => {
  let writes = 0;
  const url = await beforeEachPut(service.url, ({ dryRun }) => dryRun || ++writes !== 2);
  const ends = [{ uid: group('a') }, { uid: group('b') }] as const;
  const { code, stderr } = await importSplit(...ends, url);
  expect(stderr).toContain('20000 of 20002 entities were imported, the next 2 may have been');
  expect([code, await stored()]).toEqual([6, 20_000]);
  expect((await importSplit(...ends)).code).toBe(0);
  expect(await stored()).toBe(20_002);
});
