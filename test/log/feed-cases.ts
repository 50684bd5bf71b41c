import { v7 } from 'uuid';
import { describe, expect, test } from 'vitest';
import { readFeed } from '#support/feeds';
import { decideAndLog } from '#support/log-traffic';
import { drained } from '#support/metrics';
import { allEntries, eventOf, logged, person } from './helpers.ts';

const HOUR_MS = 3_600_000;
const idsOf = (rows) => rows.map(({ decisionId }) => decisionId).toSorted();

export function feedCases(context) {
  const read = (query, cursor?) =>
    readFeed((page) => context.service.client.readLogFeed({ limit: 1000, ...query, ...page }), cursor);
  const now = async () => (await read({ start: 'now' })).cursor;
  async function report(...events) {
    expect((await context.service.client.sendEvents(events)).rejected).toEqual([]);
    await drained(context.service);
  }

  describe('the feed', () => {
    test('has what the list has, with any filter and any size of page', async () => {
      const { client } = context.service;
      const targets = [{ arguments: ['path'], kind: 'path', normalize: 'path' }];
      await client.putCatalog('fed', { groups: ['fed:all'], tools: [{ name: 'read', group: 'fed:all', targets }] });
      const cedar = 'forbid (principal, action == Openiam::McpTool::Action::"whoami", resource);';
      await client.createPolicy({ id: 'fed', cedar });
      const cursor = await now();
      const own = [['whoami'], ['fed/read', { path: '/srv/a' }], ['fed/read', { path: '/etc/b' }]].map(
        ([action, args]) => ({
          principal: person('fed'),
          action,
          arguments: args,
          gateMode: 'SHADOW',
        }),
      );
      const { range } = await logged(client, [...context.traffic.calls(57), ...own]);
      const filters = [
        {},
        { principal: 'fed' },
        { tool: 'whoami' },
        { policyId: 'fed' },
        { refusedBy: 'fed' },
        { target: '/srv' },
      ];
      for (const [index, filter] of filters.entries()) {
        const listed = (await allEntries(client, { ...range, ...filter })).toReversed();
        expect(listed.length).toBeGreaterThan(0);
        const { items } = await read({ ...filter, limit: [7, 60, 59, 1000, 30, 30][index] }, cursor);
        expect(idsOf(items)).toEqual(idsOf(listed));
        expect((await read({ ...filter, ...range })).items).toEqual(listed);
      }
      await client.deletePolicy('fed');
      await client.deleteCatalog('fed');
    });

    test('delivers a call that comes hours or days late, and a repeated report once', async () => {
      const cursor = await now();
      const late = [5, 50].map((hours) => eventOf({}, Date.now() - hours * HOUR_MS));
      await report(...late);
      const first = await read({}, cursor);
      expect(idsOf(first.items)).toEqual(late.map(({ id }) => id).toSorted());
      await report(...late);
      expect(await read({}, first.cursor)).toEqual({ items: [], cursor: first.cursor });
    });

    test("makes a gate's event a row of its own, under its call's filters, also if it comes first", async () => {
      const cursor = await now();
      const calls = ['ann', 'bob'].map((id) => ({ principal: person(id), action: 'whoami', invokingSystem: id }));
      const [ann, bob] = await decideAndLog(context.service.client, calls);
      const events = [ann, bob, { decisionId: v7() }].map(({ decisionId }, index) =>
        eventOf({ decisionId, principal: person(['ann', 'bob', 'cy'][index]) }),
      );
      await report(...events);
      const rowOf = (toolCall) => ({
        type: 'GATE_EVENT',
        decisionId: toolCall.decisionId,
        timestamp: toolCall.timestamp,
        toolCall,
      });
      const rows = async (filter) => (await read({ ...filter, events: true, limit: 2 }, cursor)).items;

      const all = await rows({});
      expect(all.slice(2)).toEqual(events.map(rowOf));
      expect(all.slice(0, 2).map(({ type, toolCall }) => [type, toolCall])).toEqual(
        calls.map(() => ['PBAC_REQUEST', undefined]),
      );
      expect(await rows({ principal: 'bob' })).toEqual([all[1], all[3]]);
      expect(await rows({ principal: 'cy' })).toEqual([all[4]]);
      expect(await rows({ invokingSystem: 'ann' })).toEqual([all[0], all[2], all[4]]);
      expect((await read({}, cursor)).items.map(({ toolCall }) => toolCall)).toEqual(events.slice(0, 2));
    });

    test('refuses a cursor that is not its own', async () => {
      const parts = JSON.parse(Buffer.from(await now(), 'base64url').toString());
      const edited = (index, value) => Buffer.from(JSON.stringify(parts.with(index, value))).toString('base64url');
      await expect(read({}, edited(0, v7()))).rejects.toThrow('from another store');
      await expect(read({}, edited(1, 2 ** 50))).rejects.toThrow('was restored');
      await expect(read({}, edited(2, v7()))).rejects.toThrow('was restored');
      for (const cursor of ['x', edited(3, -1), edited(3, 2 ** 40), edited(5, 'x')])
        await expect(read({}, cursor)).rejects.toMatchObject({ code: 'MALFORMED_REQUEST' });
    });
  });
}
