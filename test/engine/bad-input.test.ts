import { checkParseSchema } from '@cedar-policy/cedar-wasm/nodejs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Directory, explain, listTools, parseCatalog, parseEntity, parseObligations, Vocabulary } from '#engine';
import { agent, NOON, parsePolicy, person, policyOf, role, snapshotOf } from '#support/snapshot';
import { ask, refusalOf, resultOf } from './helpers.js';

const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
const plain = snapshotOf({});

describe('large input', () => {
  test('a condition of 20,000 || terms', () => {
    const syntax = parsePolicy('forbid (principal, action, resource) when { context.input.n == 0 };');
    const { left } = syntax.conditions[0].body['=='];
    const terms = times(20_000, (n) => ({ '==': { left, right: { Value: n } } }));
    syntax.conditions[0].body = terms.reduce((a, b) => ({ '||': { left: a, right: b } }));
    const snapshot = snapshotOf({});
    snapshot.policies.put(policyOf('long', syntax));
    expect([19_999, 20_000].map((n) => ask(snapshot, { arguments: { n } }).allowed)).toEqual([false, true]);
    expect(listTools(snapshot, { principal: person('sam') }, NOON)).toHaveLength(17);
  });

  test('like with many stars, and extension types, on 1 MB', () => {
    const request = {
      arguments: { text: 'a'.repeat(2 ** 20), digits: `${'1'.repeat(2 ** 20)}.0`, days: `${'0'.repeat(2 ** 20)}1d` },
    };
    expect(resultOf(plain, `context.input.text like "${'*a'.repeat(500)}*b*"`, request)).toBe('NOT_HELD');
    expect(resultOf(plain, `context.input.text like "${'*a'.repeat(500)}"`, request)).toBe('HELD');
    expect(resultOf(plain, 'duration(context.input.days).toDays() == 1', request)).toBe('HELD');
    for (const fn of ['decimal', 'duration', 'ip', 'datetime'])
      expect(resultOf(plain, `${fn}(context.input.digits) == 1`, request)).toBe('ERROR');
  });

  test('sets of 100,000 members', () => {
    const ids = times(100_000, String);
    const snapshot = snapshotOf({
      entities: [
        { uid: person('sam'), attrs: { managerIds: ids } },
        { uid: person('ada'), attrs: { managerIds: ids.toReversed() } },
      ],
    });
    const condition =
      'principal.managerIds == resource.managerIds && principal.managerIds.containsAll(resource.managerIds)';
    expect(resultOf(snapshot, condition, { action: 'get_user', arguments: { userId: 'ada' } })).toBe('HELD');
    expect(refusalOf(() => ask(snapshot, { arguments: { ids } })).code).toBe('TOO_LARGE');
  });

  test('an input schema whose references multiply', () => {
    const $defs = { big: { properties: { a: { enum: times(20_000, Number) } } } };
    const inputSchema = { anyOf: times(10_000, () => ({ $ref: '#/$defs/big' })), $defs };
    const { vocabulary } = snapshotOf({ catalogs: { a: { tools: [{ name: 't', group: 'g', inputSchema }] } } });
    expect(vocabulary.tool('a/t').input.attributes.a.type).toBe('Long');
  });

  test('a role chain 10,000 deep', () => {
    const chain = times(10_000, (n) => ({ uid: role(`${n}`), attrs: {}, parents: [role(`${n + 1}`)] }));
    new Directory().check(chain);
    const people = times(200, (n) => ({
      uid: person(`${n}`),
      parents: times(n === 0 ? 1000 : 1, (at) => role(`${n + at}`)),
    }));
    const snapshot = snapshotOf({
      entities: [...chain, ...people],
      policies: { top: 'forbid (principal in Openiam::Role::"10000", action, resource);' },
    });
    expect(people.filter(({ uid }) => ask(snapshot, { principal: uid }).allowed)).toEqual([]);
    expect(
      refusalOf(() => snapshot.directory.check([{ uid: role('10000'), attrs: {}, parents: [role('0')] }])).message,
    ).toContain('cycle');
    snapshot.directory.delete(role('5000'));
    expect(ask(snapshot, { principal: person('199') }).allowed).toBe(true);
  });

  test.each([
    ['nesting', (over) => ({ arguments: { a: nested(62 + over) } })],
    ['values', (over) => ({ arguments: { a: times(49_998 + over, () => 0) } })],
    ['argument names', (over) => ({ arguments: Object.fromEntries(times(256 + over, (n) => [`a${n}`, 0])) })],
    ['name of an argument', (over) => ({ arguments: { ['é'.repeat(64) + 'x'.repeat(over)]: 0 } })],
    ['principal.id', (over) => ({ principal: person('x'.repeat(2048 + over)) })],
    ['mcp.clientId', (over) => ({ mcp: { clientId: '😀'.repeat(512) + 'x'.repeat(over) } })],
    ['userId', (over) => ({ action: 'get_user', arguments: { userId: 'x'.repeat(2048 + over) } })],
    ['logged', (over) => ({ mcp: { sponsorRoleIds: times(32 + over, () => 'x'.repeat(2000)) } })],
  ])('the limit on %s', (what, request) => {
    expect(ask(plain, request(0)).allowed).toBe(true);
    expect(refusalOf(() => ask(plain, request(1)))).toMatchObject({
      code: 'TOO_LARGE',
      message: expect.stringContaining(what),
    });
  });

  test('3,000 nested brackets, and a number that JSON cannot hold', () => {
    expect(refusalOf(() => ask(plain, { arguments: { a: nested(3000) } })).code).toBe('TOO_LARGE');
    expect(refusalOf(() => ask(plain, { arguments: JSON.parse('{"a":1e999}') })).status).toBe(400);
    expect(
      refusalOf(() => parseEntity({ uid: person('a'), attrs: { managerIds: nested(30_000) } }, plain.vocabulary))
        .status,
    ).toBe(422);
    expect(
      parseCatalog('a', { tools: [{ name: 't', group: 'g', inputSchema: { enum: nested(30_000) } }] }).tools,
    ).toHaveLength(1);
  });
});

describe('generated input gives a result or a PdpError', () => {
  const AWKWARD = ['__proto__', 'constructor', '__entity', '__extn', '\0', '\ud800', '', '../a', '~'];
  /** JSON made mostly of `words`, so that it gets past the first check. */
  function jsonOf(...words) {
    const word = fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...words) }, fc.constantFrom(...AWKWARD));
    const { value, object } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.oneof(word, fc.constantFrom(null, true, 0, -1, 0.5, 1e300)),
        fc.array(tie('value'), { maxLength: 3 }),
        tie('object'),
      ),
      object: fc.dictionary(word, tie('value'), { maxKeys: 5 }),
    }));
    const reparsed = (json) => JSON.parse(JSON.stringify(json));
    return { value: value.map(reparsed), object: object.map(reparsed) };
  }
  const check = (numRuns, ...parts) => fc.assert(fc.property(...parts), { seed: 5, numRuns });

  test('catalogs', () => {
    const { value, object } = jsonOf(
      'tools',
      'name',
      'group',
      'groups',
      'umbrella',
      'targets',
      'target',
      'kind',
      'arguments',
      'inputSchema',
    );
    const document = fc.oneof(
      value,
      object.map((fields) => ({ tools: [{ name: 't', group: 'g', ...fields }] })),
    );
    check(1000, document, (json) => {
      const refusal = refusalOf(() => new Vocabulary(new Map([['a', parseCatalog('a', json)]])).schema);
      expect(refusal?.code ?? 'INVALID_CATALOG').toBe('INVALID_CATALOG');
    });
  });

  test('input schemas, which Cedar must accept', () => {
    const { object } = jsonOf(
      'type',
      'properties',
      'items',
      'prefixItems',
      'required',
      '$ref',
      '#',
      '#/properties',
      'anyOf',
      'allOf',
      'enum',
      'const',
      'default',
      'object',
      'array',
      'number',
      'null',
    );
    check(30, fc.array(object, { minLength: 30, maxLength: 30 }), (schemas) => {
      const tools = schemas.map((schema, n) => ({
        name: `t${n}`,
        group: 'g',
        inputSchema: n % 2 ? schema : { properties: schema },
      }));
      expect(checkParseSchema(new Vocabulary(new Map([['a', parseCatalog('a', { tools })]])).schema)).toEqual({
        type: 'success',
      });
    });
  });

  test('entities', () => {
    const { value, object } = jsonOf(
      'uid',
      'type',
      'id',
      'attrs',
      'parents',
      'tags',
      'Openiam::Role',
      'name',
      'managerIds',
      'status',
      'clientId',
    );
    const near = fc.record(
      { uid: fc.constantFrom(person('a'), agent('a'), role('a')), attrs: object, tags: object, parents: value },
      { requiredKeys: ['uid'] },
    );
    check(2000, fc.oneof(value, near), (json) => {
      const refusal = refusalOf(() => {
        const entity = parseEntity(json, plain.vocabulary);
        const directory = new Directory();
        directory.put(entity, NOON);
        expect(directory.get(entity.uid, NOON)).toEqual(parseEntity(entity, plain.vocabulary));
      });
      expect(refusal?.code ?? 'INVALID_ENTITY').toBe('INVALID_ENTITY');
    });
  });

  test('obligations', () => {
    const key = fc.constantFrom(
      'obligation1',
      'obligation1_params',
      'obligation1_mandatory',
      'obligation01',
      'obligation2',
      '__proto__',
    );
    const text = fc
      .array(fc.constantFrom('MASK', 'fields', '=', ';', ',', ' ', 'false', ...AWKWARD), { maxLength: 6 })
      .map((parts) => parts.join(''));
    check(2000, fc.dictionary(key, fc.option(text)), (annotations) => {
      const { obligations, errors } = parseObligations('p', annotations);
      expect(
        errors.length > 0 ||
          obligations.length === ['obligation1', 'obligation2'].filter((name) => name in annotations).length,
      ).toBe(true);
    });
  });

  test('arguments, none of which gets past a forbid', () => {
    const inputSchema = { properties: { path: { type: 'string' }, amount: { type: 'integer' } } };
    const targets = [{ kind: 'path', arguments: ['path'], normalize: 'path', root: '/srv' }];
    const snapshot = snapshotOf({
      catalogs: { a: { tools: [{ name: 't', group: 'g', inputSchema, targets }] } },
      policies: {
        all: 'permit (principal, action, resource);',
        whole: 'permit (principal, action, resource) when { [context.input].contains({}) };',
        cap: 'forbid (principal, action, resource) when { context.input has amount && context.input.amount > 0 };',
      },
    });
    check(2000, jsonOf('path', 'Path', 'amount', 'AMOUNT', '5000').object, (args) => {
      const refusal = refusalOf(() => {
        const { outcome } = explain(
          snapshot,
          { principal: person('sam'), action: 'a/t', arguments: args },
          NOON,
          [],
          String,
        );
        expect(outcome.allowed).toBe([undefined, null, 0, -1].includes(args.amount) && !('AMOUNT' in args));
      });
      expect(refusal?.code ?? 'INVALID_TARGET').toBe('INVALID_TARGET');
    });
  });
});
