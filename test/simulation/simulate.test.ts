import { afterAll, expect, test } from 'vitest';
import { Cedar, simulate } from '#cedar';
import { agent, NOON, person, role, snapshotOf, starterPack } from '#support/snapshot';
import { activeAgent } from '../engine/helpers.js';

const cedar = new Cedar();
afterAll(() => cedar.close());

const entities = [
  activeAgent('bot', { healthScore: 42, declaredToolIds: ['get_user'] }),
  { uid: person('ada'), attrs: { managerIds: ['omar'] } },
];
const permitWhen = (condition) => `permit (principal, action, resource) when { ${condition} };`;
const run = (snapshot, request) =>
  simulate(cedar, snapshot, { principal: person('sam'), action: 'whoami', ...request }, NOON);

test('the trace names the condition that settled each policy, with its values', async () => {
  const request = { principal: agent('bot'), action: 'get_user', arguments: { userId: 'ada' } };
  const { trace, policyIds } = await run(snapshotOf({ entities, policies: starterPack() }), request);
  expect(policyIds).toEqual(['MCP-04', 'MCP-05']);
  expect(trace).toMatchObject({
    at: '2027-01-04T12:00:00.000Z',
    resource: person('ada'),
    context: { timeOfDay: 12, input: { userId: 'ada' }, mcp: { declaredTool: true } },
  });
  const settled = trace.policies.map(({ id, result, condition }) => [
    id,
    result,
    condition.source,
    condition.value,
    condition.operands.map(({ value }) => value),
  ]);
  expect(settled).toEqual([
    ['MCP-02', 'HELD', 'principal.status == "A" && context.mcp.declaredTool', true, ['A', true]],
    ['MCP-04', 'HELD', 'principal.healthScore < 60', true, [42]],
    ['MCP-05', 'HELD', 'resource.managerIds.contains(principal.relatedHumanUserId)', false, [['omar'], 'sam']],
    ['MCP-06', 'HELD', 'context.mcp.agentNhiId != ""', true, ['bot']],
  ]);
});

test('an error is traced with its cause, and an unreadable argument raises no alarm', async () => {
  const policies = {
    reads: permitWhen('true && context.input.limit > 5'),
    asks: permitWhen('context.input has limit'),
    lacks: permitWhen('principal.title == ""'),
  };
  const { trace } = await run(snapshotOf({ policies }), { action: 'search_users', arguments: { limit: '5000' } });
  expect(trace.policies).toMatchObject([
    { id: 'asks', result: 'HELD' },
    { id: 'lacks', result: 'ERROR', error: 'Openiam::User::Human::"sam" has no attribute `title`' },
    {
      id: 'reads',
      result: 'ERROR',
      condition: { source: 'context.input.limit > 5' },
      error: 'the argument `limit` does not fit its type',
    },
  ]);
});

test.each([
  ['{"a":{"__entity":{"type":"A","id":"a"}}}', 'context.input.a["__entity"].id == "a" && context.input.a != A::"a"'],
  ['{"__extn":{"fn":"ip","arg":"x"}}', 'context.input == {"__extn": {fn: "ip", arg: "x"}}'],
  ['{"a":{"__expr":"x"}}', 'context.input has a.__expr'],
  [
    '{"__proto__":1,"a":null,"b":[null,0.5],"c":1e300}',
    'context.input["__proto__"] == 1 && context.input.b == [decimal("0.5")]',
  ],
  ['{"\\ud800":"\\ud800","\\ud801":1,"a":"\\u0000"}', 'context.input.a == "\\0" && !context.mcp.argKeys.isEmpty()'],
  [`{"a":${'['.repeat(62)}${']'.repeat(62)}}`, '!context.input.a.isEmpty()'],
])('Cedar agrees on the arguments %s', async (json, condition) => {
  const request = { principal: person('\udc00'), arguments: JSON.parse(json) };
  expect((await run(snapshotOf({ policies: { p: permitWhen(condition) } }), request)).decision).toBe('ALLOW');
});

test("Cedar agrees on targets, a request's entities and a deep hierarchy", async () => {
  const chain = Array.from({ length: 10_000 }, (_, n) => ({ uid: role(`${n}`), parents: [role(`${n + 1}`)] }));
  const catalogs = {
    db: { tools: [{ name: 'query', group: 'db:read', targets: [{ kind: 'table', arguments: ['tables'] }] }] },
  };
  const policies = {
    p: permitWhen('principal in Openiam::Role::"10000" && principal.title == "x" && resource.value like "a*"'),
  };
  const snapshot = snapshotOf({ entities: chain, catalogs, policies });
  const request = {
    action: 'db/query',
    entities: [{ uid: person('sam'), attrs: { title: 'x' }, parents: [role('0')] }],
  };
  const { trace } = await run(snapshot, { ...request, arguments: { tables: ['a', 'b'] } });
  expect(trace.policies.map(({ resource, result }) => [resource.id, result])).toEqual([
    ['table:a', 'HELD'],
    ['table:b', 'NOT_HELD'],
  ]);
  expect((await run(snapshot, request)).trace.policies).toMatchObject([
    { result: 'ERROR', error: expect.stringContaining('names no target') },
  ]);
});

test('a disagreement with Cedar is an error', async () => {
  const snapshot = snapshotOf({ policies: { p: permitWhen('true') } });
  await run(snapshot, {});
  // The engine keeps what it has compiled, and Cedar is given the changed syntax.
  snapshot.policies.get('p').syntax.conditions[0].body = { Value: false };
  await expect(run(snapshot, {})).rejects.toMatchObject({ code: 'ENGINE_DISAGREEMENT', errors: [{ policyId: 'p' }] });
});
