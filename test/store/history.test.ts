import { expect, it } from 'vitest';
import { TYPES, formatRef } from '#client';
import { all } from '#support/contents';
import { readFeed } from '#support/feeds';
import { activeAgent, agent, forbid, person, role, useService } from './fixtures.js';

const pdp = useService();
const changes = (filter) => all((page) => pdp.client.listChanges({ ...page, ...filter }));
const latest = async (subject) => (await changes({ subject })).find(({ action }) => action !== 'imported');

it('has the values of a new agent, of an import, and of what the kill switch kept', async () => {
  await pdp.client.putEntities([activeAgent('report-bot')]);
  expect(await latest('report-bot')).toMatchObject({
    action: 'created',
    subject: formatRef(agent('report-bot')),
    detail: { status: { from: null, to: 'A' }, healthScore: { from: null, to: 80 } },
  });
  await pdp.client.patchEntity(agent('report-bot'), { attrs: { status: 'S' } });
  await pdp.client.putEntities([{ ...activeAgent('report-bot', { healthScore: 10 }), parents: [role('ops')] }]);
  expect((await latest('report-bot')).detail).toEqual({
    healthScore: { from: 80, to: 10 },
    '(parents)': { from: [], to: [role('ops')] },
  });
  await pdp.client.deleteEntity(role('ops'));
  expect((await latest('report-bot')).detail).toEqual({ '(parents)': { from: [role('ops')], to: [] } });
  expect((await latest('ops')).action).toBe('deleted');
});

it('records no change to an entity that is written again as it is', async () => {
  await pdp.client.putSchema(`entity Shelf; entity Doc in [Shelf] {
    ip: ipaddr, price: decimal, at: datetime, age: duration, owner: Shelf, names: Set<String>, more: { n: Set<Long> }
  } tags String;`);
  const shelves = ['b', 'a'].map((id) => ({ type: 'Shelf', id }));
  const values = { ip: '10.0.0.0/8', price: '1.50', at: '2027-01-02', age: '90m', owner: shelves[0] };
  const attrs = { ...values, names: ['z', 'a', 'z'], more: { n: [2, 1] } };
  const entities = [
    { uid: { type: 'Doc', id: 'a "doc"' }, attrs, parents: shelves, tags: { a: 'b' } },
    activeAgent('same', { lastUsedDaysAgo: 3, declaredToolIds: ['whoami', 'get_user'] }),
  ];
  await pdp.client.putEntities(entities);
  const { revision } = await pdp.client.putEntities(entities);
  expect(await changes({ revision })).toMatchObject([{ action: 'imported', detail: { created: 0, updated: 0 } }]);
  expect((await latest('a "doc"')).action).toBe('created');
});

it('folds a large write, whose changes a subject, the revision and the feed still find', async () => {
  const people = (title) => Array.from({ length: 1500 }, (_, n) => ({ uid: person(`p${n}`), attrs: { title } }));
  await pdp.client.putEntities(people('clerk'));
  const { nextCursor } = await pdp.client.readChangeFeed({ start: 'now' });
  // One of these lands while the other is being prepared.
  const [{ revision }] = await Promise.all([
    pdp.client.putEntities(people('chief')),
    pdp.client.patchEntity(person('p0'), { attrs: { title: 'aide' } }),
  ]);
  expect((await pdp.client.listChanges()).items.filter((change) => change.revision === revision)).toMatchObject([
    { subject: '1500 entities', detail: { count: 1500, created: 0, updated: 1500 } },
  ]);
  expect((await latest('p1499')).detail).toEqual({ title: { from: 'clerk', to: 'chief' } });
  const titles = (await changes({ subject: 'p0' })).map(({ detail }) => detail.title).toReversed();
  expect(titles.map(({ from }) => from)).toEqual([null, titles[0].to, titles[1].to]);

  const ofWrite = await changes({ revision });
  expect(ofWrite).toHaveLength(1501);
  const { items } = await readFeed((page) => pdp.client.readChangeFeed({ ...page, limit: 700 }), nextCursor);
  expect(items.filter((change) => change.revision === revision)).toEqual(ofWrite.toReversed());
});

it("has a catalog's changes tool by tool, and keeps a page small", async () => {
  const tool = (name, fields = {}) => ({ name, group: 'shop:all', ...fields });
  const put = (tools, more = {}) =>
    pdp.client.putCatalog('shop', { umbrella: 'shop', groups: ['shop:all'], tools, ...more });
  await put([tool('buy'), tool('sell', { description: 'Sells' }), tool('look')]);
  await put([tool('buy'), tool('sell', { description: 'Gives' }), tool('rent')], { noPolicy: 'allow' });
  expect((await latest('shop')).detail).toEqual({
    added: ['rent'],
    removed: ['look'],
    flagged: [],
    noPolicy: { from: null, to: 'allow' },
    'tools/sell': { from: { description: 'Sells' }, to: { description: 'Gives' } },
    'tools/look': { from: expect.objectContaining(tool('look')), to: null },
    'tools/rent': { from: null, to: expect.objectContaining(tool('rent')) },
  });

  await put(Array.from({ length: 300 }, (_, n) => tool(`t${n}`, { description: 'x'.repeat(4000) })));
  await pdp.client.deleteCatalog('shop');
  const page = await pdp.client.listChanges({ subject: 'shop' });
  expect(page.items).toMatchObject([{ action: 'deleted', detail: { 'tools/t7': { from: tool('t7'), to: null } } }]);
  expect(await changes({ subject: 'shop' })).toHaveLength(4);
});

it("has a policy's text and a key's fields, and filters by author and time", async () => {
  const { id, key } = await pdp.client.createKey({ name: 'ann', role: 'caller', principal: person('p1') });
  await pdp.client.revokeKey(id);
  expect((await latest(id)).detail).toMatchObject({ name: 'ann', role: 'caller', principal: { type: TYPES.human } });
  expect(JSON.stringify(await changes({ subject: id }))).not.toMatch(new RegExp(`${key}|hash`));

  const author = await pdp.service.clientFor({ role: 'author' });
  const [first, second] = [forbid('whoami'), forbid('get_user')];
  await author.createPolicy({ id: 'mine', cedar: first });
  await author.updatePolicy('mine', { cedar: second });
  await author.deletePolicy('mine');
  const made = await changes({ actor: 'author' });
  expect(made.map(({ detail }) => detail.cedar)).toEqual([second, { from: first, to: second }, first]);
  expect(await changes({ actor: made[0].actorKeyId })).toEqual(made);
  expect(await changes({ actor: 'author', from: made[1].at, to: made[0].at })).toEqual([made[1]]);
});
