import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Counter, decide, listTools, parseSafeguard, SafeguardState } from '#engine';
import { agent, NOON, person, policyOf, snapshotOf } from '#support/snapshot';
import { activeAgent, TOOL } from './helpers';

const HOUR = 3_600_000;
const object = (properties) => ({ type: 'object', properties });
const shop = {
  noPolicy: 'allow',
  tools: [
    { name: 'refund', group: 'write', inputSchema: object({ amount: { type: 'number' } }) },
    { name: 'charge', group: 'write', inputSchema: object({ amount: { type: 'string' } }) },
    { name: 'bulk', group: 'write', inputSchema: object({ items: { type: 'array', items: object({ amount: {} }) } }) },
    { name: 'send', group: 'write', inputSchema: object({ body: { type: 'string' } }) },
    { name: 'payroll', group: 'read', readOnly: true },
    {
      name: 'write',
      group: 'write',
      inputSchema: object({ path: { type: 'string' } }),
      targets: [{ kind: 'file', arguments: ['path'], normalize: 'path' }],
    },
  ],
};

const on = (tool, annotations, condition = '') =>
  `${annotations} forbid (principal, action == ${TOOL}::"shop/${tool}", resource) ${condition};`;
const PERMIT = 'permit (principal, action, resource);';

/** A store, and calls that go through the engine and the step after it. */
function setUp(policies) {
  const entities = [activeAgent('bot'), activeAgent('other-bot')];
  const snapshot = snapshotOf({ catalogs: { shop }, policies, entities });
  const state = new SafeguardState();
  const call = (tool, args = {}, { at = NOON, answer, ...fields } = {}) => {
    const request = { principal: person('sam'), action: `shop/${tool}`, arguments: args, ...fields };
    const decided = decide(snapshot, request, at, state.remembered(request.principal, at));
    const result = state.check(decided, decided.call, at, () => answer);
    if (result.allowed && result.needs) state.take(result.needs, result.call, at);
    return result;
  };
  return { snapshot, call };
}

describe('the decision table', () => {
  const mask = on('payroll', '@unless_masked("fields=salary")');

  test('a safeguard binds every permit and the open default, and grants nothing', () => {
    const obligations = [{ type: 'MASK', params: { fields: 'salary' }, mandatory: true, policyId: 'mask' }];
    expect(setUp({ mask }).call('payroll')).toMatchObject({ decision: 'NO_POLICY_ALLOW', obligations });
    expect(setUp({ mask, a: PERMIT, b: PERMIT }).call('payroll')).toMatchObject({ policyIds: ['a', 'b'], obligations });
    const alone = setUp({ mask }).call('payroll', {}, { principal: agent('bot') });
    expect(alone).toMatchObject({ allowed: false, obligations: [] });
  });

  test('one that errs refuses, and one that does not hold asks nothing', () => {
    const { call } = setUp({
      big: on('refund', '@unless_approved("by=self")', 'when { context.input.amount.greaterThan(decimal("9.0")) }'),
    });
    expect(call('refund', {})).toMatchObject({ reason: 'POLICY_ERROR', policyIds: ['big'] });
    expect(call('refund', { amount: 5 })).toMatchObject({ allowed: true, needs: undefined });
    expect(call('refund', { amount: 50 }).reason).toBe('APPROVAL_REQUIRED');
  });

  test('a caller that cannot apply obligations is refused, and needs nothing', () => {
    const { call } = setUp({ both: on('payroll', '@unless_redacted("kinds=card") @unless_within("calls=1;per=1h")') });
    const refused = call('payroll', {}, { appliesObligations: false });
    expect(refused).toMatchObject({ reason: 'OBLIGATION_UNSUPPORTED', policyIds: ['both'], needs: undefined });
    expect(call('payroll').allowed).toBe(true);
  });

  test('a stored safeguard that is malformed is a plain forbid', () => {
    const { call } = setUp({ bad: on('send', '@unless_masked("fields=a") @unless_within("calls=x")') });
    expect(call('send').reason).toBe('FORBIDDEN');
  });

  test('in shadow, an approval shows in the shadow outcome and nothing is needed', () => {
    const { snapshot, call } = setUp({ one: on('send', '@unless_within("calls=1;per=1h")') });
    snapshot.policies.put(policyOf('ask', on('send', '@unless_approved("by=self")'), { enforcementMode: 'SHADOW' }));
    const first = call('send');
    expect(first).toMatchObject({ allowed: true, shadow: { reason: 'APPROVAL_REQUIRED', policyIds: ['ask'] } });
    expect(first.needs.map(({ policyId }) => policyId)).toEqual(['one']);
    expect(call('send').shadow).toEqual({ decision: 'DENY', reason: 'LIMIT_REACHED', policyIds: ['one'] });
  });

  test('tool lists keep a tool that a safeguard or a remembered name stands before', () => {
    const { snapshot } = setUp({
      ask: on('refund', '@unless_approved("by=self")'),
      after: on('send', '', 'when { context.remembered.contains("payroll") }'),
      never: on('charge', ''),
    });
    const tools = listTools(snapshot, { principal: person('sam'), catalog: 'shop' }, NOON);
    expect(tools.toSorted()).toEqual(['shop/bulk', 'shop/payroll', 'shop/refund', 'shop/send', 'shop/write']);
  });

  test.each([
    ['an approval', '@unless_approved("by=self")', ''],
    ['a limit on some arguments', '@unless_within("calls=1;per=1h")', 'when { context.input has body }'],
    ['a mask on some arguments', '@unless_masked("fields=a")', 'when { context.input has body }'],
    ['a search of the arguments', '', 'when { context.found.contains("secret") }'],
  ])('AuthZEN must send the arguments for %s', (_, annotations, condition) => {
    const { call } = setUp({ rule: on('send', annotations, condition) });
    expect(call('send', {}, { invokingSystem: 'authzen', arguments: undefined }).reason).toBe('ARGUMENTS_REQUIRED');
  });
});

describe('limits', () => {
  test('only allowed calls count, and room comes back as each leaves the window', () => {
    const { call } = setUp({ two: on('send', '@message("Slow down") @unless_within("calls=2;per=1h")') });
    const at = (ms) => call('send', {}, { at: NOON + ms });
    expect([at(0).allowed, at(20_000).allowed]).toEqual([true, true]);
    expect(at(60_000)).toMatchObject({ reason: 'LIMIT_REACHED', retryAfterSeconds: 3540, message: 'Slow down' });
    expect([at(HOUR - 1).allowed, at(HOUR).allowed, at(HOUR + 1).allowed]).toEqual([false, true, false]);
  });

  test('a call takes from all of its limits or from none', () => {
    const { call } = setUp({
      calls: on('refund', '@unless_within("calls=2;per=1h")'),
      budget: on('refund', '@unless_within("sum=amount;max=0.3;per=1h")'),
    });
    expect(call('refund', { amount: 0.1 }).allowed).toBe(true);
    expect(call('refund', { amount: 0.25 })).toMatchObject({ policyIds: ['budget'], retryAfterSeconds: 3600 });
    expect(call('refund', { amount: 1 })).toMatchObject({ reason: 'LIMIT_REACHED', retryAfterSeconds: undefined });
    expect(call('refund', { amount: 0.2 }).allowed).toBe(true);
  });

  test.each([
    ['refund', {}],
    ['refund', { amount: -1 }],
    ['refund', { amount: '5' }],
    ['refund', { amount: null }],
    ['refund', { amount: [] }],
    ['refund', { amount: 1, Amount: 900 }],
    ['charge', { amount: '1e3' }],
    ['charge', { amount: '1,000' }],
    ['bulk', { items: [{ amount: 1 }, {}] }],
    ['bulk', { items: '[{"amount":1}]' }],
  ])('a budget refuses %s with %j', (tool, args) => {
    const sum = tool === 'bulk' ? 'items[].amount' : 'amount';
    const result = setUp({ budget: on(tool, `@unless_within("sum=${sum};max=500;per=1d")`) }).call(tool, args);
    expect(result).toMatchObject({ reason: 'POLICY_ERROR', message: expect.stringContaining(`\`${sum}\``) });
  });

  test('a budget adds up nested amounts, and text where the tool takes text', () => {
    const { call } = setUp({
      a: on('bulk', '@unless_within("sum=items[].amount;max=500;per=1d")'),
      b: on('charge', '@unless_within("sum=amount;max=500;per=1d")'),
    });
    expect(call('bulk', { items: [{ amount: 0.1 }, { amount: 0.2 }] }).call.amounts).toEqual({ 'items[].amount': 0.3 });
    expect(call('charge', { amount: '12.50' }).call.amounts).toEqual({ amount: 12.5 });
  });

  test.each([
    ['principal', [true, true, true, true]],
    ['agent', [true, false, true, true]],
    ['sponsor', [true, false, false, true]],
    ['all', [true, false, false, false]],
  ])('by=%s', (by, expected) => {
    const { call } = setUp({ one: on('send', `@unless_within("calls=1;per=1h;by=${by}")`), PERMIT });
    const callers = [
      { principal: agent('bot') },
      { principal: person('kim'), mcp: { agentNhiId: 'bot' } },
      { principal: agent('other-bot') },
      { principal: person('lee') },
    ];
    expect(callers.map((caller) => call('send', {}, caller).allowed)).toEqual(expected);
  });

  test('a call with other readings is one call, which each reading must allow', () => {
    const { call } = setUp({
      two: on('write', '@unless_within("calls=2;per=1h")'),
      secret: on('write', '', 'when { resource.name == ".env" }'),
    });
    const write = (path) => call('write', { path: '/a' }, { otherReadings: [{ path }] });
    expect(write('/.env').reason).toBe('FORBIDDEN');
    expect(write('/b').call.targets.map(({ value }) => value)).toEqual(['/a', '/b']);
    expect([write('/b').allowed, write('/b').allowed]).toEqual([true, false]);
  });

  test('no window ever holds more than the limit, and room is at most 1/64 of it late', () => {
    const steps = fc.array(fc.tuple(fc.nat(60), fc.integer({ min: 1, max: 9 })), { minLength: 400, maxLength: 800 });
    const property = fc.property(fc.integer({ min: 1, max: 2000 }), steps, (max, calls) => {
      const limit = { max, perMs: 6400, by: 'all' };
      const counter = new Counter();
      const allowed = [];
      const usedSince = (start) => allowed.reduce((sum, [at, amount]) => sum + (at > start ? amount : 0), 0);
      let now = 0;
      for (const [gap, amount] of calls) {
        now += gap;
        const fits = counter.waitMs(limit, amount, now) === 0;
        if (fits ? usedSince(now - 6400) + amount > max : usedSince(now - 6500) + amount <= max) return false;
        if (!fits) continue;
        counter.add(limit, amount, now);
        allowed.push([now, amount]);
      }
      return counter.uses.length <= 128;
    });
    expect(fc.check(property, { seed: 15, numRuns: 60 }).counterexample).toBeNull();
  });
});

describe('approvals and remembered names', () => {
  test('a call that a limit refuses asks nobody, and one that waits takes nothing', () => {
    const { call } = setUp({ both: on('send', '@unless_approved("by=self") @unless_within("calls=1;per=1h")') });
    expect(call('send').reason).toBe('APPROVAL_REQUIRED');
    expect(call('send', {}, { answer: 'rejected' }).reason).toBe('APPROVAL_REJECTED');
    expect(call('send', {}, { answer: 'approved' }).allowed).toBe(true);
    expect(call('send').reason).toBe('LIMIT_REACHED');
  });

  const policies = {
    note: on('payroll', '@unless_remembered("as=payroll;for=8h")'),
    after: on('send', '', 'when { context.remembered.contains("payroll") }'),
  };

  test('a name is remembered of one principal until it expires', () => {
    const { call } = setUp(policies);
    expect([call('send').allowed, call('payroll').allowed, call('send').allowed]).toEqual([true, true, false]);
    expect(call('send', {}, { principal: person('kim') }).allowed).toBe(true);
    expect(call('send', {}, { at: NOON + 8 * HOUR }).allowed).toBe(true);
  });

  test('without the names, a call that reads them fails closed and says so', () => {
    const { snapshot } = setUp(policies);
    const ask = (tool) => decide(snapshot, { principal: person('sam'), action: `shop/${tool}` }, NOON);
    expect(ask('send')).toMatchObject({ allowed: false, readsRemembered: true });
    expect(ask('refund')).toMatchObject({ allowed: true, readsRemembered: false });
  });

  test('the arguments are searched only when a policy reads context.found', () => {
    const { call } = setUp({ mail: on('send', '', 'when { context.found.contains("email") }') });
    const body = 'write to kim@acme.test';
    expect(call('send', { body })).toMatchObject({ reason: 'FORBIDDEN', call: { found: ['email'] } });
    expect(call('send', { body: 'hello' })).toMatchObject({ allowed: true, call: { found: [] } });
    expect(call('refund', { body }).call.found).toBeUndefined();
  });
});

test.each([
  ['unles_approved', 'by=self', /not a safeguard/],
  ['unless_Approved', 'by=self', /not a safeguard/],
  ['unless_approved', null, /needs `by`/],
  ['unless_approved', 'by=security', /group:ID/],
  ['unless_approved', 'by=self;fro=1h', /no parameter "fro"/],
  ['unless_approved', 'by=self;for=32d', /up to 31 days/],
  ['unless_within', 'calls=100', /needs `per`/],
  ['unless_within', 'calls=0;per=1h', /above 0/],
  ['unless_within', 'calls=1.5;per=1h', /whole number/],
  ['unless_within', 'calls=1;sum=a;max=2;per=1h', /either/],
  ['unless_within', 'max=2;per=1h', /needs `sum`/],
  ['unless_within', 'calls=1;per=-1h', /duration/],
  ['unless_within', 'calls=1;per=1h;by=session', /principal, agent/],
  ['unless_within', 'calls=1;calls=2;per=1h', /twice/],
  ['unless_remembered', 'as=a b;for=1h', /a name/],
  ['unless_masked', 'fields=a;pattern=LAST4', /LAST_4/],
  ['unless_minimized', '', /names no field/],
  ['unless_redacted', 'kinds=secrets', /secrets/],
])('@%s(%j) is refused', (name, value, message) => {
  expect(parseSafeguard('p', { [name]: value }).errors).toEqual([
    expect.objectContaining({ attribute: name, message: expect.stringMatching(message) }),
  ]);
});
