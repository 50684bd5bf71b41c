import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { API_PREFIX, LIMITS, TYPES } from '#contracts';
import { parsedSize } from '#json';
import { metric } from '#support/metrics';
import { eventually } from '#support/processes';
import { ADMIN_KEY, startService } from '#support/service';
import { person } from '../log/helpers.ts';

const MIB = 2 ** 20;
const CALL = { principal: person('jane'), action: 'whoami' };

/** A JSON array of nearly this many bytes. */
const filled = (bytes, item = '{}') => `[${`${item},`.repeat((bytes - 500) / (item.length + 1))}${item}]`;
const callWith = (json) => JSON.stringify({ ...CALL, arguments: { a: 0 } }).replace(':0', `:${json}`);
const roomHeld = () => metric(service, 'mcp_pdp_parsed_body_bytes');

const catalogServer = createServer((_request, response) => response.end(`{"tools":${filled(8 * MIB)}}`));
let service;

beforeAll(async () => {
  await once(catalogServer.listen(0, '127.0.0.1'), 'listening');
  const env = { PDP_CATALOG_URL: `http://127.0.0.1:${catalogServer.address().port}/` };
  service = await startService({ env, nodeArgs: ['--max-old-space-size=512'] });
});
afterAll(async () => {
  await service?.dispose();
  catalogServer.close();
});

test.each([
  ['POST', 'decisions', 4, 48],
  ['POST', 'decisions/batch', 4, 48],
  ['POST', '/access/v1/evaluations', 4, 48],
  ['POST', '/access/v1/search/subject', 1 / 16, 0.75],
  ['POST', 'events', 32, 192],
  ['POST', 'previews', 32, 192],
  ['POST', 'replays', 32, 192],
  ['PUT', 'entities', 32, 192],
  ['PUT', 'policies', 32, 192],
  ['PUT', 'catalogs/dense', 8, 96],
])('%s %s refuses a body of empty objects, and names the limit', async (method, path, mib, parsedMib) => {
  const answer = await service.fetch(method, path, `{"a":${filled(mib * MIB)}}`);
  expect(await answer.json()).toMatchObject({ code: 'TOO_LARGE', detail: expect.stringContaining(`${parsedMib} MiB`) });
});

test('a fetched catalog has the same limit', async () => {
  const { fetch } = await eventually(async () => {
    const { items } = await (await service.fetch('GET', 'catalogs')).json();
    return items.find((catalog) => catalog.fetch?.lastError);
  });
  expect(fetch.lastError).toContain('96 MiB');
});

test('bodies that wait share one allowance, which comes back also when their clients have left', async () => {
  const waiting = callWith(filled(1.5 * MIB)).replace('{', '{"minRevision":1000000,');
  const head = `POST ${API_PREFIX}/decisions HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n`;
  const sockets = Array.from({ length: 4 }, () => connect(Number(service.env.PORT), '127.0.0.1').resume());
  for (const socket of sockets) {
    socket.end(`${head}Authorization: Bearer ${ADMIN_KEY}\r\nContent-Length: ${waiting.length}\r\n\r\n${waiting}`);
  }
  const answers = await Promise.all(Array.from({ length: 24 }, () => service.fetch('POST', 'decisions', waiting)));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([503]));
  await eventually(async () => sockets.every(({ closed }) => closed) && (await roomHeld()) === 0);
  expect((await service.client.decide(CALL)).allowed).toBe(true);
});

test('a decision with the most values passes, as does text that only looks like them', async () => {
  for (const json of [filled(3 * (LIMITS.requestValues - 10)), JSON.stringify(`\\"${filled(4 * MIB - 500)}`)]) {
    expect((await service.fetch('POST', 'decisions', callWith(json))).status).toBe(200);
  }
  expect(await roomHeld()).toBe(0);
});

test.each([
  ['people in many groups', 32, JSON.stringify({ uid: person('p'), parents: Array(60).fill({ type: 'G', id: 'g' }) })],
  ['agents with many tools', 32, JSON.stringify({ uid: { type: TYPES.agent }, tools: Array(300).fill('ab') })],
  ['tool schemas', 8, '{"name":"t","inputSchema":{"properties":{"a":{"type":"string"},"b":{"enum":[1,2]}}}}'],
  ['numbers', 4, '0'],
])('a full body of %s is within the limit', (_name, mib, item) => {
  expect(() => parsedSize(Buffer.from(filled(mib * MIB, item)), mib * MIB)).not.toThrow();
});

test.each([
  ['numbered fields', filled(2 * MIB, '{"34":0}')],
  ['numbered fields, escaped', filled(2 * MIB, '{"\\u00334":0}')],
  ['fields that all differ', JSON.stringify(Array.from({ length: 250_000 }, (_, n) => ({ [`f${n}`]: 0 })))],
  ['nesting', '['.repeat(MIB)],
])('a decision of %s is over the limit', (_name, json) => {
  expect(() => parsedSize(Buffer.from(json), 4 * MIB)).toThrow('48 MiB');
});
