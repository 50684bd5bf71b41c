import { afterAll, beforeAll, expect, test } from 'vitest';
import { startService } from '#support/service';
import { agent, person } from '#support/snapshot';
import starter from '../fixtures/starter-cases.json';

let service;
const send = async (method, path, body) => {
  const response = await service.fetch(method, path, body);
  return { status: response.status, body: await response.json() };
};

beforeAll(async () => {
  service = await startService();
  await send('PUT', 'entities', { entities: starter.entities });
  await send('PUT', 'policies', {
    policies: ['MCP-02', 'MCP-03', 'MCP-05', 'MCP-06'].map((id) => ({ id, enforcementMode: 'FULL' })),
  });
});
afterAll(() => service?.dispose());

const workflow = { principal: agent('report-bot'), action: 'list_my_requests' };

test('a simulation equals the live answer, and is not logged', async () => {
  for (const { request } of starter.cases) {
    const { decisionId, trace, ...simulated } = await service.client.simulate(request);
    const { body: live } = await send('POST', 'decisions', request);
    expect({ ...simulated, decisionId: live.decisionId }).toEqual(live);
    expect(trace.context.mcp.toolName).toBe(request.action);
    expect(decisionId).not.toBe(live.decisionId);
  }
  // The log is in order, so once the last live decision is there, any simulation would be too.
  const { body: last } = await send('POST', 'decisions', workflow);
  await expect
    .poll(async () => (await send('GET', `decisions/${last.decisionId}`)).status, { timeout: 20_000 })
    .toBe(200);
  expect((await send('GET', 'decisions/summary')).body.total).toBe(starter.cases.length + 1);
});

test('drafts and the instant apply to that simulation alone', async () => {
  const policies = [{ id: 'MCP-07', enforcementMode: 'FULL' }];
  const at = (time) => service.client.simulate({ ...workflow, policies, at: `2027-01-04T${time}` });
  expect(await at('12:00:00Z')).toMatchObject({ decision: 'ALLOW' });
  expect(await at('23:30:00+01:00')).toMatchObject({
    policyIds: ['MCP-07'],
    trace: { at: '2027-01-04T22:30:00.000Z' },
  });
  const draft = { id: 'new', cedar: 'forbid (principal is Openiam::Nhi, action, resource);' };
  const { trace } = await service.client.simulate({ ...workflow, policies: [draft] });
  expect(trace.policies).toContainEqual(expect.objectContaining({ id: 'new', governs: false, result: 'HELD' }));
  expect((await send('GET', 'policies/new')).status).toBe(404);
  expect((await send('GET', 'policies/MCP-07')).body.enforcementMode).toBe('SHADOW');
});

test.each([
  [{ at: '2027-01-04T12:00:00' }, 400, 'at must be'],
  [{ at: '2027-02-30T12:00:00Z' }, 400, 'at must be'],
  [{ drafts: [] }, 400, 'drafts'],
  [{ policies: [{ id: 'bad', cedar: 'permit (principal, action, resource) when { principal.nope };' }] }, 422, 'nope'],
])('a simulation with %j is a %i', async (fields, status, text) => {
  const answer = await send('POST', 'simulations', { ...workflow, ...fields });
  expect([answer.status, JSON.stringify(answer.body)]).toEqual([status, expect.stringContaining(text)]);
});

test('an enforcer lists tools and cannot simulate, and an author the reverse', async () => {
  const [enforcer, author] = await Promise.all(['enforcer', 'author'].map((role) => service.clientFor({ role })));
  const { tools } = await enforcer.listTools({ principal: agent('report-bot') });
  expect(tools).toEqual(expect.arrayContaining(['get_user', 'list_my_requests']));
  expect(tools).not.toContain('search_audit_events');
  expect(await enforcer.listTools({ principal: person('sam'), mcp: { agentNhiId: 'suspended' } })).toEqual({
    tools: [],
  });
  await expect(enforcer.listTools({ principal: person('sam'), catalog: 'none' })).rejects.toMatchObject({
    code: 'NOT_FOUND',
  });
  await expect(enforcer.simulate(workflow)).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
  await expect(author.listTools({ principal: person('sam') })).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
  expect((await author.simulate(workflow)).allowed).toBe(true);
});
