import { describe, expect, test } from 'vitest';
import { TYPES } from '#contracts';
import { NameChecker, VocabularyDiff, isGuard } from '#engine';
import { parsePolicy, person, role, snapshotOf } from '#support/snapshot';
import { TOOL } from './helpers.js';

const number = { type: 'number' };
const object = (properties) => ({ type: 'object', properties });
const list = (items) => ({ type: 'array', items });
const tool = (name, properties, fields = {}) => ({
  name,
  group: 'shop:write',
  inputSchema: object(properties),
  ...fields,
});
const refund = tool('refund', { amount_due: number, urgent: { type: 'boolean' }, flags: list({ type: 'boolean' }) });
const bulk = tool('bulk', {
  items: list(object({ price: number })),
  parts: list(number),
  text: { type: 'string' },
  any: {},
});
const payroll = { name: 'payroll', group: 'shop:read', readOnly: true, resultFields: ['salary'] };
const tools = [refund, bulk, payroll];

const on = (scope, annotations, condition = '') =>
  `${annotations} forbid (principal, action in ${TOOL}::"${scope}", resource) ${condition};`;
const budget = (scope, sum, condition = '') => on(scope, `@unless_within("sum=${sum};max=5;per=1d")`, condition);
const approval = (by, condition = '') => on('shop', `@unless_approved("by=${by}")`, condition);
const when = (condition) => on('shop', '', `when { ${condition} }`);

describe('warnings', () => {
  const entities = [{ uid: { type: TYPES.group, id: 'Security' } }, { uid: person('ada') }];
  const { vocabulary, directory } = snapshotOf({ catalogs: { shop: { tools } }, entities });
  const check = (text) => new NameChecker(vocabulary, directory, () => ['payroll']).check(parsePolicy(text));

  test.each([
    [approval('group:security'), 'the approver Openiam::Group::"security" is not in', 'did you mean `Security`?'],
    [approval('self,person:adda'), 'Openiam::User::Human::"adda"', 'did you mean `ada`?'],
    [approval('role:admin'), `${role('admin').type}::"admin"`, 'or import it'],
    [budget('shop/refund', 'amountDue'), '`shop/refund` has no argument `amountDue`', 'did you mean `amount_due`?'],
    [budget('shop/bulk', 'items[].prise'), 'has no argument `items[].prise`', 'did you mean `items[].price`?'],
    [budget('shop:write', 'amount_due'), '`shop/bulk` has no argument `amount_due`', 'only the tools that have it'],
    [budget('shop:write', 'amont_due', 'when { context.input has amount_due }'), 'no argument', '`amount_due`?'],
    [budget('shop/refund', 'urgent'), "`urgent` of `shop/refund` can't be a number", 'is refused'],
    [budget('shop/refund', 'flags'), "can't be a number", 'is refused'],
    [budget('shop/bulk', 'items'), "can't be a number", 'is refused'],
    [when('context.found.contains("secrets")'), '`context.found` never matches "secrets"', 'did you mean `secret`?'],
    [when('context.found.containsAny(["card", "phone"])'), '"phone"', 'it can be secret, card, iban, ssn, email'],
    [when('context.remembered.contains("Payroll")'), 'no active policy remembers "Payroll"', '`payroll`?'],
    [when('context.remembered.containsAll(["payroll", "hr"])'), 'remembers "hr"', '@unless_remembered'],
  ])('%s', (text, message, help) => {
    expect(check(text)).toMatchObject([
      { message: expect.stringContaining(message), help: expect.stringContaining(help) },
    ]);
  });

  test.each([
    approval('group:Security,person:ada,sponsor,self'),
    ...['items[].price', 'items.price', 'parts', 'text', 'any'].map((name) => budget('shop/bulk', name)),
    budget('shop/payroll', 'undeclared'),
    budget('shop:write', 'amount_due', 'when { context.input has amount_due }'),
    budget('shop:write', 'amount_due', 'when { context.mcp.toolName like "*refund" }'),
    when('context.found.contains("iban") || context.remembered.contains("payroll")'),
    on('shop', '@unless_remembered("as=own;for=1h")', 'unless { context.remembered.contains("own") }'),
  ])('none for %s', (text) => expect(check(text)).toEqual([]));
});

describe('disarming', () => {
  function whyDisarmed(text, changed) {
    const before = snapshotOf({ catalogs: { shop: { tools } } });
    const after = snapshotOf({
      catalogs: { shop: { tools: tools.map((each) => (each.name === changed.name ? changed : each)) } },
    });
    return new VocabularyDiff(before.vocabulary, after.vocabulary, before.policies).whyDisarmed(parsePolicy(text));
  }
  const refunds = budget('shop/refund', 'amount_due');
  const prices = budget('shop/bulk', 'items[].price');

  test.each([
    [approval('self', 'when { context.mcp.destructive }'), { ...refund, destructive: false }, 'be destructive'],
    [refunds, tool('refund', { total: number }), 'have the argument `amount_due`'],
    [refunds, tool('refund', { amount_due: number, amountDue: number }), 'have only one spelling'],
    [prices, tool('bulk', { items: list(object({ cost: number })) }), 'have the argument `items[].price`'],
    [on('shop', '@unless_masked("fields=salary")'), { ...payroll, resultFields: ['pay'] }, 'list the result field'],
    [on('shop', '@unless_minimized("fields=salary")'), { ...payroll, resultFields: [] }, 'list the result field'],
    [on('shop:read', '@unless_remembered("as=a;for=1h")'), { ...payroll, group: 'shop:write' }, 'be in its scope'],
  ])('%s is disarmed by %j', (text, changed, claim) => {
    expect(whyDisarmed(text, changed)).toContain(`no longer ${claim}`);
  });

  test.each([
    [refunds, tool('refund', { amount_due: { type: 'integer' }, note: {} })],
    [prices, tool('bulk', { items: list(object({ price: number, name: {} })) })],
  ])('%s goes on guarding with %j', (text, changed) => expect(whyDisarmed(text, changed)).toBeUndefined());

  test('a permit that must redact is a guard', () => {
    const permit = (mandatory) =>
      `@obligation1("REDACT") @obligation1_params("kinds=card") @obligation1_mandatory("${mandatory}") permit (principal, action, resource);`;
    expect([true, false].map((mandatory) => isGuard(parsePolicy(permit(mandatory))))).toEqual([true, false]);
  });
});
