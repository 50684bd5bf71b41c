import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { everyItem } from '#client';
import { logged, person } from './helpers.ts';

const tool = (name) => `Openiam::McpTool::Action::"${name}"`;
const OVERFLOWS = '9007199254740991 * 9007199254740991 > 0';

// With these, the starter pack meets every row of the decision table. MCP-07 is left out: it hangs on the hour.
const EXTRA = {
  'permit-few': `permit (principal, action == ${tool('search_audit_events')}, resource) when { principal in Openiam::Role::"9" };`,
  'forbid-errs': `forbid (principal, action == ${tool('whoami')}, resource) when { context.mcp.agentNhiId != "" && ${OVERFLOWS} };`,
  'permit-errs': `@obligation1("MINIMIZE") @obligation1_params("fields=email")
    permit (principal, action == ${tool('search_users')}, resource) when { context.mcp.agentNhiId == "" || ${OVERFLOWS} };`,
};
const POLICY_IDS = ['MCP-01', 'MCP-02', 'MCP-03', 'MCP-04', 'MCP-05', 'MCP-06', ...Object.keys(EXTRA)];
const STARTING_POINTS = {
  'all in shadow': {},
  'a roll-out under way': {
    'MCP-02': { enforcementMode: 'FULL' },
    'MCP-04': { enforcementMode: 'PARTIAL', percentage: 50 },
    'MCP-06': { enforcementMode: 'PARTIAL', percentage: 30 },
  },
};

function changeOf(before, after) {
  if (before.allowed !== after.allowed) return after.allowed ? 'allowed' : 'refused';
  return JSON.stringify(before.obligations) === JSON.stringify(after.obligations) ? 'same' : 'trimmed';
}

export function rolloutCases(context) {
  describe('impact and replay', () => {
    let client, stored;
    const resend = async (calls) => (await client.decideBatch(calls)).results;

    beforeAll(async () => {
      ({ client } = context.service);
      await client.applyPolicies({ policies: Object.entries(EXTRA).map(([id, cedar]) => ({ id, cedar })) });
      stored = [];
      for await (const { id, cedar, status, enforcementMode, percentage } of everyItem((page) =>
        client.listPolicies(page),
      )) {
        stored.push({ id, cedar, status, enforcementMode, percentage });
      }
    });
    afterEach(() => client.applyPolicies({ policies: stored, prune: true, force: true }));

    test.each(Object.entries(STARTING_POINTS))(
      'both equal what promoting and sending again does: %s',
      async (_, modes) => {
        const start = stored.map((policy) => ({ ...policy, ...modes[policy.id] }));
        await client.applyPolicies({ policies: start });
        const calls = context.traffic.calls(1000);
        const { answers, range } = await logged(client, calls);
        const ranking = await client.getImpactRanking(range);
        const seen = new Set();

        for (const id of POLICY_IDS) {
          const impact = await client.getImpact(id, range);
          const replay = await client.replay({ policies: [{ id }], ...range });
          await client.updatePolicy(id, { enforcementMode: 'FULL' });
          const changes = (await resend(calls)).map((after, n) => changeOf(answers[n], after));
          await client.applyPolicies({ policies: start });
          for (const change of changes) seen.add(change);

          const count = (change, where = () => true) =>
            changes.filter((own, n) => own === change && where(calls[n])).length;
          const impactOf = (where?) => ({
            wouldRefuse: count('refused', where),
            wouldAllow: count('allowed', where),
            wouldTrim: count('trimmed', where),
            wouldLimit: 0,
            wouldWait: 0,
            wouldRedact: 0,
          });
          const replayOf = (where?) => ({
            newlyRefused: count('refused', where),
            newlyAllowed: count('allowed', where),
            obligationsChanged: count('trimmed', where),
            newlyLimited: 0,
            newlyWaiting: 0,
            newlyRedacted: 0,
            notReplayable: 0,
          });
          const gaps = { otherVersion: 0, notEvaluated: 0 };
          expect(
            ranking.items.find(({ policyId }) => policyId === id),
            id,
          ).toEqual(modes[id]?.enforcementMode === 'FULL' ? undefined : { policyId: id, ...impactOf(), ...gaps });
          expect(impact, id).toMatchObject(gaps);
          for (const [result, countsOf] of [
            [impact, impactOf],
            [replay, replayOf],
          ]) {
            expect(result, id).toMatchObject({ total: calls.length, ...countsOf() });
            const changedTools = new Set(calls.filter((_call, n) => changes[n] !== 'same').map(({ action }) => action));
            expect(new Set(result.byTool.map((row) => row.tool))).toEqual(changedTools);
            expect(result.byPrincipal.length > 0).toBe(changedTools.size > 0);
            for (const { tool: name, ...counts } of result.byTool)
              expect(counts).toEqual(countsOf((call) => call.action === name));
            for (const { principal, ...counts } of result.byPrincipal) {
              expect(counts).toEqual(countsOf((call) => call.principal.id === principal.id));
            }
            const newest = (change) => answers.filter((_answer, n) => changes[n] === change).slice(-10);
            const idsOf = (list) => list.map(({ decisionId }) => decisionId).toSorted();
            expect(idsOf(result.sample)).toEqual(idsOf(['refused', 'allowed', 'trimmed'].flatMap(newest)));
          }
        }
        expect(seen).toEqual(new Set(['same', 'refused', 'allowed', 'trimmed']));
      },
    );

    test('a replay of new text, with prune, equals applying it', async () => {
      await client.updatePolicy('MCP-02', { enforcementMode: 'FULL' });
      const calls = context.traffic.calls(1200);
      const { answers, range } = await logged(client, calls);
      const policies = [
        { id: 'new', cedar: `forbid (principal, action, resource == Openiam::User::Human::"person-3");` },
      ];
      const replay = await client.replay({ policies, prune: true, ...range });
      await client.applyPolicies({ policies: [{ ...policies[0], enforcementMode: 'FULL' }], prune: true, force: true });
      const again = [...(await resend(calls.slice(0, 1000))), ...(await resend(calls.slice(1000)))];
      const refused = again.filter((after, n) => changeOf(answers[n], after) === 'refused').length;
      expect(refused).toBeGreaterThan(100);
      expect(replay).toMatchObject({ total: 1200, newlyRefused: refused, newlyAllowed: 0, notReplayable: 0 });
      expect(replay.sample[0]).toMatchObject({
        change: 'newlyRefused',
        before: { allowed: true },
        after: { allowed: false },
      });
    });

    test('behind a gate in shadow, a FULL policy has impact still, but the kill switch has none', async () => {
      await client.applyPolicies({ policies: ['MCP-03', 'MCP-06'].map((id) => ({ id, enforcementMode: 'FULL' })) });
      const via = (n) => ({
        principal: person('person-1'),
        mcp: { clientId: `https://agent-${n}.example.com/client.json` },
      });
      const calls = [1, 7].flatMap((n) => ['search_audit_events', 'whoami'].map((action) => ({ ...via(n), action })));
      const { range } = await logged(client, [...calls, ...calls.map((call) => ({ ...call, gateMode: 'SHADOW' }))]);
      expect(await client.getImpact('MCP-03', range)).toMatchObject({
        total: 8,
        wouldRefuse: 1,
        sample: [{ gateMode: 'SHADOW' }],
      });
      expect(await client.getImpact('MCP-06', range)).toMatchObject({ wouldRefuse: 0, wouldTrim: 1 });
    });

    test('impact covers the calls from before the text was active, and the ranking says what it has not measured', async () => {
      const calls = [
        { principal: person('person-1'), action: 'search_users', arguments: { query: 'x' } },
        { principal: person('person-1'), action: 'search_users', arguments: { query: 'y' } },
        { principal: person('person-1'), action: 'list_my_requests' },
      ];
      const { from } = (await logged(client, calls)).range;
      const cedar = `forbid (principal, action == ${tool('search_users')}, resource)`;
      const onQuery = (text) => `${cedar} when { context.input has query && context.input.query == "${text}" };`;
      const figures = ({ wouldRefuse, otherVersion, notEvaluated }) => [wouldRefuse, otherVersion, notEvaluated];
      const impact = async () => {
        const { items } = await client.getImpactRanking({ from });
        const ranked = items.find(({ policyId }) => policyId === 'late');
        return { own: figures(await client.getImpact('late', { from })), ranked: figures(ranked) };
      };
      await client.createPolicy({ id: 'late', cedar: `${cedar};` });
      expect(await impact()).toEqual({ own: [2, 0, 0], ranked: [0, 0, 3] });
      await logged(client, calls);
      await client.updatePolicy('late', { name: 'Renamed' });
      expect(await impact()).toEqual({ own: [4, 0, 0], ranked: [2, 0, 3] });
      await client.updatePolicy('late', { cedar: onQuery('x') });
      await logged(client, calls);
      expect(await impact()).toEqual({ own: [3, 2, 2], ranked: [3, 2, 4] });
      await expect(client.getImpact('missing')).rejects.toMatchObject({ code: 'NOT_FOUND' });
    });

    test('impact takes the other policies as they were, for calls with a result and without', async () => {
      const calls = Array.from({ length: 12 }, () => ({ principal: person('person-1'), action: 'list_my_requests' }));
      const cedar = `forbid (principal, action == ${tool('list_my_requests')}, resource);`;
      const { from } = (await logged(client, calls)).range;
      await client.createPolicy({ id: 'late', cedar });
      const { answers } = await logged(client, calls.slice(0, 3));
      await client.createPolicy({ id: 'since', cedar, enforcementMode: 'FULL' });
      const impact = await client.getImpact('late', { from });
      expect(impact).toMatchObject({ wouldRefuse: 15, byPrincipal: [{ wouldRefuse: 15 }], notEvaluated: 0 });
      expect([impact.sample.length, impact.sample[0].decisionId]).toEqual([10, answers[2].decisionId]);
    });

    test('targets are logged and replayed, and a rule on a raw argument is not guessed at', async () => {
      const inputSchema = { type: 'object', properties: { paths: { type: 'array', items: { type: 'string' } } } };
      const targets = [{ kind: 'path', arguments: ['paths'], normalize: 'path', root: '/srv' }];
      await client.putCatalog('files', {
        noPolicy: 'allow',
        tools: [{ name: 'read', group: 'files:read', inputSchema, targets }],
      });
      const read = (...paths) => ({ principal: person('person-1'), action: 'files/read', arguments: { paths } });
      const search = { principal: person('person-1'), action: 'search_users', arguments: { query: 'x' } };
      const { answers, range } = await logged(client, [read('a'), read('a', 'b/../payroll'), search]);
      const entry = await client.getDecision(answers[1].decisionId);
      expect(entry.targets.map(({ value }) => value)).toEqual(['/srv/a', '/srv/payroll']);
      const policies = [
        {
          id: 'path',
          cedar: `forbid (principal, action, resource is Openiam::McpTarget) when { resource.value like "*/payroll" };`,
        },
        {
          id: 'raw',
          cedar: `forbid (principal, action == ${tool('search_users')}, resource) when { context.input has query && context.input.query == "x" };`,
        },
      ];
      expect(await client.replay({ policies, ...range })).toMatchObject({
        total: 3,
        newlyRefused: 1,
        notReplayable: 1,
        sample: [{ action: 'search_users', change: 'notReplayable' }, { decisionId: entry.decisionId }],
      });

      await client.applyPolicies({ policies });
      const again = await logged(client, [
        read('a', 'payroll'),
        { ...read('payroll'), resource: person('person-2') },
        search,
      ]);
      const heldFor = ({ policies: results }) =>
        results.find(({ id, result }) => id === 'path' && result === 'HELD').target;
      const { sample } = await client.getImpact('path', again.range);
      expect(sample.map(heldFor)).toEqual([0, 1]);
      expect(await client.getImpact('raw', again.range)).toMatchObject({ total: 3, wouldRefuse: 1 });
    });

    test('a replay reports progress, and nothing but a decision adds to the log', async () => {
      const [call] = context.traffic.calls(1);
      const { from } = (await logged(client, [call, call])).range;
      const progress = [];
      await client.replay({ policies: [], from }, { onProgress: (line) => progress.push(line) });
      expect([progress[0], progress.at(-1)]).toEqual([
        { done: 0, total: 2 },
        { done: 2, total: 2 },
      ]);
      const plain = await context.service.fetch('POST', 'replays', { policies: [{ id: 'MCP-04' }], from });
      expect([plain.status, (await plain.json()).total]).toEqual([200, 2]);
      await client.getImpact('MCP-04');
      await client.simulate(call);
      await logged(client, [call]);
      expect((await client.getSummary({ from })).total).toBe(3);
    });

    test('a bad draft gets its 422 with or without progress, and an auditor may not replay', async () => {
      for (const accept of ['application/json', 'application/x-ndjson']) {
        const answer = await context.service.fetch(
          'POST',
          'replays',
          { policies: [{ id: 'bad', cedar: 'permit (' }] },
          { accept },
        );
        expect([answer.status, (await answer.json()).code]).toEqual([422, 'INVALID_POLICY']);
      }
      const auditor = await context.service.clientFor({ role: 'auditor' });
      await expect(auditor.replay({ policies: [] })).rejects.toMatchObject({ code: 'ACCESS_DENIED' });
    });

    test('a replay whose client leaves gives up its place', async () => {
      for (let round = 0; round < 6; round++) {
        const leaving = new AbortController();
        const replay = client.replay({ policies: [] }, { signal: leaving.signal, onProgress: () => leaving.abort() });
        await expect(replay).rejects.toMatchObject({ code: 'UNREACHABLE' });
      }
      expect((await client.replay({ policies: [] })).total).toBeGreaterThan(10_000);
    });
  });
}
