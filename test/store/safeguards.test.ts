import { beforeAll, describe, expect, it } from 'vitest';
import { LIMITS } from '#client';
import { eventually } from '#support/processes';
import { openShop, recalls, remembers, shopCall as call, shopPolicy } from '#support/safeguards';
import { activeAgent, agent, person, useService } from './fixtures.js';

const pdp = useService();

beforeAll(async () => {
  await pdp.client.putEntities([{ uid: person('sam') }, activeAgent('bot'), activeAgent('other-bot')]);
  await openShop(pdp.client, {
    three: ['search', '@unless_within("calls=3;per=1h") @message("Slow down")'],
    brief: ['ping', '@unless_within("calls=1;per=300ms")'],
    budget: ['refund', '@unless_within("sum=amount;max=100;per=1d")'],
    'refund-calls': ['refund', '@unless_within("calls=4;per=1d")'],
    shared: ['print', '@unless_within("calls=2;per=1h;by=all")'],
    sponsored: ['order', '@unless_within("calls=2;per=1h;by=sponsor")'],
    payroll: ['payroll', remembers('payroll')],
    'no-send': ['send', '', recalls('payroll')],
    'few-posts': ['post', '@unless_within("calls=1;per=1h")', recalls('payroll')],
    'bank-a': ['bank_a', remembers('a')],
    'bank-b': ['bank_b', remembers('b')],
    'not-after-b': ['bank_a', '', recalls('b')],
    'not-after-a': ['bank_b', '', recalls('a')],
    delete: ['delete', '@unless_approved("by=group:security")'],
    'wipe-1': ['wipe', '@unless_approved("by=group:security;for=1h") @unless_within("calls=1;per=1h")'],
    'wipe-2': ['wipe', '@unless_approved("by=role:owner")'],
    'wipe-3': ['wipe', '@unless_approved("by=group:security;for=2m")'],
    hasty: ['drop', '@unless_approved("by=self;for=300ms")'],
    edited: ['edit', '@unless_approved("by=self")'],
    trial: ['trial', `@unless_within("calls=1;per=1h") ${remembers('tried')}`],
    'trial-names': ['trial', '', recalls('payroll')],
  });
  await pdp.client.applyPolicies({
    policies: ['trial', 'trial-names'].map((id) => ({ id, enforcementMode: 'SHADOW' })),
  });
});

const decide = (...parts) => pdp.client.decide(call(...parts));
const logged = ({ decisionId }) => eventually(() => pdp.client.getDecision(decisionId));
const race = (count, request) => Promise.all(Array.from({ length: count }, (_, n) => pdp.client.decide(request(n))));
const allowedIn = (answers) => answers.filter(({ allowed }) => allowed).length;
const usedBy = async (id, policyId) =>
  (await pdp.client.getUsage(person(id))).limits.find((limit) => limit.policyId === policyId)?.used ?? 0;
const reasonsOf = async (requests) =>
  (await pdp.client.decideBatch(requests)).results.map((it) => it.reason ?? it.error.code);

describe('limits', () => {
  it('allow exactly the limit of racing calls, for each principal, and raise no revision', async () => {
    const { revision } = await pdp.client.getStatus();
    const ids = ['ann', 'ann\0', 'a'.repeat(LIMITS.idBytes)];
    const answers = await race(30, (n) => call(ids[n % 3], 'search'));
    expect(ids.map((_, at) => allowedIn(answers.filter((_answer, n) => n % 3 === at)))).toEqual([3, 3, 3]);
    const refused = answers.find(({ allowed }) => !allowed);
    expect(refused).toMatchObject({
      decision: 'DENY',
      reason: 'LIMIT_REACHED',
      policyIds: ['three'],
      message: 'Slow down',
    });
    expect(refused.retryAfterSeconds).toBeGreaterThan(3500);
    expect(answers.filter((answer) => 'needs' in answer)).toEqual([]);
    expect(await logged(refused)).toMatchObject({
      reason: 'LIMIT_REACHED',
      retryAfterSeconds: refused.retryAfterSeconds,
    });
    expect((await pdp.client.getStatus()).revision).toBe(revision);
  });

  it('take from all of them or none', async () => {
    const amounts = [60, 60, 101, -1, 39.9999, 0.0002, 0.0001, 0, 0];
    const answers = [];
    for (const amount of amounts) answers.push(await decide('bo', 'refund', { amount }));
    expect(answers.map(({ allowed, policyIds }) => allowed || policyIds.join())).toEqual([
      true,
      'budget',
      'budget',
      'budget',
      true,
      'budget',
      true,
      true,
      'refund-calls',
    ]);
    expect(answers[2].retryAfterSeconds).toBeUndefined();
    expect([await usedBy('bo', 'budget'), await usedBy('bo', 'refund-calls')]).toEqual([100, 4]);
  });

  it('have room again when the window has passed', async () => {
    expect(await reasonsOf([call('cy', 'ping'), call('cy', 'ping')])).toEqual(['PERMITTED', 'LIMIT_REACHED']);
    await eventually(async () => (await decide('cy', 'ping')).allowed);
  });

  it("count a sponsor's agents together", async () => {
    const order = (id) => ({ principal: agent(id), action: 'shop/order' });
    expect(await reasonsOf([order('bot'), order('other-bot'), order('bot')])).toEqual([
      'PERMITTED',
      'PERMITTED',
      'LIMIT_REACHED',
    ]);
    expect((await pdp.client.getUsage(agent('bot'))).limits).toMatchObject([{ policyId: 'sponsored', used: 2 }]);
  });
});

describe('remembered names', () => {
  it('bind the next call of that principal only', async () => {
    expect((await decide('di', 'send')).allowed).toBe(true);
    await decide('di', 'payroll');
    const refused = await decide('di', 'send');
    expect(refused).toMatchObject({ reason: 'FORBIDDEN', policyIds: ['no-send'] });
    expect(await logged(refused)).toMatchObject({ remembered: ['payroll'] });
    expect((await decide('ed', 'send')).allowed).toBe(true);
  });

  it('switch on a limit', async () => {
    const post = call('flo', 'post');
    expect(await reasonsOf([post, post, call('flo', 'payroll'), post, post])).toEqual([
      ...Array(4).fill('PERMITTED'),
      'LIMIT_REACHED',
    ]);
  });

  it('let only one of two racing calls pass rules that exclude each other', async () => {
    const answers = await race(20, (n) => call(`racer-${n >> 1}`, n % 2 ? 'bank_a' : 'bank_b'));
    for (let n = 0; n < 20; n += 2) expect(allowedIn(answers.slice(n, n + 2))).toBe(1);
  });
});

describe('approvals', () => {
  it('give racing repeats one request, and allow one call', async () => {
    const request = call('gil', 'delete', { path: '/a' });
    const asked = await race(5, () => request);
    const { approval } = asked[0];
    expect(asked).toMatchObject(Array(5).fill({ reason: 'APPROVAL_REQUIRED', policyIds: ['delete'], approval }));
    expect(approval.url).toBe(`${pdp.service.url}/approvals/${approval.id}`);
    const { answer, requestDecisionId } = await pdp.client.approve(approval.id);
    expect(asked.map(({ decisionId }) => decisionId)).toContain(requestDecisionId);

    const repeats = await race(5, () => request);
    expect(allowedIn(repeats)).toBe(1);
    const ran = repeats.find(({ allowed }) => allowed);
    expect(ran.approval).toBeUndefined();
    expect(repeats.filter((repeat) => repeat.approval?.id === approval.id)).toEqual([]);
    expect(await pdp.client.getApproval(approval.id)).toMatchObject({ status: 'used', usedDecisionId: ran.decisionId });
    expect((await logged(ran)).approvals).toEqual([{ id: approval.id, answeredBy: answer.by }]);
    expect((await logged(asked[0])).approvals).toEqual([{ id: approval.id }]);
  });

  it('are bound to the caller, the tool, the exact arguments and the version', async () => {
    const request = call('hal', 'edit', { a: 1, b: 2 });
    const { approval } = await pdp.client.decide(request);
    await pdp.client.approve(approval.id);
    const others = [
      { principal: person('ida') },
      { arguments: { a: 1, b: 3 } },
      { mcp: { clientId: 'another' } },
      { mcp: { argumentDigest: 'another' } },
      { resource: person('sam') },
      { otherReadings: [{ a: 2 }] },
    ];
    expect(await reasonsOf(others.map((other) => ({ ...request, ...other })))).toEqual(
      others.map(() => 'APPROVAL_REQUIRED'),
    );
    expect((await pdp.client.simulate({ ...request, arguments: { b: 2, a: 1 } })).allowed).toBe(true);
    await pdp.client.updatePolicy('edited', { cedar: shopPolicy('edit', '@unless_approved("by=self")', '1 == 1') });
    expect((await pdp.client.decide(request)).reason).toBe('APPROVAL_REQUIRED');
    expect((await pdp.client.getApproval(approval.id)).status).toBe('approved');
  });

  it('tell large integers apart, and show their digits', async () => {
    const ask = async (digits) => {
      const body = JSON.stringify(call('hal', 'delete', { ids: [0] })).replace('[0]', `[${digits}]`);
      return (await (await pdp.service.fetch('POST', 'decisions', body)).json()).approval.id;
    };
    const [first, second] = [await ask('9007199254740992'), await ask('9007199254740993')];
    expect(first).not.toBe(second);
    expect((await pdp.client.getApproval(second)).arguments).toEqual({ ids: ['9007199254740993'] });
  });

  it('store the whole arguments, without secrets', async () => {
    const token = `ghp_${'aB3dE6gH9'.repeat(4)}`;
    const text = `\0 ${'word '.repeat(50_000)}`;
    const { approval } = await decide('jo\0', 'delete', { token, text });
    expect((await pdp.client.getApproval(approval.id)).arguments).toEqual({ token: '[redacted:secret]', text });
  });

  it('refuse the repeat of a rejected call', async () => {
    const { approval } = await decide('kim', 'delete');
    await pdp.client.reject(approval.id);
    const refused = await decide('kim', 'delete');
    expect(refused).toMatchObject({ reason: 'APPROVAL_REJECTED', approval });
    expect((await logged(refused)).approvals).toEqual([{ id: approval.id, answeredBy: expect.any(String) }]);
  });

  it('ask anew once a request has expired', async () => {
    const { approval } = await decide('lee', 'drop');
    await eventually(async () => (await decide('lee', 'drop')).approval.id !== approval.id);
    expect((await pdp.client.getApproval(approval.id)).status).toBe('expired');
  });

  it('ask each set of approvers once, and ask nobody about a call that is over its limit', async () => {
    const first = (await decide('max', 'wipe')).approval;
    const stored = await pdp.client.approve(first.id);
    expect(stored.policies.map(({ policyId }) => policyId)).toEqual(['wipe-1', 'wipe-3']);
    expect(Date.parse(stored.expiresAt) - Date.parse(stored.createdAt)).toBe(120_000);
    const second = await decide('max', 'wipe');
    expect(second).toMatchObject({ reason: 'APPROVAL_REQUIRED', policyIds: ['wipe-2'] });
    expect(await usedBy('max', 'wipe-1')).toBe(0);
    await pdp.client.approve(second.approval.id);
    const ran = await decide('max', 'wipe');
    expect((await logged(ran)).approvals.map(({ id }) => id)).toEqual([first.id, second.approval.id]);
    const over = await decide('max', 'wipe');
    expect([over.reason, over.approval]).toEqual(['LIMIT_REACHED', undefined]);
  });

  it('are bounded for each principal', async () => {
    const answers = await race(LIMITS.pendingApprovals + 3, (n) => call('ned', 'delete', { n }));
    const refused = answers.filter(({ approval }) => !approval);
    const message = expect.stringContaining('at most 20 calls waiting for approval');
    expect(refused).toMatchObject(
      Array(3).fill({ reason: 'LIMIT_REACHED', message, retryAfterSeconds: expect.any(Number) }),
    );
    const n = answers.findIndex(({ approval }) => approval);
    expect((await decide('ned', 'delete', { n })).approval).toEqual(answers[n].approval);
    await pdp.client.reject(answers[n].approval.id);
    expect((await decide('ned', 'delete', { n: -1 })).reason).toBe('APPROVAL_REQUIRED');
  });
});

describe('what takes nothing', () => {
  it.each([
    ['a gate in shadow', 'oz', (request) => pdp.client.decide({ ...request, gateMode: 'SHADOW' })],
    ['a simulation', 'pat', (request) => pdp.client.simulate(request)],
  ])('%s sees the state', async (_, id, look) => {
    for (const tool of ['search', 'payroll']) expect((await look(call(id, tool))).allowed).toBe(true);
    const asked = await look(call(id, 'delete'));
    expect([asked.reason, asked.approval]).toEqual(['APPROVAL_REQUIRED', undefined]);
    expect(await pdp.client.getUsage(person(id))).toEqual({ limits: [], remembered: [] });
    expect((await pdp.client.listApprovals({ limit: 1 })).items[0]?.principal.id).not.toBe(id);

    await reasonsOf(['search', 'search', 'search', 'payroll'].map((tool) => call(id, tool)));
    expect(await look(call(id, 'search'))).toMatchObject({
      reason: 'LIMIT_REACHED',
      retryAfterSeconds: expect.any(Number),
    });
    expect((await look(call(id, 'send'))).reason).toBe('FORBIDDEN');
  });

  it('a simulation says what the call needs', async () => {
    expect((await pdp.client.simulate(call('quin', 'search'))).needs).toMatchObject([
      { policyId: 'three', limit: { max: 3 } },
    ]);
  });

  it('a policy in shadow reads the names', async () => {
    expect(allowedIn(await race(3, () => call('rae', 'trial')))).toBe(3);
    expect(await pdp.client.getUsage(person('rae'))).toEqual({ limits: [], remembered: [] });
    await decide('rae', 'payroll');
    await eventually(async () => (await decide('rae', 'trial')).shadow.reason === 'FORBIDDEN');
  });
});

describe('batches', () => {
  it('are served in order, and log each item once', async () => {
    const requests = [call('sue', 'send'), {}, call('sue', 'payroll'), call('sue', 'browse'), call('sue', 'send')];
    const { results } = await pdp.client.decideBatch(requests);
    const reasons = ['PERMITTED', 'PERMITTED', 'PERMITTED', 'FORBIDDEN'];
    expect(results.map((it) => it.reason ?? it.error.code)).toEqual(reasons.toSpliced(1, 0, 'MALFORMED_REQUEST'));
    await logged(results[4]);
    const { items } = await pdp.client.listDecisions({ principal: 'sue' });
    expect(items.map(({ reason }) => reason).toReversed()).toEqual(reasons);
  });

  it('count each item once, on one revision, while the store keeps changing', async () => {
    const writing = { done: false };
    const writes = (async () => {
      for (let n = 0; !writing.done; n++)
        await pdp.client.putEntities([{ uid: person('busy'), attrs: { title: `${n}` } }]);
    })();
    for (const id of ['t1', 't2', 't3']) {
      const { results } = await pdp.client.decideBatch(
        ['browse', 'search', 'send', 'search'].map((tool) => call(id, tool)),
      );
      expect(new Set(results.map(({ revision }) => revision)).size).toBe(1);
      expect([allowedIn(results), await usedBy(id, 'three')]).toEqual([4, 2]);
    }
    writing.done = true;
    await writes;
  });
});

describe('AuthZEN', () => {
  const item = (id, tool, properties = {}) => ({
    subject: person(id),
    action: { name: 'tools/call', properties },
    resource: { type: 'tool', id: `shop/${tool}` },
  });
  const post = async (path, body) => (await pdp.service.fetch('POST', `/access/v1/${path}`, body)).json();

  it('says why a safeguard refused', async () => {
    const { evaluations } = await post('evaluations', { evaluations: Array(4).fill(item('uma', 'search')) });
    const context = { reason: 'LIMIT_REACHED', message: 'Slow down', retryAfterSeconds: 3600 };
    expect(evaluations).toEqual([...Array(3).fill({ decision: true }), { decision: false, context }]);
    const asked = await post('evaluation', item('uma', 'delete'));
    expect(asked).toMatchObject({ decision: false, context: { reason: 'APPROVAL_REQUIRED' } });
    await pdp.client.approve(asked.context.approval.id);
    expect(await post('evaluation', item('uma', 'delete'))).toEqual({ decision: true });
  });

  it.each([
    ['deny_on_first_deny', 'vic', ['payroll', 'send', 'search', 'browse'], [true, false]],
    ['permit_on_first_permit', 'wes', ['delete', 'send', 'search', 'browse'], [false, true]],
  ])('takes and logs nothing after %s', async (semantic, id, tools, decisions) => {
    const body = { evaluations: tools.map((tool) => item(id, tool)), options: { evaluations_semantic: semantic } };
    expect((await post('evaluations', body)).evaluations.map(({ decision }) => decision)).toEqual(decisions);
    expect(await usedBy(id, 'three')).toBe(0);
    await logged(await decide('marker', 'browse'));
    expect((await pdp.client.listDecisions({ principal: id })).items).toHaveLength(2);
  });

  it('takes nothing for a batch whose approval requests are too large', async () => {
    const { action, resource } = item('xi', 'delete', { text: ' '.repeat(3_500_000) });
    const asking = ['x1', 'x2', 'x3', 'x4', 'x5'].map((id) => ({ subject: person(id) }));
    const answer = await post('evaluations', { action, resource, evaluations: [item('xi', 'search'), ...asking] });
    expect(answer.code).toBe('TOO_LARGE');
    expect(await usedBy('xi', 'three')).toBe(0);
  });

  it('searches without the state', async () => {
    await decide('sam', 'payroll');
    const search = { ...item('sam', 'any'), resource: { type: 'tool' } };
    const found = (await post('search/resource', search)).results.map(({ id }) => id);
    expect(found).toEqual(expect.arrayContaining(['shop/send', 'shop/delete', 'shop/search']));
    expect(await usedBy('sam', 'three')).toBe(0);
  });
});

describe('usage', () => {
  it("shows and clears a principal's own counts and names, and a shared count", async () => {
    await reasonsOf([call('..', 'search'), call('..', 'payroll'), call('yan', 'print'), call('yan', 'search')]);
    const at = expect.stringMatching(/^\d{4}-.*Z$/);
    const shared = { policyId: 'shared', max: 2, perMs: 3_600_000, by: 'all', used: 1, nextReleaseAt: at };
    const auditor = await pdp.service.clientFor({ role: 'auditor' });
    expect(await auditor.getUsage(person('..'))).toEqual({
      limits: [shared, { ...shared, policyId: 'three', max: 3, by: 'principal' }],
      remembered: [{ name: 'payroll', expiresAt: at }],
    });
    await expect(auditor.clearUsage(person('..'))).rejects.toMatchObject({ status: 403 });
    await expect(auditor.clearSharedUsage('shared')).rejects.toMatchObject({ status: 403 });

    await pdp.client.clearUsage(person('..'));
    expect(await pdp.client.getUsage(person('..'))).toEqual({ limits: [shared], remembered: [] });
    await pdp.client.clearSharedUsage('shared');
    expect((await pdp.client.getUsage(person('yan'))).limits).toMatchObject([{ policyId: 'three', used: 1 }]);
    await eventually(() => /"policyId":"shared","actor":.*usage was cleared/.test(pdp.service.program.stderr));
    await expect(pdp.client.clearSharedUsage('three')).rejects.toMatchObject({ code: 'CONFLICT' });
    await expect(pdp.client.clearSharedUsage('none')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });
});
