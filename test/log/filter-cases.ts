import { beforeAll, describe, expect, test } from 'vitest';
import { TYPES } from '#client';
import { agent, allEntries, logged, person } from './helpers.ts';

const FORMS = ['path', 'url', 'email', 'sql', 'command', 'lowercase', 'text'];
const TOOLS = FORMS.map((name) => ({
  name,
  group: 'forms:all',
  inputSchema: { type: 'object', properties: { on: {} } },
  targets: [{ kind: name, arguments: ['on'], normalize: name === 'text' ? undefined : name }],
}));

const DEEP = '/d'.repeat(1000);

const CALLS = {
  folder: ['path', '/srv/a'],
  file: ['path', '/srv/a/b/../Plan.txt'],
  sibling: ['path', '/srv/ab'],
  both: ['path', ['/srv/a/one', '/srv/a/two']],
  page: ['url', 'https://Docs.Example.com/a?secret=1'],
  otherHost: ['url', 'https://notexample.com/x@example.com'],
  mail: ['email', 'Ann <Ann@Mail.Example.com>'],
  otherMail: ['email', 'bob@mail.example.com'],
  table: ['sql', 'SELECT * FROM hr.pay'],
  quoted: ['sql', 'DELETE FROM hr."Pay"'],
  git: ['command', 'git push origin'],
  gitk: ['command', 'gitk'],
  repo: ['lowercase', 'Acme/Site'],
  ticket: ['text', 'T-1 "x"\\'],
  local: ['url', 'file:///etc/my%20app/key'],
  port: ['url', 'http://other.test:8080/api/v1/'],
  program: ['command', '/usr/bin/shred -u x'],
  share: ['lowercase', '/Share/Team'],
  remote: ['lowercase', 'https://git.test/Acme/Site'],
  deep: ['path', DEEP],
  // These have a request's own `resource`, and no argument.
  own: ['text', undefined, { type: TYPES.target, id: 'file:/own/a\\b' }],
  ownCommand: ['command', undefined, { type: TYPES.target, id: 'command:/bin/kill -9 1' }],
  bothCommand: ['command', 'make all', { type: TYPES.target, id: 'command:make all' }],
  notTarget: ['text', undefined, { type: TYPES.role, id: 'file:/own/role' }],
};

const FOUND = [
  ['/srv/a', 'folder file both'],
  ['/srv//a/./', 'folder file both'],
  ['/srv/ab', 'sibling'],
  ['/', 'folder file sibling both local share deep own ownCommand'],
  ['/srv/a/Plan.txt', 'file'],
  ['/srv/a/plan.txt', ''],
  ['/sr', ''],
  ['Example.COM', 'page mail otherMail'],
  ['docs.example.com', 'page'],
  ['https://DOCS.example.com:443/a?other', 'page'],
  ['https://docs.example.com/b', ''],
  ['ANN@mail.example.com', 'mail'],
  ['@example.com', 'mail otherMail'],
  ['HR', 'table quoted'],
  ['hr.Pay', 'table'],
  ['hr."Pay"', 'quoted'],
  ['select hr.pay', 'table'],
  ['git', 'git'],
  ['git push', 'git'],
  ['shred', 'program'],
  ['Plan.txt', 'file'],
  ['PAY', 'table'],
  ['Pay', 'table quoted'],
  ['https://docs.example.com', 'page'],
  ['http://other.test:8080/api', 'port'],
  ['other.test:8080/api/v1', 'port'],
  ['http://other.test:8080/ap', ''],
  ['/etc/my app', 'local'],
  ['file:///etc/my%20app', 'local'],
  ['/Share/Team', 'share'],
  ['https://git.test/Acme/Site', 'remote'],
  ['/d'.repeat(40), 'deep'],
  ['/own', 'own'],
  ['/own/a\\b', 'own'],
  ['/bin/kill', 'ownCommand'],
  ['make', 'bothCommand'],
  ['ACME/site', 'repo'],
  ['T-1 "x"\\', 'ticket'],
];

const inCatalog = (effect, rest) =>
  `${effect} (principal, action in Openiam::McpTool::Action::"forms:all", resource) ${rest};`;
const under = (folder) => `when { resource is Openiam::McpTarget && resource.within.contains("${folder}") }`;
const POLICIES = [
  ['open-a', 'FULL', inCatalog('permit', under('/srv/a'))],
  ['open-c', 'FULL', inCatalog('permit', under('/srv/c'))],
  ['open-all', 'SHADOW', inCatalog('permit', '')],
  ['shut-a', 'SHADOW', inCatalog('forbid', under('/srv/a'))],
  ['ask-a', 'SHADOW', `@unless_approved("by=self") ${inCatalog('forbid', under('/srv/a/one'))}`],
  ['few-a', 'SHADOW', `@unless_within("calls=1;per=1h") ${inCatalog('forbid', '')}`],
];

const ALICE = { uid: person('00u1'), attrs: { email: 'Alice@acme.test', login: 'alice', displayName: 'Alice Ng' } };
const callOf = ([tool, on, resource], more = {}) => ({
  resource,
  principal: ALICE.uid,
  action: `forms/${tool}`,
  arguments: { on },
  ...more,
});
const idsOf = (entries) => entries.map(({ decisionId }) => decisionId);

export function filterCases(context) {
  describe('filters', () => {
    let client, range, idOf;

    beforeAll(async () => {
      ({ client } = context.service);
      await client.putCatalog('forms', { tools: TOOLS });
      await client.putEntities([ALICE]);
      await client.applyPolicies({
        policies: POLICIES.map(([id, enforcementMode, cedar]) => ({ id, cedar, enforcementMode, status: 'ACTIVE' })),
      });
      const calls = await logged(
        client,
        Object.values(CALLS).map((call) => callOf(call)),
      );
      ({ range } = calls);
      idOf = (name) => calls.answers[Object.keys(CALLS).indexOf(name)].decisionId;
    });

    test.each(FOUND)('the target %s finds: %s', async (target, names) => {
      const wanted = names ? names.split(' ').map(idOf).reverse() : [];
      expect(idsOf(await allEntries(client, { target, ...range }, 2))).toEqual(wanted);
      expect((await client.getSummary({ target, ...range })).total).toBe(wanted.length);
    });

    test('a call is found by each value that it was logged with', async () => {
      for (const { decisionId, targets = [] } of await allEntries(client, range)) {
        for (const { value: target } of targets.filter(({ value }) => value !== '')) {
          expect(idsOf(await allEntries(client, { target, ...range })), target).toContain(decisionId);
        }
      }
    });

    test('the feed takes the same filters', async () => {
      const { items } = await client.readLogFeed({
        target: '/srv/a',
        principal: 'ALICE',
        refusedBy: 'shut-a',
        ...range,
        limit: 1000,
      });
      expect(idsOf(items)).toEqual(['folder', 'file', 'both'].map(idOf));
    });

    test('a target goes with the other filters, whichever of them has few calls', async () => {
      const many = Array.from({ length: 3100 }, (_, n) =>
        callOf(['path', n % 1000 === 0 ? '/srv/c/rare' : `/srv/a/${n}`], {
          principal: n % 500 === 0 ? person('person-1') : ALICE.uid,
          invokingSystem: n % 300 === 0 ? 'job' : 'mcp',
        }),
      );
      const { answers, range: during } = await logged(client, many);
      const cases: [object, (n: number) => boolean][] = [
        [{ target: '/srv' }, () => true],
        [{ target: '/srv/a', principal: 'person-1' }, (n) => n % 1000 === 500],
        [{ target: '/srv/c', principal: 'person-1' }, (n) => n % 1000 === 0],
        [{ target: '/srv/a', invokingSystem: 'job' }, (n) => n % 300 === 0 && n % 1000 !== 0],
        [{ target: '/srv/c', reason: 'PERMITTED' }, (n) => n % 1000 === 0],
        [{ target: '/srv/c', refusedBy: 'shut-a' }, () => false],
      ];
      for (const [filter, matches] of cases) {
        const wanted = idsOf(answers.filter((_, n) => matches(n))).reverse();
        const { items } = await client.listDecisions({ ...filter, ...during, limit: 20 });
        expect(idsOf(items), JSON.stringify(filter)).toEqual(wanted.slice(0, 20));
        expect((await client.getRanking({ ...filter, ...during })).tools[0]?.total ?? 0).toBe(wanted.length);
      }
    });

    test("refusedBy lists the calls that a policy's impact counts, and points a limit to the preview", async () => {
      for (const [refusedBy, names] of [
        ['shut-a', ['both', 'file', 'folder']],
        ['ask-a', ['both']],
        ['open-all', []],
      ]) {
        expect(idsOf(await allEntries(client, { refusedBy, ...range }, 2))).toEqual(names.map(idOf));
        const { wouldRefuse, wouldWait } = await client.getImpact(refusedBy, range);
        expect([wouldRefuse, wouldWait]).toEqual(refusedBy === 'ask-a' ? [0, names.length] : [names.length, 0]);
      }
      const named = { principal: ALICE.uid, principalName: 'Alice Ng' };
      expect(await client.getImpact('ask-a', range)).toMatchObject({ byPrincipal: [named], sample: [named] });
      const before = { to: range.from };
      const { items } = await client.getImpactRanking({ ...before, limit: 100 });
      const refusing = items.filter(({ wouldRefuse }) => wouldRefuse > 0);
      expect(refusing.length).toBeGreaterThan(2);
      for (const { policyId: refusedBy, wouldRefuse } of refusing) {
        expect((await client.getSummary({ refusedBy, ...before })).total, refusedBy).toBe(wouldRefuse);
      }
      await expect(client.listDecisions({ refusedBy: 'few-a' })).rejects.toThrow(/is a limit.*preview/);
      await expect(client.getSummary({ refusedBy: 'none' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    });

    test('NO_PERMIT names the governing permits that did not hold', async () => {
      const refused = await client.getDecision(idOf('sibling'));
      expect(refused).toMatchObject({ reason: 'NO_PERMIT', policyIds: [], unmetPermits: ['open-a', 'open-c'] });
      expect(await client.getDecision(idOf('folder'))).not.toHaveProperty('unmetPermits');
    });

    test('counts keep apart the calls that ran behind a gate in shadow, which the kill switch still stops', async () => {
      const { range: during } = await logged(client, [
        callOf(CALLS.folder, { gateMode: 'SHADOW' }),
        callOf(CALLS.sibling, { gateMode: 'SHADOW' }),
        callOf(CALLS.sibling),
        callOf(CALLS.sibling, { gateMode: 'SHADOW', principal: agent('unknown') }),
      ]);
      const counts = { total: 4, refused: 2, ranInShadow: 1 };
      expect(await client.getSummary(during)).toMatchObject({ ...counts, byDecision: { DENY: 3, ALLOW: 1 } });
      expect((await client.getRanking(during)).tools).toMatchObject([counts]);
    });

    test('a principal may be an address or a login, unless it is an id or names several people', async () => {
      const twins = ['00u2', '00u3'].map((id) => ({ uid: person(id), attrs: { email: 'twin@acme.test' } }));
      await client.putEntities([...twins, { uid: person('00u4'), attrs: { login: '00u1' } }]);
      const callers = ['00u1', '00u4', 'alice@acme.test', 'stranger@acme.test', '00u2'];
      const { range: during } = await logged(
        client,
        callers.map((id) => ({ principal: person(id), action: 'whoami' })),
      );
      const found = async (principal) =>
        (await allEntries(client, { principal, ...during }, 1)).map((entry) => [
          entry.principal.id,
          entry.principalName,
        ]);
      for (const name of ['00u1', 'ALICE', 'alice@ACME.test'])
        expect(await found(name)).toEqual([['00u1', 'Alice Ng']]);
      expect((await found('alice@acme.test')).map(([id]) => id)).toEqual(['alice@acme.test', '00u1']);
      expect((await client.getSummary({ principal: 'alice@acme.test', ...during })).total).toBe(2);
      expect(await found('stranger@acme.test')).toEqual([['stranger@acme.test', undefined]]);
      await expect(found('Twin@acme.test')).rejects.toThrow(/names 2 people: "00u2".*"00u3"/);

      await client.patchEntity(person('00u3'), { attrs: { email: 'other@acme.test' } });
      expect(await found('Twin@acme.test')).toEqual([['00u2', 'twin@acme.test']]);
      await client.deleteEntity(person('00u2'));
      expect(await found('Twin@acme.test')).toEqual([]);
    });
  });
}
