import { checkParseSchema } from '@cedar-policy/cedar-wasm/nodejs';
import { describe, expect, test } from 'vitest';
import { parseCatalog } from '#engine';
import { person, snapshotOf } from '#support/snapshot';
import { ask, refusalOf, resultOf, TOOL } from './helpers.js';

const one = (name, group, fields) => ({ tools: [{ name, group, ...fields }] });

describe('catalogs', () => {
  test('a tool is in its group, its umbrella and the root', () => {
    const snapshot = snapshotOf({ catalogs: { files: one('resources/read', 'files:other') } });
    const groups = ['files:other', 'files', 'openiam:mcp'].map((id) => `action in ${TOOL}::"${id}"`);
    expect(resultOf(snapshot, groups.join(' && '), { action: 'files/resources/read' })).toBe('HELD');
    expect(resultOf(snapshot, groups.join(' || '), { action: 'files/unlisted' })).toBe('NOT_HELD');
    expect(checkParseSchema(snapshot.vocabulary.schema).type).toBe('success');
  });

  test("a server's own fields are dropped, and the result parses to itself", () => {
    const catalog = parseCatalog('crm', {
      version: 2,
      ...one('a', 'crm:read', { title: 'A', target: null, inputSchema: 'none', description: 'x\0' }),
    });
    expect(catalog).toEqual(one('a', 'crm:read', { description: 'x\uFFFD' }));
    expect(parseCatalog('crm', catalog)).toEqual(catalog);
  });

  test.each([
    [{ 'a/b': one('x', 'g') }, 'a name is'],
    [{ files: [] }, 'the document'],
    [{ files: { tools: [{ name: 'x' }] } }, 'tools[0].group'],
    [{ files: one('x', 'g', { targetArguments: 'id' }) }, 'tools[0].targetArguments'],
    [{ files: one('x', 'g', { targets: [{ kind: 'path', arguments: ['p'], normalise: 'path' }] }) }, 'normalise'],
    [
      { files: one('x', 'g', { targets: [{ kind: 'path', arguments: ['p'], normalize: 'path', root: 'docs' }] }) },
      'absolute',
    ],
    [{ files: { tools: [...one('x', 'g').tools, ...one('x', 'h').tools] } }, 'listed twice'],
    [{ default: one('g', 'g') }, 'both a tool and a group'],
    [{ evil: one('x', 'openiam:mcp:identity:read') }, 'reserved'],
    [{ evil: one('x', 'get_user') }, 'belongs to the catalog "default"'],
    [{ files: one('x', 'files:read'), evil: one('x', 'files:write') }, 'belongs to the catalog "files"'],
    [
      { evil: { ...one('x', 'evil:read'), umbrella: 'files' }, files: one('x', 'files:read') },
      'belongs to the catalog "files"',
    ],
    [{ files: one('x', 'files:read'), evil: one('x', 'files/x') }, 'must not hold "/"'],
    [{ default: one('files/y', 'g'), files: one('x', 'files:read') }, 'belongs to the catalog "files"'],
    [{ a: one('x', 'shared'), b: one('x', 'shared') }, 'belongs to the catalog "a"'],
  ])('%j is refused: %s', (catalogs, message) => {
    expect(refusalOf(() => snapshotOf({ catalogs }))).toMatchObject({
      code: 'INVALID_CATALOG',
      message: expect.stringContaining(message),
    });
  });

  test('hold 5,000 tools and no more', () => {
    const sized = (length) => ({ tools: Array.from({ length }, (_, n) => ({ name: `t${n}`, group: 'g' })) });
    expect(parseCatalog('big', sized(5000)).tools).toHaveLength(5000);
    expect(refusalOf(() => parseCatalog('big', sized(5001))).code).toBe('LIMIT_EXCEEDED');
  });
});

describe("the user's schema", () => {
  const record = (attributes) => ({ type: 'Record', attributes });
  const namespace = (entityTypes, actions = {}) => ({ entityTypes, actions });
  const appliesTo = (attributes) => ({
    principalTypes: ['Openiam::User::Human'],
    resourceTypes: ['Docs::File'],
    context: record(attributes),
  });
  const schema = {
    'Openiam::User': namespace({
      Human: { memberOfTypes: ['Docs::Team'], shape: record({ level: { type: 'Long', required: false } }) },
    }),
    Docs: namespace(
      { Team: {}, File: { shape: record({ owner: { type: 'Entity', name: 'Openiam::User::Human' } }) } },
      {
        write: {},
        edit: {
          memberOf: [{ type: 'Docs::Action', id: 'write' }],
          appliesTo: appliesTo({
            from: { type: 'Extension', name: 'ipaddr' },
            input: record({ soft: { type: 'Boolean' } }),
          }),
        },
      },
    ),
  };
  const file = { type: 'Docs::File', id: 'plan' };

  test('adds types, actions and context, and extends a built-in type', () => {
    const entities = [
      { uid: person('sam'), attrs: { level: 3 }, parents: [{ type: 'Docs::Team', id: 'core' }] },
      { uid: file, attrs: { owner: person('sam') } },
      { uid: { type: 'Docs::Action', id: 'edit' }, parents: [{ type: 'Docs::Action', id: 'write' }] },
    ];
    const snapshot = snapshotOf({ schema, entities });
    const request = {
      actionType: 'Docs::Action',
      action: 'edit',
      resource: file,
      context: { from: '10.1.2.3' },
      arguments: { soft: true },
    };
    const condition = `action in Docs::Action::"write" && resource.owner.level == 3 && principal in Docs::Team::"core" &&
      !principal.disabled && context.from.isInRange(ip("10.0.0.0/8")) && context.input.soft && context.mcp.readOnly`;
    expect(resultOf(snapshot, condition, request)).toBe('HELD');
    expect(refusalOf(() => ask(snapshot, { ...request, context: {} })).message).toBe('context.from is required');
    expect(checkParseSchema(snapshot.vocabulary.schema).type).toBe('success');
  });

  test.each([
    [
      { Openiam: namespace({ Nhi: { shape: record({ status: { type: 'Long' } }) } }) },
      'already has the attribute `status`',
    ],
    [
      { Openiam: namespace({ McpTool: { shape: record({ owner: { type: 'String' } }) } }) },
      'make the attribute optional',
    ],
    [{ 'Openiam::McpTool': namespace({}, { whoami: {} }) }, 'come from catalogs'],
    [{ 'Openiam::UserManagement': namespace({}, { VIEW_USER: {} }) }, 'is built in'],
    [{ Docs: namespace({ File: {} }, { edit: { appliesTo: appliesTo({ mcp: { type: 'Long' } }) } }) }, 'context.mcp'],
  ])('%j is refused: %s', (clashing, message) => {
    expect(refusalOf(() => snapshotOf({ schema: clashing }))).toMatchObject({
      code: 'INVALID_SCHEMA',
      message: expect.stringContaining(message),
    });
  });
});
