import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decide, keptArguments, listTools, PolicySet, ReplayedCall } from '#engine';
import { agent, NOON, parsePolicy, person, policyOf, role, snapshotOf, starterPack } from '#support/snapshot';
import starter from '../fixtures/starter-cases.json';
import { activeAgent, refusalOf, TOOL } from './helpers.js';

const properties = { n: { type: 'integer' }, id: { type: 'string' }, kind: { type: 'string' } };
const tool = (name, fields) => ({ name, group: 'app:read', inputSchema: { properties }, ...fields });
const tools = [
  tool('plain'),
  tool('user', { target: 'HUMAN', targetArgument: 'id' }),
  tool('any', { targetKindArgument: 'kind', targetArgument: 'id' }),
  tool('file', { targets: [{ kind: 'name', arguments: ['id'], normalize: 'lowercase' }] }),
];
const entities = [activeAgent('bot', { healthScore: 70 }), { uid: person('ada'), parents: [role('a')] }];
const apps = ['allow', 'deny'].map((noPolicy) => snapshotOf({ entities, catalogs: { app: { noPolicy, tools } } }));

const leaf = fc.constantFrom(
  'true',
  'false',
  'principal.missing',
  'context.input has n',
  'context.input.n > 5',
  'context.input == {}',
  'context.mcp.argKeys.contains("n")',
  'context.mcp.argumentDigest like "4*"',
  'context.mcp.targetKind == "ROLE"',
  'context.mcp.declaredTool',
  'context.mcp.sponsorRoleIds.contains("a")',
  'context.contentProviderId == "x"',
  'resource == principal',
  'resource.value == "ada"',
  'resource in Openiam::Role::"a"',
  'principal in Openiam::Role::"a"',
  'principal has title',
  'principal.hasTag("t")',
  'principal is Openiam::Nhi',
  'principal.healthScore > 60',
  'context.found.contains("email")',
  'context.remembered.contains("a")',
);
const condition = fc.oneof(
  leaf,
  fc.tuple(leaf, fc.constantFrom(') && (', ') || (', ') && !(', ') == ('), leaf).map((parts) => `(${parts.join('')})`),
);
const safeguard = fc
  .constantFrom(
    '@unless_masked("fields=a")',
    '@unless_within("calls=1;per=1h")',
    '@unless_within("sum=n;max=5;per=1h")',
    '@unless_approved("by=self")',
    '@unless_remembered("as=a;for=1h") @unless_redacted("kinds=card")',
  )
  .map((annotations) => `${annotations} forbid`);
const policy = fc
  .tuple(
    fc.oneof(
      { weight: 2, arbitrary: fc.constantFrom('permit', 'permit', 'forbid', '@obligation1("LOG") permit') },
      { weight: 1, arbitrary: safeguard },
    ),
    fc.constantFrom('', '', 'in Openiam::Role::"a"', 'is Openiam::Nhi'),
    fc.constantFrom('', `in ${TOOL}::"app"`, `== ${TOOL}::"app/user"`),
    fc.constantFrom(
      '',
      '',
      'is Openiam::User::Human',
      'is Openiam::McpTool',
      'in Openiam::Role::"a"',
      '== Openiam::McpTarget::"name:ada"',
      '== Openiam::User::Human::"ada"',
    ),
    fc.constantFrom('when', 'unless'),
    condition,
  )
  .map(
    ([effect, principal, action, resource, clause, body]) =>
      `${effect} (principal ${principal}, action ${action}, resource ${resource}) ${clause} { ${body} };`,
  );
const store = fc.tuple(fc.constantFrom(...apps), fc.array(policy, { minLength: 1, maxLength: 4 }));
const principal = fc.constantFrom(person('sam'), person('ada'), agent('bot'));

function build([app, texts]) {
  const policies = new PolicySet();
  texts.forEach((text, at) => policies.put(policyOf(`p${at}`, parsePolicy(text))));
  return { ...app, policies };
}

const ARGUMENTS = [undefined, 1, 9, 'x@example.com'].flatMap((n) =>
  [{}, { id: 'ada', kind: 'HUMAN' }, { id: 'sam', kind: 'HUMAN' }, { id: 'a', kind: 'ROLE' }, { kind: 'ROLE' }].map(
    (rest) => (n ? { n, ...rest } : rest),
  ),
);

const REMEMBERED = [[], ['a']];

describe('listTools', () => {
  test('never hides a callable tool', () => {
    let hidden = 0;
    const property = fc.property(store, principal, (parts, caller) => {
      const snapshot = build(parts);
      const listed = listTools(snapshot, { principal: caller, catalog: 'app' }, NOON);
      for (const action of tools.map(({ name }) => `app/${name}`).filter((id) => !listed.includes(id))) {
        hidden++;
        const isAllowed = (args) =>
          REMEMBERED.some(
            (names) => decide(snapshot, { principal: caller, action, arguments: args }, NOON, names).allowed,
          );
        expect(ARGUMENTS.filter(isAllowed)).toEqual([]);
      }
    });
    fc.assert(property, { seed: 3, numRuns: 600 });
    expect(hidden).toBeGreaterThan(600);
  });

  test.each([
    ['permit (principal, action, resource) when { context.input.n > 5 };', ['plain', 'user', 'any', 'file']],
    ['permit (principal, action, resource) when { context.input.n > 5 && principal is Openiam::Nhi };', []],
    ['permit (principal, action, resource is Openiam::McpTarget) when { resource.value like "a*" };', ['file']],
    ['permit (principal, action, resource == Openiam::User::Human::"ada");', ['user', 'any']],
  ])('under %s lists %j', (text, names) => {
    expect(listTools(build([apps[1], [text]]), { principal: person('sam'), catalog: 'app' }, NOON)).toEqual(
      names.map((name) => `app/${name}`),
    );
  });

  test('follows the starter pack and the kill switch', () => {
    const snapshot = snapshotOf({ entities: starter.entities, policies: starterPack() });
    const list = (uid) => listTools(snapshot, { principal: uid }, NOON);
    expect([list(person('ada')).length, list(person('sam')).length]).toEqual([17, 16]);
    expect([list(agent('suspended')), list(agent('health-59'))]).toEqual([[], []]);
    expect(refusalOf(() => listTools(snapshot, { principal: person('ada'), catalog: 'none' }, NOON)).code).toBe(
      'NOT_FOUND',
    );
  });
});

describe('a replayed call', () => {
  function redecide(snapshot, call, at, sums = []) {
    const replayed = new ReplayedCall(snapshot, call, at, sums);
    return replayed.certainVerdict(replayed.possibleResults(snapshot.policies, call.remembered));
  }

  function logged(request, { call }) {
    const { argKeys, argumentDigest, targetKind } = call.mcp;
    const mcp = { argKeys, argumentDigest, targetKind, ...request.mcp };
    const argumentNames = request.mcp?.argKeys ? undefined : argKeys;
    const stored = JSON.parse(JSON.stringify({ kept: keptArguments(call, request), targets: call.logged?.targets }));
    const resource = { ...call.resource, id: call.logged?.resourceId ?? call.resource.id };
    const had = { hadEntities: !!request.entities, hadContext: !!request.context };
    return { ...call, ...stored, ...had, resource, mcp, argumentNames };
  }

  const termsOf = ({ allowed, obligations, needs }) => [allowed, obligations, needs];

  test('never guesses', () => {
    const request = fc.record(
      {
        principal,
        action: fc.constantFrom(...tools.map(({ name }) => `app/${name}`)),
        arguments: fc.constantFrom(...ARGUMENTS),
        mcp: fc.constant({ agentNhiId: 'bot' }),
        context: fc.constantFrom({ contentProviderId: 'x' }, undefined),
        entities: fc.constantFrom(
          [{ uid: person('sam'), attrs: { title: 't' }, parents: [role('a')], tags: { t: '' } }],
          [{ uid: agent('bot'), attrs: { healthScore: 1, declaredToolIds: ['app/user'] } }],
          undefined,
        ),
      },
      { requiredKeys: ['principal', 'action', 'arguments'] },
    );
    const counts = { known: 0, unknown: 0, withNeeds: 0 };
    const property = fc.property(store, fc.array(request, { minLength: 10 }), (parts, requests) => {
      const snapshot = build(parts);
      // A call that was logged before the policies existed has no amounts, finds or names.
      const earlier = build([parts[0], []]);
      for (const [index, sent] of requests.entries()) {
        const outcome = decide(snapshot, sent, NOON, REMEMBERED[index % 2]);
        const verdict = redecide(snapshot, logged(sent, index % 3 ? outcome : decide(earlier, sent, NOON)), NOON);
        counts[verdict ? 'known' : 'unknown']++;
        if (!verdict) continue;
        if (verdict.needs) counts.withNeeds++;
        expect(termsOf(verdict)).toEqual(termsOf(outcome));
      }
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
    expect(counts.withNeeds).toBeGreaterThan(30);
    expect(counts.unknown).toBeGreaterThan(200);
    expect(counts.known).toBeGreaterThan(2 * counts.unknown);
  });

  describe('with logged values', () => {
    const text = { type: 'string' };
    const options = { type: 'object', properties: { n: { type: 'integer' }, note: text } };
    const targets = [
      { kind: 'command', arguments: ['line'], normalize: 'command' },
      { kind: 'name', arguments: ['id'], normalize: 'lowercase' },
    ];
    const run = tool('run', { targets, inputSchema: { properties: { ...properties, line: text, options } } });
    const app = snapshotOf({ entities, catalogs: { app: { noPolicy: 'allow', tools: [run] } } });
    const logging = (names) =>
      build([app, [`@unless_logged("arguments=${names}") forbid (principal, action, resource);`]]);
    const loggers = ['*', '*', 'n', 'line', 'options.n,id', 'options,n'].map(logging);
    const secret = `DB_PASSWORD=${'q7'.repeat(8)}`;
    const long = 'x'.repeat(17_000);
    const forbid = (body) => `forbid (principal, action, resource) when { ${body} };`;
    const RULES = [
      'context.input has n && context.input.n > 5',
      'context.input has options && context.input.options has note',
      'context.input has options && context.input.options has n && context.input.options.n > 5',
      'context.input has kind && context.input.kind like "*end"',
      'context.input has kind && context.input.kind like "*redacted*"',
      'context.input has id && context.input.id == "ada"',
      'context.input == {line: "ls", id: "sam"}',
      'context.found.contains("secret")',
      'context.found.contains("email")',
      'resource.within.contains("git push")',
      'resource.value like "*q7"',
      'resource == Openiam::McpTarget::"command:git"',
    ].map(forbid);
    const budget = (name) => `@unless_within("sum=${name};max=5;per=1h") forbid (principal, action, resource);`;
    const request = fc.record(
      {
        arguments: fc.record(
          {
            line: fc.constantFrom('ls', 'git status; git push', 'git', `env ${secret}`),
            id: fc.constantFrom('ada', 'sam'),
            n: fc.constantFrom(1, 9, 'x@example.com', 2 ** 60, null),
            N: fc.oneof({ weight: 1, arbitrary: fc.constant(9) }, { weight: 4, arbitrary: fc.constant(undefined) }),
            kind: fc.constantFrom('end', `${long}end`, secret, '[redacted:secret]'),
            options: fc.constantFrom({ n: 9 }, { n: 1, note: 'a' }, { n: 1, N: 9 }, { n: 9, note: secret }),
          },
          { requiredKeys: ['line', 'id'] },
        ),
        otherReadings: fc.constantFrom([{ id: 'ada' }], [{ n: 9 }], [{ line: 'git push' }], undefined, undefined),
        mcp: fc.constantFrom({ argKeys: ['id'] }, undefined),
      },
      { requiredKeys: ['arguments'] },
    );
    const callOf = (fields) => JSON.parse(JSON.stringify({ principal: person('sam'), action: 'app/run', ...fields }));

    test('never guesses', () => {
      const snapshots = [...RULES, budget('n'), budget('options.n')].map((rule) => build([app, [rule]]));
      const counts = { known: 0, unknown: 0 };
      const property = fc.property(request, fc.constantFrom(...loggers), (fields, logger) => {
        const sent = callOf(fields);
        const call = logged(sent, decide(logger, sent, NOON));
        for (const snapshot of snapshots) {
          const outcome = decide(snapshot, sent, NOON);
          const verdict = redecide(snapshot, call, NOON, ['n', 'options.n']);
          counts[verdict ? 'known' : 'unknown']++;
          if (verdict) expect(termsOf(verdict)).toEqual(termsOf(outcome));
        }
        const { amounts } = new ReplayedCall(app, call, NOON, ['n']);
        const read = decide(snapshots.at(-2), sent, NOON).call.amounts;
        if (amounts?.n !== undefined) expect(amounts).toEqual(read);
      });
      fc.assert(property, { seed: 5, numRuns: 300 });
      expect(Math.min(counts.known, counts.unknown)).toBeGreaterThan(1000);
    });

    test.each([
      ['n', { n: 9 }, RULES[0], false],
      ['n', { n: 1 }, RULES[0], true],
      ['line', { n: 1 }, RULES[0], undefined],
      ['*', { kind: '[redacted:secret]' }, RULES[4], false],
      ['*', { kind: secret }, RULES[4], undefined],
      ['*', { kind: `${long}end` }, RULES[3], undefined],
      ['*', { kind: 'x@example.com' }, RULES[8], false],
      ['kind', { kind: 'plain' }, RULES[8], undefined],
      ['line', { line: 'git status; git push' }, RULES[9], false],
      ['line', { line: 'git status' }, RULES[9], true],
      ['line', { line: `git ${secret}` }, RULES[9], undefined],
      ['options', { options: { n: 2 } }, budget('options.n'), true],
      ['options', { options: { n: -2 } }, budget('options.n'), false],
    ])('logging %s of call %# gives a replay what it needs, and no more', (names, args, rule, allowed) => {
      const sent = callOf({ arguments: { line: 'ls', id: 'sam', ...args } });
      const call = logged(sent, decide(logging(names), sent, NOON));
      const onCommands = rule.replace('when { resource.', 'when { resource.kind == "command" && resource.');
      expect(redecide(build([app, [onCommands]]), call, NOON, ['options.n'])?.allowed).toBe(allowed);
    });
  });

  test('gives the whole answer when no policy reads what was not logged', () => {
    const snapshot = snapshotOf({ entities: starter.entities, policies: starterPack() });
    for (const { request, at } of starter.cases) {
      const outcome = decide(snapshot, request, Date.parse(at));
      const { decision, allowed, reason, policyIds, obligations } = outcome;
      expect(redecide(snapshot, logged(request, outcome), Date.parse(at))).toEqual({
        decision,
        allowed,
        reason,
        policyIds,
        obligations,
      });
    }
  });

  test('knows that an argument was not given', () => {
    const snapshot = build([
      apps[0],
      ['forbid (principal, action, resource) when { context.input has n && context.input.n > 5 };'],
    ]);
    const replay = (args) => {
      const request = { principal: person('sam'), action: 'app/plain', arguments: args };
      return redecide(snapshot, logged(request, decide(snapshot, request, NOON)), NOON)?.allowed;
    };
    expect([replay({ id: 'x' }), replay({ n: 1 }), replay({ N: 1 })]).toEqual([true, undefined, undefined]);
  });
});
