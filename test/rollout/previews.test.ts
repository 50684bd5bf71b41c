import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { AUTHZEN_SYSTEM, TYPES } from '#client';
import { bucketOf } from '#engine';
import { LogTraffic } from '#support/log-traffic';
import { startService } from '#support/service';
import { agent, logged, person } from '../log/helpers.ts';
import { allOf, changesIn, full, on, SHOP, TOOL, untilLogged } from './helpers.ts';

const traffic = new LogTraffic(40, 12);
const BIG_REFUND = 'context.input has amount && context.input.amount > 5';
const times = (count, item) => Array.from({ length: count }, () => item);

let service, client, starters;
let callers = 0;

/** Makes calls as a person who has made none, so that no other test's calls are in a window. */
function newCaller() {
  const principal = person(`caller-${callers++}`);
  return (tool, args = {}, more = {}) => ({ principal, action: `shop/${tool}`, arguments: args, ...more });
}
const store = (...policies) => client.applyPolicies({ policies });
const changesOf = async (change, range) => changesIn(await client.preview({ policies: [], ...change, ...range }));
const ofEach = async (change, range, answers) => {
  const listed = await allOf((page) => client.listChangedCalls({ policies: [], ...change, ...range, ...page }));
  return answers
    .map(({ decisionId }) => listed.find((each) => each.decisionId === decisionId)?.change ?? '-')
    .join(' ');
};

beforeAll(async () => {
  service = await startService();
  client = service.client;
  await Promise.all([traffic.loadCompany(client), client.putCatalog('shop', SHOP)]);
  starters = (await client.listPolicies()).items;
});
afterEach(() => client.applyPolicies({ policies: starters, prune: true, force: true }));
afterAll(() => service?.dispose());

describe('a change as it would be stored', () => {
  test('stepping a permit back, deprecating it or deleting it shows whom it locks out', async () => {
    await store({ id: 'MCP-02', enforcementMode: 'FULL' });
    const calls = traffic.calls(300);
    const { answers, range } = await logged(client, calls);
    const permitted = calls.filter((_, n) => answers[n].policyIds.includes('MCP-02'));
    const isOut = (principal) => bucketOf('MCP-02', principal) >= 10;
    expect(permitted.length).toBeGreaterThan(40);

    const step = { policies: [{ id: 'MCP-02', enforcementMode: 'PARTIAL', percentage: 10 }] };
    const preview = await client.preview({ ...step, ...range });
    expect(changesIn(preview)).toEqual({ newlyRefused: permitted.filter(({ principal }) => isOut(principal)).length });
    expect(preview.sample[0]).toMatchObject({ before: { allowed: true }, after: { reason: 'NO_POLICY' } });
    const leaving = Array.from({ length: 12 }, (_, n) => agent(`agent-${n}`)).filter(isOut);
    expect(preview.access.shares).toMatchObject([
      { policyId: 'MCP-02', inScope: 12, before: 12, after: 12 - leaving.length },
    ]);
    const listed = await allOf((page) =>
      client.listAccessChanges({ ...step, change: 'leavesShare', ...page, limit: 5 }),
    );
    expect(listed.map(({ principal }) => principal.id)).toEqual(
      leaving.map(({ id }) => id).toSorted((a, b) => (a < b ? -1 : 1)),
    );
    // A suspended agent has no tools to lose.
    expect(preview.access.principals).toMatchObject({
      lost: leaving.filter(({ id }) => id !== 'agent-7').length,
      gained: 0,
    });

    for (const change of [
      { policies: [{ id: 'MCP-02', status: 'DEPRECATED' }] },
      { delete: ['MCP-02'] },
      { prune: true },
    ]) {
      expect(await changesOf(change, range)).toEqual({ newlyRefused: permitted.length });
    }
  });

  test('a new forbid has its real impact, and changes nothing until it is enforced', async () => {
    const call = newCaller();
    const { range } = await logged(client, [...times(67, call('send')), ...times(5, call('payroll'))]);
    const policy = { id: 'no-mail', cedar: on('send') };
    expect(await changesOf({ policies: [policy] }, range)).toEqual({});
    await store(policy);
    expect(await client.getImpact('no-mail', range)).toMatchObject({ total: 72, wouldRefuse: 67, notEvaluated: 0 });
    expect((await client.getImpactRanking(range)).items).toContainEqual(
      expect.objectContaining({ policyId: 'no-mail', wouldRefuse: 0, notEvaluated: 72 }),
    );
  });

  test('a live rule on an argument does not make untouched calls unknown', async () => {
    const call = newCaller();
    const { range } = await logged(client, times(36, call('refund', { amount: 9 })));
    // Stored after the calls, so that the log has no result of it.
    await store(full('big', on('refund', BIG_REFUND)));
    for (const policy of [
      full('unrelated', on('send')),
      full('never', on('refund', 'principal is Openiam::Nhi')),
      { id: 'big', cedar: `// Why we do this.\n${on('refund', BIG_REFUND)}`, name: 'Big refunds', priority: 1 },
      full('copy', on('refund', BIG_REFUND)),
    ]) {
      expect(await changesOf({ policies: [policy] }, range), policy.id).toEqual({});
      expect(changesIn(await client.replay({ policies: [policy], ...range })), policy.id).toEqual({});
    }
    expect(await changesOf({ delete: ['big'] }, range)).toEqual({ notReplayable: 36 });
  });

  test('a permit with a mask gives an agent a tool that it never tried', async () => {
    const cedar = `@obligation1("MASK") @obligation1_params("fields=salary")
      permit (principal == Openiam::Nhi::"agent-1", action == ${TOOL}::"shop/payroll", resource);`;
    const preview = await client.preview({ policies: [full('masked', cedar)] });
    expect(changesIn(preview)).toEqual({});
    const [before, after] = ['none', 'all'].map((allowed) => ({ allowed, approval: 'none' }));
    expect(preview.access).toMatchObject({
      total: 52,
      principals: { gained: 1, lost: 0 },
      byTool: [{ tool: 'shop/payroll', gained: 1 }],
      sample: [{ principal: agent('agent-1'), tools: [{ tool: 'shop/payroll', change: 'gained', before, after }] }],
    });
  });

  test('calls whose groups came from a token are counted, and those with other entities are not guessed at', async () => {
    const call = newCaller();
    const uid = call('send').principal;
    const inGroup = (id, more) =>
      call('send', {}, { entities: [{ uid, parents: [{ type: TYPES.group, id }], ...more }] });
    const { range } = await logged(client, [
      ...times(3, inGroup('interns')),
      inGroup('staff'),
      inGroup('staff', { attrs: { title: 'Clerk' } }),
    ]);
    const policies = [full('interns', on('send', 'principal in Openiam::Group::"interns"'))];
    expect(await changesOf({ policies }, range)).toEqual({ newlyRefused: 3, notReplayable: 1 });
  });

  test('logged results stand in for arguments, for the same conditions and no others', async () => {
    const call = newCaller();
    await store({ id: 'big', cedar: on('refund', BIG_REFUND) });
    await store({ id: 'big', cedar: on('refund', `${BIG_REFUND}0`) });
    const { range } = await logged(
      client,
      [2, 9, 60].map((amount) => call('refund', { amount })),
    );
    expect(await changesOf({ policies: [{ id: 'big', enforcementMode: 'FULL' }] }, range)).toEqual({ newlyRefused: 1 });

    await client.setCurrentVersion('big', (await client.getPolicy('big')).version - 1);
    // This draft has the number of the logged version, and other conditions.
    expect(await changesOf({ policies: [full('big', on('refund', `${BIG_REFUND}00`))] }, range)).toEqual({
      notReplayable: 3,
    });
    const renamed = full('other-id', `@unless_approved("by=self") ${on('refund', `${BIG_REFUND}0`)}`);
    expect(await changesOf({ policies: [renamed] }, range)).toEqual({ newlyWaiting: 1 });
  });

  test('with more unknown results than can be tried one by one, only a call that could change is unknown', async () => {
    const { range } = await logged(client, [newCaller()('refund', { amount: 9 })]);
    const many = Array.from({ length: 6 }, (_, n) => full(`big-${n}`, on('refund', `${BIG_REFUND}${n}`)));
    await store(...many, full('limit', `@unless_within("calls=5;per=1h") ${on('refund')}`));
    expect(await changesOf({ policies: [full('never', on('refund', 'principal is Openiam::Nhi'))] }, range)).toEqual(
      {},
    );
    expect(await changesOf({ policies: [full('always', on('refund'))] }, range)).toEqual({ notReplayable: 1 });
  });

  test('an AuthZEN call that left its arguments out is not taken for one that had none', async () => {
    const call = { ...newCaller()('refund'), arguments: undefined, invokingSystem: AUTHZEN_SYSTEM };
    const policy = full('big', on('refund', BIG_REFUND));
    const allowed = await logged(client, [call]);
    expect(await changesOf({ policies: [policy] }, allowed.range)).toEqual({ notReplayable: 1 });
    await store(policy);
    const { answers, range } = await logged(client, [call]);
    expect(answers[0].reason).toBe('ARGUMENTS_REQUIRED');
    expect(await changesOf({ delete: ['big'] }, range)).toEqual({ newlyAllowed: 1 });
    expect(await changesOf({ policies: [full('always', on('refund'))] }, range)).toEqual({});
  });

  test('a forbid that held for another reading of the arguments refuses the call', async () => {
    await store({ id: 'big', cedar: on('refund', BIG_REFUND) });
    const call = newCaller();
    const calls = [9, 3].map((amount) => call('refund', { amount: 1 }, { otherReadings: [{ amount }] }));
    const { answers, range } = await logged(client, calls);
    expect(await ofEach({ policies: [{ id: 'big', enforcementMode: 'FULL' }] }, range, answers)).toBe('newlyRefused -');
  });

  test.each([
    [{ policies: [{ id: 'bad', cedar: 'permit (' }] }, 'INVALID_POLICY'],
    [{ policies: [{ id: 'MCP-01', enforcementMode: 'PARTIAL' }] }, 'INVALID_POLICY'],
    [{ policies: [{ id: 'no-text' }] }, 'MALFORMED_REQUEST'],
    [{ policies: [], delete: ['missing'] }, 'NOT_FOUND'],
    [{ policies: [], delete: [7] }, 'MALFORMED_REQUEST'],
    [{ policies: [{ id: 'MCP-01' }], delete: ['MCP-01'] }, 'MALFORMED_REQUEST'],
  ])('%j is refused with %s', async (change, code) => {
    for (const method of ['preview', 'listChangedCalls', 'listAccessChanges']) {
      await expect(client[method](change)).rejects.toMatchObject({ code });
    }
  });
});

describe('tools', () => {
  const changeTo = async (cedar, filter = {}) =>
    (await client.listAccessChanges({ policies: [full('new', cedar)], ...filter })).items;

  test('a rule on an argument, an approval and a mask are told apart', async () => {
    const first = async (cedar) => (await changeTo(cedar, { tool: 'shop/refund' }))[0]?.tools[0];
    expect(await first(on('refund', BIG_REFUND))).toMatchObject({ change: 'narrowed', after: { allowed: 'some' } });
    for (const [condition, approval] of [
      ['true', 'all'],
      [BIG_REFUND, 'some'],
    ]) {
      expect(await first(`@unless_approved("by=self") ${on('refund', condition)}`)).toMatchObject({
        change: 'approvalAdded',
        after: { allowed: 'all', approval },
      });
    }
    expect(await first(`@unless_masked("fields=a") ${on('refund', BIG_REFUND)}`)).toBeUndefined();
    await expect(changeTo(on('send'), { tool: 'shop/sned' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test.each([
    ['principal == Openiam::User::Human::"person-3"', [3]],
    ['principal in Openiam::Role::"9"', [0, 10, 20, 30]],
    ['principal is Openiam::User::Human && principal.managerIds.contains("person-2")', [12, 2, 22, 27, 32, 37, 7]],
    [
      'principal is Openiam::User::Human && [if true then Openiam::User::Human::"person-4" else Openiam::User::Human::"x"].contains(principal)',
      [4],
    ],
  ])('people who differ only in this are not taken for each other: %s', async (condition, numbers) => {
    const losing = await changeTo(on('send', condition));
    expect(losing.map(({ principal }) => principal.id)).toEqual(numbers.map((n) => `person-${n}`));
  });
});

describe('state', () => {
  const limit = (params, tool = 'refund') => full('limit', `@unless_within("${params}") ${on(tool)}`);

  test('a limit counts in order of time, from the window before the range, and forgets what has expired', async () => {
    const call = newCaller();
    await logged(client, times(2, call('refund')));
    const { answers, range } = await logged(client, times(3, call('refund')));
    expect(await ofEach({ policies: [limit('calls=3;per=1h')] }, range, answers)).toBe('- newlyLimited newlyLimited');
    await sleep(250);
    const later = await logged(client, [call('refund')]);
    expect(await changesOf({ policies: [limit('calls=1;per=200ms')] }, later.range)).toEqual({});

    await store({ ...limit('calls=3;per=1h'), enforcementMode: 'SHADOW' });
    expect(await client.getImpact('limit', range)).toMatchObject({
      wouldLimit: 2,
      wouldRefuse: 0,
      byPrincipal: [{ principal: call().principal, wouldLimit: 2 }],
    });
  });

  test('the ranking counts no safeguard as a forbid, and leaves a limit unmeasured', async () => {
    const safeguards = {
      waits: '@unless_approved("by=self")',
      masks: '@unless_masked("fields=a")',
      redacts: '@unless_redacted("kinds=card")',
      limits: '@unless_within("calls=1;per=1h")',
    };
    await store(
      ...Object.entries(safeguards).map(([id, annotation]) => ({ id, cedar: `${annotation} ${on('send')}` })),
    );
    const { range } = await logged(client, times(3, newCaller()('send')));
    const { items } = await client.getImpactRanking(range);
    expect(items.slice(0, 4)).toMatchObject([
      { policyId: 'masks', wouldRefuse: 0, wouldTrim: 3 },
      { policyId: 'redacts', wouldRefuse: 0, wouldRedact: 3 },
      { policyId: 'waits', wouldRefuse: 0, wouldWait: 3 },
      { policyId: 'limits', wouldRefuse: 0, wouldLimit: 0, notEvaluated: 3 },
    ]);
    for (const { policyId, ...counts } of items.slice(0, 3))
      expect(await client.getImpact(policyId, range)).toMatchObject(counts);
  });

  test('a held call counts once, and not at all if it never ran', async () => {
    await store(full('approval', `@unless_approved("by=self") ${on('refund')}`));
    const call = newCaller();
    const range = { from: new Date().toISOString() };
    const answers = [];
    const ask = async (amount) => answers[answers.push(await client.decide(call('refund', { amount }))) - 1];
    await client.reject((await ask(1)).approval.id);
    await ask(1);
    await ask(2);
    for (const amount of [3, 4]) {
      await ask(amount);
      await client.approve((await ask(amount)).approval.id);
      await ask(amount);
    }
    await untilLogged(client, answers.at(-1));

    expect(await changesOf({ policies: [limit('calls=2;per=1h')] }, range)).toEqual({});
    expect(await ofEach({ policies: [limit('calls=1;per=1h')] }, range, answers)).toBe(
      '- - - - - - newlyLimited newlyLimited newlyLimited',
    );
    // With no approval to wait for, each of the four runs when it first asks.
    expect(await ofEach({ policies: [limit('calls=4;per=1h')], delete: ['approval'] }, range, answers)).toBe(
      'newlyAllowed newlyAllowed newlyAllowed newlyAllowed newlyAllowed - newlyAllowed newlyAllowed -',
    );
  });

  test('an unknown amount makes unknown only what it could change', async () => {
    const [call, other] = [newCaller(), newCaller()];
    const budget = limit('sum=amount;max=10;per=1h');
    const unknown = await logged(client, [call('refund', { amount: 1 })]);
    await store({ ...budget, enforcementMode: 'SHADOW' });
    const known = await logged(client, [
      ...[6, 11].map((amount) => call('refund', { amount })),
      ...[6, 6].map((amount) => other('refund', { amount })),
      other('refund'),
    ]);
    const range = { from: unknown.range.from };
    const answers = [...unknown.answers, ...known.answers];
    expect(await ofEach({ policies: [budget] }, range, answers)).toBe(
      'notReplayable notReplayable newlyLimited - newlyLimited newlyRefused',
    );

    // Once the budget is in force, it is as unknown on one side as on the other.
    await store(budget);
    const roomy = { ...limit('calls=50;per=1h'), id: 'roomy' };
    expect(await changesOf({ policies: [roomy] }, range)).toEqual({});
  });

  test('a remembered name refuses the calls after it', async () => {
    await store(full('no-mail', on('send', 'context.remembered.contains("payroll")')));
    const [call, other] = [newCaller(), newCaller()];
    const { answers, range } = await logged(client, [call('send'), call('payroll'), other('send'), call('send')]);
    const policy = full('remember', `@unless_remembered("as=payroll;for=1h") ${on('payroll')}`);
    expect(await ofEach({ policies: [policy] }, range, answers)).toBe('- - - newlyRefused');
  });

  test('a call behind a gate in shadow is decided as if every gate enforced, and costs an enforced call nothing', async () => {
    const call = newCaller();
    const shadowed = call('refund', {}, { gateMode: 'SHADOW' });
    const { answers, range } = await logged(client, [
      shadowed,
      shadowed,
      shadowed,
      call('refund'),
      call('refund'),
      call('refund'),
    ]);
    const policies = [limit('calls=2;per=1h')];
    expect(await ofEach({ policies }, range, answers)).toBe('- - newlyLimited - - newlyLimited');
    expect(await client.preview({ policies, ...range })).toMatchObject({
      newlyLimited: 2,
      behindShadowGate: { newlyLimited: 1 },
    });
  });

  test('a call that is already counted takes no room and waits for nobody', async () => {
    const call = newCaller();
    const again = call('refund', {}, { alreadyCounted: true });
    const { answers, range } = await logged(client, [call('refund'), again, call('refund'), again, call('refund')]);
    expect(await ofEach({ policies: [limit('calls=2;per=1h')] }, range, answers)).toBe('- - - - newlyLimited');
    const approval = full('asks', `@unless_approved("by=sponsor") ${on('refund')}`);
    expect(await ofEach({ policies: [approval] }, range, answers)).toMatch(/^(\w+) - \1 - \1$/);
  });

  test('pages go on from their cursor, also on a node that did not make it, until the policies change', async () => {
    const call = newCaller();
    const { answers, range } = await logged(client, [...times(450, call('refund')), call('send')]);
    const request = { policies: [limit('calls=20;per=1h'), full('no-mail', on('send'))], ...range };
    const limited = { ...request, change: 'newlyLimited', limit: 200 };
    const all = await allOf((page) => client.listChangedCalls({ ...page, ...limited }));
    expect(all.map(({ decisionId }) => decisionId)).toEqual(answers.slice(20, 450).map(({ decisionId }) => decisionId));

    const { nextCursor: cursor } = await client.listChangedCalls(limited);
    // The first of these takes the paused scan, so the second has to do without, as another node would.
    for (let attempt = 0; attempt < 2; attempt++) {
      expect((await client.listChangedCalls({ ...limited, cursor })).items).toEqual(all.slice(200, 400));
    }
    await expect(client.listChangedCalls({ ...request, cursor })).rejects.toMatchObject({ code: 'MALFORMED_REQUEST' });
    await store({ id: 'MCP-01', priority: 1 });
    await expect(client.listChangedCalls({ ...limited, cursor })).rejects.toMatchObject({ code: 'CONFLICT' });
  });
});
