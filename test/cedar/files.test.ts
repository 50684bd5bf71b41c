import { afterAll, describe, expect, test } from 'vitest';
import { Cedar, checkPolicies, formatPolicies, loadVocabulary, schemaText, splitPolicies } from '#cedar';
import { parseCatalog } from '#engine';

const cedar = new Cedar();
afterAll(() => cedar.close());

const FILE = `// Everyone; really
@id("a")
permit (principal, action, resource) when { "; // no comment" != "" }; // beside a

// About b
@id("b") @name("Zwölf")
forbid (principal, action, resource); permit(principal,action,resource);
// The end
`;

describe('policy files', () => {
  test.each([
    ['LF', FILE],
    ['CRLF and a byte order mark', `\uFEFF${FILE.replaceAll('\n', '\r\n')}`],
    ['CR', FILE.replaceAll('\n', '\r')],
  ])('split into statements with their comments: %s', async (_, text) => {
    const lines = FILE.split('\n');
    expect(await splitPolicies(cedar, text)).toEqual([
      { id: 'a', line: 1, column: 1, annotations: { id: 'a' }, cedar: lines.slice(0, 3).join('\n') },
      {
        id: 'b',
        line: 5,
        column: 1,
        annotations: { id: 'b', name: 'Zwölf' },
        cedar: `${lines[4]}\n${lines[5]}\nforbid (principal, action, resource);`,
      },
      { line: 7, column: 39, annotations: {}, cedar: 'permit(principal,action,resource);\n// The end' },
    ]);
  });

  test('a file of comments has no statement, and keeps them', async () => {
    expect(await splitPolicies(cedar, '\n// nothing yet\n')).toEqual([]);
    expect(await formatPolicies(cedar, '// nothing yet\n')).toBe('// nothing yet\n');
  });

  test('errors have their position in the file', async () => {
    const text = `${FILE}permit (principal, action, resource) when { "é" + };\npermit (principal, action, resource)`;
    for (const read of [splitPolicies, formatPolicies]) {
      await expect(read(cedar, text)).rejects.toMatchObject({
        code: 'INVALID_POLICY',
        errors: [
          { line: 9, column: 51, message: 'unexpected token `}`' },
          { line: 10, column: 37, message: 'unexpected end of input' },
        ],
      });
    }
  });

  test('formatting keeps every comment, and a second pass changes nothing', async () => {
    const formatted = await formatPolicies(cedar, FILE);
    for (const comment of ['Everyone; really', 'beside a', 'About b', 'The end']) expect(formatted).toContain(comment);
    expect(formatted).toContain('\n\npermit (principal, action, resource);\n');
    expect(await formatPolicies(cedar, formatted)).toBe(formatted);
  });
});

describe('schemas', () => {
  const catalogs = new Map([['default', parseCatalog('default', { tools: [{ name: 'ping', group: 'net:read' }] })]]);
  const load = (text) => loadVocabulary(cedar, catalogs, text);

  test('names are qualified and common types written out', async () => {
    const { userSchema } = await load(`
      type Origin = { ip: ipaddr, trusted?: Bool };
      namespace Shop {
        @doc("a customer") entity Customer in [Tier] { from: Set<Origin> } tags __cedar::Long;
        entity Tier enum ["gold"];
        action all;
        action buy in [all] appliesTo { principal: Customer, resource: Tier, context: Origin };
      }`);
    const origin = {
      type: 'Record',
      attributes: { ip: { type: 'Extension', name: 'ipaddr' }, trusted: { type: 'Boolean', required: false } },
    };
    expect(userSchema).toEqual({
      Shop: {
        entityTypes: {
          Customer: {
            memberOfTypes: ['Shop::Tier'],
            shape: { type: 'Record', attributes: { from: { type: 'Set', element: origin } } },
            tags: { type: 'Long' },
          },
          Tier: { enum: ['gold'] },
        },
        actions: {
          all: {},
          buy: {
            memberOf: [{ type: 'Shop::Action', id: 'all' }],
            appliesTo: { principalTypes: ['Shop::Customer'], resourceTypes: ['Shop::Tier'], context: origin },
          },
        },
      },
    });
  });

  test('built-in types can be named without a declaration, and extended with one', async () => {
    const vocabulary = await load(`
      entity Ticket { owner: Openiam::User::Human };
      namespace Openiam { entity Nhi, Team in [Role] { region?: String }; }
      action close appliesTo { principal: Openiam::Nhi, resource: Ticket };`);
    const [check] = await checkPolicies(cedar, vocabulary, [
      `permit (principal, action == Action::"close", resource)
       when { principal has region && principal.healthScore > 1 && !resource.owner.disabled };`,
    ]);
    expect(check.errors).toEqual([]);
    expect(Object.keys(vocabulary.userSchema.Openiam.entityTypes)).toEqual(['Nhi', 'Team']);
    expect(await schemaText(cedar, vocabulary)).toMatch(/entity Ticket[^]*action "ping"/);
  });

  const doubling = Array.from({ length: 30 }, (_, n) => `type T${n + 1} = { a: T${n}, b: T${n} };`).join('');

  test.each([
    ['a syntax error', '// é\r\nentity User { "é" Long };', /unexpected token `Long`/, { line: 2, column: 19 }],
    ['an unknown type', 'namespace Openiam {\n entity Team in [Role, Nope]; }', /Nope/, { line: 2, column: 24 }],
    ['a top-level Role', 'entity User;\nentity Role;', /`Role` .* put it in a namespace/, { line: 2, column: 8 }],
    ['a top-level action named like a tool', 'action ping;', /`ping` .* put it in a namespace/, { line: 1, column: 8 }],
    ['JSON', '{"": {}}', /is JSON/, {}],
    ['a lone surrogate', 'action "\ud800";', /lone surrogate/, { column: 9 }],
    ['3,000 nested sets', `type T = ${'Set<'.repeat(3000)}Long${'>'.repeat(3000)};`, /too deeply nested/, {}],
    ['a cycle of types', 'type A = Set<B>; type B = Set<A>; entity E { a: A };', /cycle|inside itself/, {}],
    ['types that double 30 times', `type T0 = Long; ${doubling} entity E { a: T30 };`, /written out/, {}],
  ])('%s is refused', async (_, text, message, position) => {
    const error = await load(text).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'INVALID_SCHEMA', message: expect.stringMatching(message) });
    expect(error.errors?.[0] ?? {}).toMatchObject(position);
  });
});
