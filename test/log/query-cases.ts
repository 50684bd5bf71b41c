import fc from 'fast-check';
import { v7 } from 'uuid';
import { beforeAll, describe, expect, test } from 'vitest';
import { PRIVATE_VALUE, decideAndLog } from '#support/log-traffic';
import { eventually } from '#support/processes';
import { agent, allEntries, eventOf, logged, person } from './helpers.ts';

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

const MATCHES = {
  invokingSystem: (entry, value) => entry.invokingSystem === value,
  agent: (entry, value) => entry.agentId === value,
  tool: (entry, value) => entry.action === value,
  gateMode: (entry, value) => entry.gateMode === value,
  decision: (entry, value) => entry.decision === value,
  reason: (entry, value) => entry.reason === value,
  principal: (entry, value) => entry.principal.id === value,
  policyId: (entry, value) => entry.policyIds.includes(value) || entry.shadow?.policyIds.includes(value),
};

export function queryCases(context) {
  describe('queries', () => {
    let calls, answers, range, entries, client;

    beforeAll(async () => {
      ({ client } = context.service);
      // The first calls end up further back than a page looks before it turns to the outcomes' index.
      calls = context.traffic
        .calls(4500)
        .map((call, n) => (n < 30 ? { ...call, gateMode: 'SHADOW', invokingSystem: 'job' } : call));
      ({ answers, range } = await logged(client, calls));
      entries = await allEntries(client, range);
    });

    test('each decision is logged once, newest first, as it was asked and answered', () => {
      expect(entries).toHaveLength(calls.length);
      for (const [n, entry] of entries.toReversed().entries()) {
        const { principal, action, arguments: args, mcp = {}, gateMode = 'ENFORCE', invokingSystem = 'mcp' } = calls[n];
        expect(entry).toMatchObject({
          ...answers[n],
          type: 'PBAC_REQUEST',
          principal,
          action,
          mcp,
          gateMode,
          invokingSystem,
        });
        expect([entry.mcpSent, entry.mcp.argKeys.toSorted()]).toEqual([Object.keys(mcp), Object.keys(args).toSorted()]);
        expect(entry.attributes).toEqual(entry.decision.startsWith('NO_POLICY') ? { PBAC_NO_POLICY: true } : {});
      }
    });

    test('an entry has the context and policy results that a simulation of the call traces', async () => {
      for (const [n, entry] of entries.toReversed().slice(0, 40).entries()) {
        const { trace } = await client.simulate({ ...calls[n], at: entry.timestamp });
        const results = (policies) =>
          policies.map(({ id, version, governs, result }) => [id, version, governs, result]);
        expect(entry.resource).toEqual(trace.resource);
        expect(entry.mcp).toEqual(trace.context.mcp);
        expect(results(entry.policies)).toEqual(results(trace.policies));
      }
    });

    test('any combination of filters pages through, and counts, exactly the calls that match', async () => {
      const filters = fc.record(
        {
          invokingSystem: fc.constantFrom('mcp', 'job'),
          agent: fc.constantFrom('agent-3', 'agent-7'),
          tool: fc.constantFrom('get_user', 'search_audit_events'),
          gateMode: fc.constantFrom('ENFORCE', 'SHADOW'),
          decision: fc.constantFrom('DENY', 'NO_POLICY_ALLOW', 'NO_POLICY_DENY'),
          reason: fc.constantFrom('AGENT_REFUSED', 'NO_POLICY', 'FORBIDDEN'),
          principal: fc.constantFrom('agent-3', 'person-4', 'nobody'),
          policyId: fc.constantFrom('MCP-04', 'MCP-06'),
        },
        { noNullPrototype: true },
      );
      const some = fc.subarray(Object.keys(MATCHES), { minLength: 1, maxLength: 2 });
      await fc.assert(
        fc.asyncProperty(filters, some, async (values, names) => {
          const filter = Object.fromEntries(names.map((name) => [name, values[name]]));
          const wanted = entries.filter((entry) => names.every((name) => MATCHES[name](entry, filter[name])));
          const found = await allEntries(
            client,
            { ...filter, ...range },
            Math.min(1000, Math.max(5, wanted.length >> 1)),
          );
          expect(found.map((entry) => entry.decisionId)).toEqual(wanted.map((entry) => entry.decisionId));
          expect((await client.getSummary({ ...filter, ...range })).total).toBe(wanted.length);
        }),
        { seed: 3, numRuns: 40, endOnFailure: true },
      );
    });

    test('from is included and to is excluded', async () => {
      const { timestamp } = entries[2000];
      const [before, after] = await Promise.all(
        [
          { ...range, to: timestamp },
          { ...range, from: timestamp },
        ].map((part) => client.getSummary(part)),
      );
      expect(before.total).toBe(entries.filter((entry) => entry.timestamp < timestamp).length);
      expect(after.total).toBe(entries.length - before.total);
    });

    test('the summary and the ranking agree with the entries', async () => {
      const summary = await client.getSummary(range);
      for (const [decision, count] of Object.entries(summary.byDecision)) {
        expect(count).toBe(entries.filter((entry) => entry.decision === decision).length);
      }
      for (const { start, byDecision } of summary.series) {
        const inside = ({ timestamp }) =>
          Math.floor((Date.parse(timestamp) - Date.parse(start)) / 1000 / summary.bucketSeconds) === 0;
        expect(sum(Object.values(byDecision))).toBe(entries.filter(inside).length);
      }
      const ever = await client.getSummary({ from: '1970-01-01T00:00:00Z', to: '9999-01-01T00:00:00Z' });
      expect(ever.series.length).toBeLessThanOrEqual(51);
      expect(sum(ever.series.flatMap(({ byDecision }) => Object.values(byDecision)))).toBe(ever.total);

      const ranking = await client.getRanking({ ...range, limit: 100 });
      for (const [ranked, filter, size] of [
        [ranking.agents, 'agent', 12],
        [ranking.tools, 'tool', 17],
      ]) {
        expect(ranked).toHaveLength(size);
        expect(ranked).toEqual(ranked.toSorted((a, b) => b.refused - a.refused));
        for (const { id, ...counts } of ranked) {
          const own = entries.filter((entry) => MATCHES[filter](entry, id));
          const denied = own.filter((entry) => !entry.allowed);
          const refused = denied.filter(
            (entry) => entry.gateMode === 'ENFORCE' || /_REFUSED/.test(entry.reason),
          ).length;
          const wouldRefuse = own.filter((entry) => entry.allowed && entry.shadow?.decision.endsWith('DENY')).length;
          expect(counts).toEqual({ total: own.length, refused, ranInShadow: denied.length - refused, wouldRefuse });
        }
      }
    });

    test("an argument's value is in no entry or metric, unless it is a target", async () => {
      expect(JSON.stringify(calls)).toContain(PRIVATE_VALUE);
      expect(JSON.stringify(entries)).not.toContain(PRIVATE_VALUE);
      expect(await (await context.service.fetch('GET', '/metrics')).text()).not.toContain(PRIVATE_VALUE);
      const n = calls.findIndex(({ action }) => action === 'get_user');
      expect((await client.getDecision(answers[n].decisionId)).resource).toEqual(person(calls[n].arguments.userId));
    });

    test("the object guard's decisions are found under their agent too", async () => {
      const guard = {
        principal: agent('agent-1'),
        actionType: 'USER_MANAGEMENT',
        action: 'VIEW_USER',
        resource: person('person-2'),
      };
      const { range: during } = await logged(client, [guard]);
      expect(await allEntries(client, { agent: 'agent-1', ...during })).toMatchObject([
        { ...guard, agentId: 'agent-1', invokingSystem: 'api', mcp: { agentNhiId: '' } },
      ]);
    });

    test('awkward text comes back as it was sent, and can be filtered on', async () => {
      const texts = [
        'nul\0',
        'lone\ud800',
        'tab\tline\n\x1e',
        'DOMAIN\\user "x"',
        "'); --",
        '名前😀',
        'é'.repeat(1024),
      ];
      const awkward = texts.map((text) => ({
        principal: person(text),
        action: text,
        resource: person(text),
        invokingSystem: text,
        arguments: { [text.slice(0, 60)]: 1 },
        mcp: { clientId: text, agentNhiId: text, providerId: text, sponsorRoleIds: [text], argumentDigest: text },
      }));
      for (const [n, { decisionId }] of (await decideAndLog(client, awkward)).entries()) {
        const { arguments: args, ...sent } = awkward[n];
        expect(await client.getDecision(decisionId)).toMatchObject({
          ...sent,
          mcp: { ...sent.mcp, argKeys: Object.keys(args) },
        });
        for (const name of n < 2 ? [] : ['principal', 'agent', 'tool', 'invokingSystem']) {
          expect((await client.listDecisions({ [name]: texts[n] })).items).toMatchObject([{ decisionId }]);
        }
      }
    });

    test('a bad cursor, filter or id gets a 400 or 404', async () => {
      const status = async (path) => (await context.service.fetch('GET', path)).status;
      const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
      const junk = fc.oneof(
        fc.base64String({ minLength: 4 }),
        fc.jsonValue().map(encoded),
        fc.tuple(fc.string()).map(encoded),
      );
      await fc.assert(
        fc.asyncProperty(junk, fc.uuid(), async (cursor, id) => {
          expect(await status(`decisions?cursor=${encodeURIComponent(cursor)}`)).toBe(400);
          expect([200, 400]).toContain(await status(`decisions?limit=1&cursor=${encoded([id])}`));
          expect(await status(`decisions/${id}`)).toBe(404);
        }),
        { seed: 4, numRuns: 50 },
      );
      const reversed = 'from=2030-01-01T00:00:00Z&to=2020-01-01T00:00:00Z';
      for (const query of [
        'decision=MAYBE',
        'from=yesterday',
        'limit=1001',
        'colour=red',
        'tool=a&tool=b',
        'agent=%00',
        reversed,
      ]) {
        expect(await status(`decisions?${query}`), query).toBe(400);
      }
      expect(await status('decisions/not-an-id')).toBe(404);
    });
  });

  describe('events', () => {
    test('an event appears on its decision, and a repeat adds nothing', async () => {
      const { client } = context.service;
      const { answers, range } = await logged(client, [{ principal: person('person-1'), action: 'whoami' }]);
      const { decisionId } = answers[0];
      const event = eventOf({ decisionId });
      expect(await client.sendEvents([event, event])).toEqual({ accepted: 2, rejected: [] });
      await client.sendEvents([event]);
      await eventually(async () => (await client.getDecision(decisionId)).toolCall);
      expect(await allEntries(client, { from: range.from })).toMatchObject([{ decisionId, toolCall: event }]);
    });

    test('a call without a decision is one row of its own, on the day that it happened', async () => {
      const { client } = context.service;
      const caller = { principal: agent('late\0'), agentId: 'late', clientId: 'c' };
      const attributes = (MCP_POLICY_MODE, MCP_POLICY_DECISION) => ({
        ...eventOf().attributes,
        MCP_POLICY_MODE,
        MCP_POLICY_DECISION,
      });
      const refused = {
        ran: false,
        outcome: 'REFUSED',
        refusal: 'AGENT_REFUSED',
        attributes: attributes('ENFORCE', 'DENY'),
      };
      const events = [
        eventOf(caller),
        eventOf({ ...caller, attributes: attributes('SHADOW', 'UNAVAILABLE') }, Date.now() - 86_400_000),
        eventOf({ ...caller, ...refused }, Date.now() - 5 * 86_400_000),
      ];
      await client.sendEvents([...events, ...events]);
      await client.sendEvents(events);
      await decideAndLog(client, [{ principal: person('person-1'), action: 'whoami' }]);
      const shared = {
        type: 'MCP_TOOL_CALL',
        principal: caller.principal,
        action: 'whoami',
        mcp: { agentNhiId: 'late' },
      };
      expect(await allEntries(client, { agent: 'late' }, 2)).toMatchObject([
        { ...shared, decision: 'NONE', gateMode: 'OFF', allowed: true, toolCall: events[0] },
        { ...shared, decision: 'UNAVAILABLE', gateMode: 'SHADOW', allowed: true, timestamp: events[1].timestamp },
        { ...shared, decision: 'DENY', reason: 'AGENT_REFUSED', allowed: false },
      ]);
      expect(await client.getSummary({ agent: 'late' })).toMatchObject({
        total: 3,
        byDecision: { NONE: 1, UNAVAILABLE: 1, DENY: 1 },
      });
      expect((await client.getImpact('MCP-01', { to: events[0].timestamp, from: events[2].timestamp })).total).toBe(
        (await client.getSummary({ to: events[0].timestamp, from: events[2].timestamp })).total - 2,
      );
    });

    test('a malformed event is named, and holds up no other', async () => {
      const { client } = context.service;
      const good = eventOf();
      const answer = await client.sendEvents([
        null,
        eventOf({ arguments: {} }),
        eventOf({ id: 'one' }),
        eventOf({ decisionId: v7({ msecs: 2 ** 48 - 1 }) }),
        good,
      ]);
      const messages = ['must be object', 'event.arguments', 'event.id', 'event.decisionId'];
      expect(answer).toEqual({
        accepted: 1,
        rejected: messages.map((text, index) => ({ index, message: expect.stringContaining(text) })),
      });
      await eventually(() => client.getDecision(good.id));
      await expect(client.sendEvents(Array(1001).fill(good))).rejects.toMatchObject({ code: 'TOO_LARGE' });
    });

    test("only a call that ran resets its agent's lastUsedDaysAgo", async () => {
      const { client } = context.service;
      const daysAgo = async (id) => (await client.getEntity(agent(id))).attrs.lastUsedDaysAgo;
      await client.sendEvents([
        eventOf({ agentId: 'agent-1', ran: false, outcome: 'REFUSED' }),
        eventOf({ agentId: 'agent-2' }),
      ]);
      await eventually(async () => (await daysAgo('agent-2')) === 0);
      expect(await daysAgo('agent-1')).toBe(3);
    });
  });
}
