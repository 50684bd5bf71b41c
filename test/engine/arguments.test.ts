import { validate } from '@cedar-policy/cedar-wasm/nodejs';
import { describe, expect, test } from 'vitest';
import { snapshotOf } from '#support/snapshot';
import { ask, resultOf, TOOL } from './helpers.js';

const withSchema = (inputSchema, policies) =>
  snapshotOf({ policies, catalogs: { bank: { tools: [{ name: 'pay', group: 'bank:write', inputSchema }] } } });

const text = { type: 'string' };
const integer = { type: 'integer' };

describe('context.input', () => {
  const snapshot = withSchema({
    properties: {
      count: integer,
      amount: { type: 'number' },
      memo: text,
      urgent: { type: 'boolean' },
      tags: { type: 'array', items: text },
      payee: { type: 'object', properties: { name: text, bank: integer } },
    },
  });

  test.each([
    ['{"count":5000}', 'context.input.count > 100', 'HELD'],
    ['{"count":"5000"}', 'context.input.count > 100', 'ERROR'],
    ['{"count":"5000"}', 'context.input.count == 5000', 'ERROR'],
    ['{"count":"5000","memo":"a"}', 'context.input has count && context.input.memo == "a"', 'HELD'],
    ['{"count":1.5}', 'context.input.count > 1', 'ERROR'],
    ['{"count":9007199254740991}', 'context.input.count + 2 - 1 > context.input.count', 'HELD'],
    ['{"count":9007199254740993}', 'context.input.count > 1', 'ERROR'],
    ['{"count":null}', 'context.input has count', 'NOT_HELD'],
    ['{"amount":12}', 'context.input.amount == decimal("12.0")', 'HELD'],
    ['{"amount":-0.0625}', 'context.input.amount == decimal("-0.0625")', 'HELD'],
    ['{"amount":0.00001}', 'context.input.amount.lessThan(decimal("1.0"))', 'ERROR'],
    ['{"amount":1e21}', 'context.input.amount.lessThan(decimal("1.0"))', 'ERROR'],
    ['{"amount":"1.0"}', 'context.input.amount.lessThan(decimal("2.0"))', 'ERROR'],
    ['{"urgent":"false"}', 'context.input.urgent == false', 'ERROR'],
    ['{"memo":"\\ud800"}', 'context.input.memo like "*"', 'ERROR'],
    ['{"tags":["b","a","b",null]}', 'context.input.tags == ["a", "b"]', 'HELD'],
    ['{"tags":["a",["b"]]}', 'context.input.tags.contains("b")', 'ERROR'],
    ['{"tags":"a"}', 'context.input.tags.contains("a")', 'ERROR'],
    ['{"payee":{"name":"a","bank":"1"}}', 'context.input.payee.name == "a"', 'HELD'],
    ['{"payee":{"name":"a","bank":"1"}}', 'context.input.payee == {name: "a", bank: 1}', 'ERROR'],
    ['{"memo":"fine","Memo":"other"}', 'context.input.memo == "fine"', 'ERROR'],
    ['{"payee":{"NAME":"x"}}', 'context.input has payee.name && context.input.payee.name == "x"', 'ERROR'],
    ['{"extra":[1,"a",{"b":0.5}]}', 'context.input.extra == [1, "a", {b: decimal("0.5")}]', 'HELD'],
    ['{"memo":{"__extn":{"fn":"ip","arg":"::1"}}}', 'context.input.memo == ip("::1")', 'ERROR'],
    [
      '{"x":{"__entity":{"type":"A","id":"a"}}}',
      'context.input.x != A::"a" && context.input.x["__entity"].id == "a"',
      'HELD',
    ],
    ['{"__proto__":{"memo":"a"}}', '!(context.input has memo) && context.input["__proto__"].memo == "a"', 'HELD'],
    ['{}', 'context.input has constructor || context.input has "__proto__" || context.mcp has toString', 'NOT_HELD'],
  ])('with %s, %s is %s', (json, condition, result) => {
    expect(resultOf(snapshot, condition, { action: 'bank/pay', arguments: JSON.parse(json) })).toBe(result);
  });

  test.each([
    ['{"force":true}', 'context.input.force == true', 'HELD'],
    ['{"force":false}', 'context.input.force == true', 'NOT_HELD'],
    ['{"force":"true"}', 'context.input.force != true', 'ERROR'],
    ['{"ids":[2]}', 'context.input.ids == [1]', 'NOT_HELD'],
    ['{"ids":["1"]}', 'context.input.ids == [1]', 'ERROR'],
    ['{"ids":[]}', 'context.input.ids.contains(1)', 'NOT_HELD'],
    ['{"ids":[1,"2"]}', 'context.input.ids.containsAll([1, 2])', 'ERROR'],
    ['{"options":{"force":"true"}}', 'context.input.options == {force: true}', 'ERROR'],
    ['{"steps":[{"force":1}]}', 'context.input.steps.contains({force: true})', 'ERROR'],
    ['{"steps":[{"force":false,"a":1},{"a":"b"}]}', 'context.input.steps.contains({force: true})', 'NOT_HELD'],
  ])('with a schema that is just an object and %s, %s is %s', (json, condition, result) => {
    const bare = withSchema({ type: 'object' });
    expect(resultOf(bare, condition, { action: 'bank/pay', arguments: JSON.parse(json) })).toBe(result);
  });

  test.each([
    ['{"options":{"force":true}}', 'context.input.options.force == true', 'HELD'],
    ['{"options":{"force":false}}', 'context.input.options.force == true', 'NOT_HELD'],
    ['{"options":{"force":"true"}}', 'context.input.options.force == true', 'ERROR'],
    ['{"options":{"Force":true}}', 'context.input.options has force && context.input.options.force', 'ERROR'],
    ['{"options":{"git":{"force":1}}}', 'context.input.options.git.force == true', 'ERROR'],
    ['{"options":{"ids":["1"]}}', 'context.input.options.ids.contains(1)', 'ERROR'],
    ['{"options":{"force":"true"}}', 'context.input.options == {force: true}', 'ERROR'],
    ['{"steps":[{"force":1}]}', 'context.input.steps.contains({force: true})', 'ERROR'],
    ['{"steps":[{"force":false}]}', 'context.input.steps.contains({force: true})', 'NOT_HELD'],
    ['{"job":{"options":{"force":1}}}', 'context.input.job.options.force == true', 'ERROR'],
    ['{"job":{"options":{"force":1}}}', 'context.input.job == {options: {force: true}}', 'ERROR'],
    ['{"jobs":[{},{"options":{"force":1}}]}', 'context.input.jobs.contains({options: {force: true}})', 'ERROR'],
    ['{"options":{"force":1}}', '(if context.input has job then {} else context.input.options).force == true', 'ERROR'],
    ['{"options":{"Force":true}}', 'context.input.options == {force: true}', 'ERROR'],
    ['{"steps":[{"FORCE":true}]}', 'context.input.steps.contains({force: true})', 'ERROR'],
    ['{"options":{},"extra":"1"}', 'context.input.extra == 1', 'NOT_HELD'],
  ])('with free-form objects in a typed schema and %s, %s is %s', (json, condition, result) => {
    const options = { type: 'object' };
    const job = { type: 'object', properties: { options } };
    const typed = withSchema({
      properties: { options, job, steps: { type: 'array', items: options }, jobs: { type: 'array', items: job } },
    });
    expect(resultOf(typed, condition, { action: 'bank/pay', arguments: JSON.parse(json) })).toBe(result);
  });

  test.each([
    { type: 'object', additionalProperties: true },
    { type: 'object', additionalProperties: {}, propertyNames: text },
    { type: 'object', additionalProperties: { type: 'boolean' } },
    { type: 'object', properties: { name: text }, additionalProperties: true },
    { type: 'object', default: {} },
    { type: ['object', 'null'] },
    { anyOf: [{ type: 'object', properties: { name: text } }, { type: 'object' }] },
    { anyOf: [{ type: 'object' }, { type: 'null' }] },
  ])('%j is free-form, as an argument and as a whole schema', (schema) => {
    const sent = [{ force: true }, { force: false }, { force: 'true' }, { Force: true }];
    const [nested, whole] = [withSchema({ properties: { options: schema } }), withSchema(schema)];
    const result = (snapshot, at, args) =>
      resultOf(snapshot, `${at} has force && ${at}.force == true`, { action: 'bank/pay', arguments: args });
    const expected = ['HELD', 'NOT_HELD', 'ERROR', 'ERROR'];
    expect(sent.map((options) => result(nested, 'context.input.options', { options }))).toEqual(expected);
    expect(sent.map((args) => result(whole, 'context.input', args))).toEqual(expected);
  });

  test('a map of numbers takes whole ones and fractions, and no text', () => {
    const weights = withSchema({ properties: { of: { type: 'object', additionalProperties: { type: 'number' } } } });
    const result = (a) =>
      resultOf(weights, 'context.input.of.a != 0', { action: 'bank/pay', arguments: { of: { a } } });
    expect([0, 2, 0.5, '0'].map(result)).toEqual(['NOT_HELD', 'HELD', 'HELD', 'ERROR']);
  });

  test('a declared argument beside free-form ones is compared as Cedar has it', () => {
    const open = withSchema({ type: 'object', properties: { id: integer }, additionalProperties: true });
    expect(resultOf(open, 'context.input.id == "1"', { action: 'bank/pay', arguments: { id: 1 } })).toBe('NOT_HELD');
  });

  test('a number sent as text does not get past a forbid', () => {
    const bank = withSchema(
      { properties: { amount: integer }, required: ['amount'] },
      {
        all: 'permit (principal, action, resource);',
        cap: 'forbid (principal, action, resource) when { context.input.amount > 100 };',
      },
    );
    const reasons = [50, 5000, '5000', [5000], null].map(
      (amount) => ask(bank, { action: 'bank/pay', arguments: { amount } }).reason,
    );
    expect(reasons).toEqual(['PERMITTED', 'FORBIDDEN', 'POLICY_ERROR', 'POLICY_ERROR', 'POLICY_ERROR']);
  });
});

describe('input schemas', () => {
  const show = (type) => {
    if (type.type === 'Set') return `Set<${show(type.element)}>`;
    if (type.type !== 'Record') return type.name ?? type.type;
    return `{${Object.entries(type.attributes)
      .map(([name, of]) => `${name}${of.required ? '' : '?'}: ${show(of)}`)
      .join(', ')}}`;
  };
  const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required });
  const $defs = { 'a/b': integer, Point: object({ x: integer }), Loop: { $ref: '#/$defs/Loop' } };

  test.each([
    [{ type: ['string', 'null'] }, '{a?: String}'],
    [{ ...integer, nullable: true }, '{a?: Long}'],
    [{ anyOf: [{ type: 'null' }, { $ref: '#/$defs/Point' }] }, '{a?: {x: Long}}'],
    [{ anyOf: [integer, { type: 'number' }] }, '{a: decimal}'],
    [{ oneOf: [text, { type: 'array', items: text }] }, '{a: String}'],
    [
      { oneOf: [object({ kind: { const: 'x' }, x: integer }), object({ kind: { const: 'y' }, y: text })] },
      '{a: {kind: String, x?: Long, y?: String}}',
    ],
    [{ allOf: [{ $ref: '#/$defs/Point' }, object({ y: text }, [])] }, '{a: {x: Long, y?: String}}'],
    [{ enum: [1, 2] }, '{a: Long}'],
    [{ enum: ['x', null] }, '{a?: String}'],
    [{ const: true }, '{a: Boolean}'],
    [{ default: 10 }, '{a: Long}'],
    [{ items: { properties: { b: { type: 'boolean' } } } }, '{a: Set<{b?: Boolean}>}'],
    [{ type: 'array', prefixItems: [integer, integer] }, '{a: Set<Long>}'],
    [{ type: 'array' }, '{a: Set<String>}'],
    [{ type: 'object', additionalProperties: text }, '{a: {}}'],
    [{ $ref: '#/%24defs/a~1b' }, '{a: Long}'],
    [{ $ref: '#/$defs/Loop' }, '{a: String}'],
    [{ $ref: 'https://example.com/schema.json' }, '{a: String}'],
    [true, '{a: String}'],
  ])('%j is %s', (schema, type) => {
    expect(show(withSchema({ ...object({ a: schema }), $defs }).vocabulary.tool('bank/pay').input)).toBe(type);
  });

  test('a large nested argument keeps its fields among many small ones', () => {
    const named = (prefix, count, schema) =>
      Object.fromEntries(Array.from({ length: count }, (_, n) => [prefix + n, schema]));
    const schema = {
      ...object({ ...named('a', 60, text), big: { $ref: '#/$defs/Big' } }),
      $defs: { Big: object(named('b', 200, integer)) },
    };
    const { big } = withSchema(schema).vocabulary.tool('bank/pay').input.attributes;
    expect(big.attributes.b199).toEqual({ type: 'Long', required: true });
  });

  test('recursion and odd names give a schema that Cedar validates policies against', () => {
    const branches = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`child${n}`, { $ref: '#' }]));
    const odd = JSON.parse(
      '{"__proto__":{"type":"integer"},"if":{},"x-y z":{},"":{},"\\ud800":{},"list":{"items":{"$ref":"#/properties/list"}}}',
    );
    const { vocabulary } = withSchema(object({ ...branches, ...odd, last: integer }));
    const errorsIn = (condition) => {
      const staticPolicies = `permit (principal, action == ${TOOL}::"bank/pay", resource) when { ${condition} };`;
      return validate({ schema: vocabulary.schema, policies: { staticPolicies } }).validationErrors;
    };
    expect(
      errorsIn('context.input["__proto__"] < context.input.last && context.input["x-y z"] == context.input["if"]'),
    ).toEqual([]);
    expect(errorsIn('context.input.last like "*"')).toHaveLength(1);
    expect(JSON.stringify(vocabulary.tool('bank/pay').input).length).toBeLessThan(200_000);
  });
});
