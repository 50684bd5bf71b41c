import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { API_PREFIX } from '#client';
import { ADMIN_KEY } from '#support/service';
import { call, onTool, person, role, times, type Stage } from './stage.js';

const KIB = 1024;
const MIB = 1024 * KIB;

/** Text of exactly this many bytes, in about half as many characters. */
const bytes = (count: number) => 'é'.repeat(count >> 1) + 'x'.repeat(count & 1);
const nested = (depth: number): unknown => (depth === 0 ? 1 : [nested(depth - 1)]);
const named = (count: number) => Object.fromEntries(times(count, (index) => [`a${index}`, 1]));
const policy = (cedar: string) => ({ policies: [{ id: 'at-the-limit', cedar }], dryRun: true });
const withCondition = (condition: string) => policy(onTool('forbid', 'close', condition));

function loggedAs(total: number) {
  const request = call('close');
  const fixed = request.principal.type.length + request.principal.id.length + request.action.length;
  // Each item of a list counts one byte more than its text.
  const items = times(63, (index) => String(index).padEnd(KIB - 1, 'r'));
  return { ...request, mcp: { sponsorRoleIds: items, resourceUrl: 'u'.repeat(total - fixed - 63 * KIB) } };
}

/** The route, the limit, a body of a given size, and how the refusal names the limit. */
const LIMITS: Record<string, [string, number, (size: number) => unknown, RegExp]> = {
  nesting: ['POST decisions', 64, (depth) => call('close', { a: nested(depth - 2) }), /64/],
  values: ['POST decisions', 50_000, (count) => call('close', { a: times(count - 2, () => 0) }), /50,?000/],
  'a batch': ['POST decisions/batch', 1000, (count) => ({ requests: times(count, () => call('close')) }), /1,?000/],
  'argument names': ['POST decisions', 256, (count) => call('close', named(count)), /256/],
  "an argument's name": ['POST decisions', 128, (size) => call('close', { [bytes(size)]: 1 }), /128/],
  'a principal id': [
    'POST decisions',
    2 * KIB,
    (size) => ({ ...call('close'), principal: person(bytes(size)) }),
    /2,?048/,
  ],
  'a resource id': [
    'POST decisions',
    2 * KIB,
    (size) => ({ ...call('close'), resource: person(bytes(size)) }),
    /2,?048/,
  ],
  'an mcp string': [
    'POST decisions',
    2 * KIB,
    (size) => ({ ...call('close'), mcp: { clientId: bytes(size) } }),
    /2,?048/,
  ],
  targets: ['POST decisions', 256, (count) => call('read', { paths: times(count, (index) => `/${index}`) }), /256/],
  'what is logged': ['POST decisions', 64 * KIB, loggedAs, /65,?536|64 KiB/],
  "a policy's text": [
    'PUT policies',
    64 * KIB,
    (size) => policy(`${onTool('forbid', 'close', 'true')} //`.padEnd(size, '-')),
    /64 KiB/,
  ],
  'an integer literal': [
    'PUT policies',
    0,
    (more) => withCondition(`context.timeOfDay < ${2n ** 53n + BigInt(more)}`),
    /2\^53/,
  ],
  'a negative literal': [
    'PUT policies',
    0,
    (more) => withCondition(`context.timeOfDay > -${2n ** 53n + BigInt(more)}`),
    /2\^53/,
  ],
  'entities in a write': [
    'PUT entities',
    20_000,
    (count) => ({ entities: times(count, (id) => ({ uid: role(`r${id}`) })), dryRun: true }),
    /20,?000/,
  ],
  'tools in a catalog': [
    'PUT catalogs/wide',
    5000,
    (count) => ({ tools: times(count, (id) => ({ name: `t${id}`, group: 'wide:all' })) }),
    /5,?000/,
  ],
};

export function limitCases(stage: Stage) {
  const revision = async () => (await stage.client.getStatus()).revision;

  /** Reads the answer while it sends, as `fetch` may fail instead when a body is refused unread. */
  async function upload(method: string, path: string, body: string, framing: 'declared' | 'chunked' | 'never sent') {
    const length = framing !== 'chunked' && { 'content-length': body.length };
    const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json', ...length };
    const outgoing = httpRequest(`${stage.service.url}${API_PREFIX}/${path}`, { method, headers, agent: false });
    if (framing === 'never sent') outgoing.flushHeaders();
    else outgoing.write(body, () => outgoing.end());
    const [incoming] = await once(outgoing, 'response');
    outgoing.on('error', () => {});
    const answer = { status: incoming.statusCode, body: await json(incoming) };
    outgoing.destroy();
    return answer;
  }

  it.each(Object.keys(LIMITS))('on %s take the limit, and refuse one more by name', async (name) => {
    const [route, limit, bodyOf, naming] = LIMITS[name];
    const [method, path] = route.split(' ');
    const before = await revision();
    const over = await stage.send(method, path, bodyOf(limit + 1));
    expect([413, 422]).toContain(over.status);
    expect(over.text).toMatch(naming);
    expect(await revision()).toBe(before);
    const within = await stage.send(method, path, bodyOf(limit));
    expect(within.status, within.text.slice(0, 300)).toBe(200);
    if (path.startsWith('catalogs')) await stage.client.deleteCatalog('wide');
  });

  it('on policies in a write refuse 20,001', async () => {
    const policies = times(20_001, (id) => ({ id: `p${id}`, cedar: 'forbid (principal, action, resource);' }));
    const { status, text } = await stage.send('PUT', 'policies', { policies });
    expect([status, text]).toEqual([413, expect.stringMatching(/20,?000/)]);
  });

  it.each([
    ['POST decisions', 4, call('close')],
    ['PUT entities', 32, { entities: [], dryRun: true }],
    ['PUT policies', 32, { policies: [], dryRun: true }],
    ['PUT catalogs/padded', 8, { tools: [{ name: 't', group: 'padded:all' }] }],
  ])('on the body of %s take %i MiB, and refuse a byte more', async (route, mib, content) => {
    const [method, path] = route.split(' ');
    const body = JSON.stringify(content).padEnd(mib * MIB);
    const refusal = { status: 413, body: { code: 'TOO_LARGE', detail: expect.stringContaining(`${mib} MiB`) } };
    expect(await upload(method, path, `${body} `, 'never sent')).toMatchObject(refusal);
    expect(await upload(method, path, `${body} `, 'chunked')).toMatchObject(refusal);
    expect((await upload(method, path, body, 'declared')).status).toBe(200);
    expect((await upload(method, path, body, 'chunked')).status).toBe(200);
  });

  it('leave the log whole', async () => {
    expect(await stage.unlogged()).toEqual([]);
  });
}
