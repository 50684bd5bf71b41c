import { expect, it } from 'vitest';
import { TYPES } from '#client';
import { call, onTool, person, role, times, type Stage } from './stage.js';

export function badInputCases(stage: Stage) {
  const reasonFor = async (request: unknown) => (await stage.decide(request)).body.reason;
  const save = (cedar: string) => stage.send('POST', 'policies', { id: 'bad', cedar });
  const stillValidates = async () =>
    expect((await stage.client.validatePolicy(onTool('forbid', 'close', 'true'))).valid).toBe(true);

  it.each([
    ['900 || terms', times(900, (index) => `context.timeOfDay == ${index}`).join(' || ')],
    ['3,000 nested parentheses', `${'('.repeat(3000)}true${')'.repeat(3000)}`],
    ['3,000 nested sets', `${'['.repeat(3000)}1${']'.repeat(3000)}.isEmpty()`],
    ['3,000 nested ifs', `${'if true then '.repeat(3000)}true${' else 1'.repeat(3000)}`],
    ['a NUL', 'context.mcp.clientId == "\0"'],
    ['5,000 lone surrogates', `context.mcp.clientId == "${'\ud800 '.repeat(5000)}"`],
  ])('refuses a policy with %s, and goes on validating', async (_name, condition) => {
    const { status, body } = await save(onTool('forbid', 'close', condition));
    expect([status, body.code]).toEqual([422, 'INVALID_POLICY']);
    await stillValidates();
  });

  it('refuses 3,000 nested brackets in arguments, entities and the schema, and prunes them from a catalog', async () => {
    const nested = `${'['.repeat(3000)}${']'.repeat(3000)}`;
    const holding = (body: unknown) => JSON.stringify(body).replace('"HERE"', nested);
    const entity = { uid: person('deep'), attrs: { managerIds: 'HERE' } };
    const answers = [
      await stage.decide(holding(call('tag', { tags: 'HERE' }))),
      await stage.send('POST', 'simulations', holding(call('tag', { tags: 'HERE' }))),
      await stage.send('POST', 'tools', holding({ principal: person('deep'), entities: [entity] })),
      await stage.send('PUT', 'entities', holding({ entities: [entity] })),
      await stage.send(
        'PUT',
        'catalogs/deep',
        holding({ tools: [{ name: 't', group: 'g', inputSchema: { x: 'HERE' } }] }),
      ),
      await stage.send('PUT', 'schema', { cedar: `entity Deep { a: ${'Set<'.repeat(3000)}Long${'>'.repeat(3000)} };` }),
    ];
    expect(answers.map(({ status }) => status)).toEqual([413, 413, 413, 422, 200, 422]);
    expect((await stage.send('GET', 'catalogs/deep')).text.length).toBeLessThan(1000);
    await stage.client.deleteCatalog('deep');
    await stillValidates();
  });

  it.each([
    ['NULs', 'a\0b'],
    ['lone surrogates', 'a\ud800b\udfff'],
    ["the spool's own separators", 'a\tb\nc\x1e\r\\'],
  ])('decides and logs calls with %s in every field', async (_name, odd) => {
    const request = (index: number) => ({
      principal: person(`${odd}${index}`),
      action: index % 2 ? 'bank/transfer' : odd,
      resource: person(odd),
      arguments: { amount: 5000, [odd]: odd },
      mcp: { clientId: odd, sponsorUserId: odd, sponsorRoleIds: [odd], resourceUrl: odd },
      invokingSystem: odd,
    });
    const { body } = await stage.send('POST', 'decisions/batch', { requests: times(1000, request) });
    expect(body.results.map(({ reason }: { reason: string }) => reason)).toEqual(
      times(1000, (index) => (index % 2 ? 'FORBIDDEN' : 'NO_POLICY')),
    );
    expect(await stage.unlogged()).toEqual([]);
    expect((await stage.client.getDecision(body.results[1].decisionId)).principal.id).toBe(`${odd}1`);
  });

  it('goes on validating and simulating after 2,000 policies with a lone surrogate', async () => {
    const policies = times(2000, (id) => ({ id: `p${id}`, cedar: onTool('forbid', 'close', `"${id}\ud800" == ""`) }));
    expect((await stage.send('PUT', 'policies', { policies })).status).toBe(422);
    await stillValidates();
    const odd = { ...call('transfer', { amount: 5000, '\ud800': '\ud800' }), principal: person('\udc00') };
    expect((await stage.send('POST', 'simulations', odd)).body.reason).toBe('FORBIDDEN');
  });

  it.each([
    '{"amount":"5000"}',
    '{"amount":5000.5}',
    '{"amount":[5000]}',
    '{"amount":1e30}',
    '{"amount":null}',
    '{"__proto__":{"amount":1}}',
    '{"constructor":{"prototype":{"amount":1}}}',
    '{"amount":{"__proto__":1,"valueOf":1}}',
    '{"amount":{"__entity":{"type":"Openiam::Role","id":"9"}}}',
    '{"amount":{"__extn":{"fn":"decimal","arg":"1.0"}}}',
  ])('refuses a call whose forbid cannot compare %s', async (args) => {
    const request = JSON.stringify(call('transfer', {})).replace('{}', args);
    expect(await reasonFor(request)).toBe('POLICY_ERROR');
    expect((await stage.send('POST', 'simulations', request)).body.reason).toBe('POLICY_ERROR');
    expect(await reasonFor(call('transfer', {}))).toBe('POLICY_ERROR');
    expect(await reasonFor(call('transfer', { amount: 1 }))).toBe('PERMITTED');
  });

  it('takes __proto__ as an ordinary id and tag, and not as a way to set attributes', async () => {
    const put = (rest: string) =>
      stage.send('PUT', 'entities', `{"entities":[{"uid":{"type":"${TYPES.agent}","id":"__proto__"},${rest}}]}`);
    expect((await put('"attrs":{"relatedHumanUserId":"sam","__proto__":{"status":"A"}}')).status).toBe(422);
    expect((await put('"attrs":{"relatedHumanUserId":"sam"},"tags":{"__proto__":"x"}')).status).toBe(200);
    expect((await stage.send('GET', `entities/${TYPES.agent}/__proto__`)).text).toContain('"tags":{"__proto__":"x"}');
    for (const id of ['__proto__', 'constructor']) {
      expect(await reasonFor({ ...call('close'), principal: { type: TYPES.agent, id } })).toBe('AGENT_REFUSED');
    }
  });

  it('matches 500 stars against 1 MB', async () => {
    const text = 'a'.repeat(1_000_000);
    expect(await reasonFor(call('note', { text }))).toBe('PERMITTED');
    expect(await reasonFor(call('note', { text: `${text}b` }))).toBe('FORBIDDEN');
    expect((await stage.send('POST', 'simulations', call('note', { text }))).status).toBeLessThan(500);
  });

  it('refuses a set of 100,000 in a call, and compares stored ones', async () => {
    const members = times(100_000, (index) => `m${index}`);
    expect((await stage.decide(call('tag', { tags: members }))).status).toBe(413);
    expect(await reasonFor(call('tag', { tags: [...members.slice(0, 49_000), 'secret'] }))).toBe('FORBIDDEN');

    await stage.client.putEntities([
      { uid: person('left'), attrs: { managerIds: members } },
      { uid: person('right'), attrs: { managerIds: members.toReversed() } },
    ]);
    const human = TYPES.human;
    const cedar = `forbid (principal is ${human}, action == ${TYPES.toolAction}::"get_user", resource is ${human})
      when { principal.managerIds == resource.managerIds && principal.managerIds.containsAll(resource.managerIds) };`;
    await stage.client.createPolicy({ id: 'same-managers', cedar, enforcementMode: 'FULL' });
    const lookUp = (userId: string) => ({ principal: person('left'), action: 'get_user', arguments: { userId } });
    expect([await reasonFor(lookUp('right')), await reasonFor(lookUp('jane'))]).toEqual(['FORBIDDEN', 'NO_POLICY']);
    await stage.client.deletePolicy('same-managers');
    for (const id of ['left', 'right']) await stage.client.deleteEntity(person(id));
  });

  it('follows a chain of 10,000 roles, and refuses to close it into a cycle', async () => {
    const link = (index: number) => role(index === 10_000 ? 'intern' : `link-${index}`);
    const chain = times(10_000, (index) => ({ uid: link(index), parents: [link(index + 1)] }));
    await stage.client.putEntities([...chain, { uid: person('junior'), parents: [link(0)] }]);
    const request = { ...call('close'), principal: person('junior') };
    expect(await reasonFor(request)).toBe('FORBIDDEN');
    expect((await stage.send('POST', 'simulations', request)).body.reason).toBe('FORBIDDEN');
    const cycle = await stage.send('PUT', 'entities', { entities: [{ uid: link(10_000), parents: [link(0)] }] });
    expect([cycle.status, cycle.body.code]).toEqual([422, 'INVALID_ENTITY']);
    expect(cycle.text.length).toBeLessThan(10_000);
  });
}
