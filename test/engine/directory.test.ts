import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Directory, parseEntity } from '#engine';
import { agent, NOON, person, policyOf, role, snapshotOf } from '#support/snapshot';
import { activeAgent, ask, refusalOf, TOOL } from './helpers.js';

const DAY = 86_400_000;
const { vocabulary } = snapshotOf({});
const parse = (json) => parseEntity(json, vocabulary);

test('an entity gets its defaults, and reads back as it was stored', () => {
  const entity = parse({
    uid: { __entity: agent('bot') },
    attrs: { relatedHumanUserId: 'sam' },
    parents: [role('9'), { __entity: role('9') }],
    tags: { team: 'a' },
  });
  const attrs = {
    status: 'P',
    healthScore: 0,
    lastUsedDaysAgo: -1,
    riskClassification: 'HIGH',
    declaredToolIds: [],
    relatedHumanUserId: 'sam',
  };
  expect(entity).toEqual({ uid: agent('bot'), attrs, parents: [role('9')], tags: { team: 'a' } });
  expect(parse(entity)).toEqual(entity);
  const { directory } = snapshotOf({ entities: [entity] });
  expect(directory.get(agent('bot'), NOON)).toEqual(entity);
  expect([directory.size, directory.has(role('9')), [...directory.ids('Openiam::Role')]]).toEqual([1, false, []]);
});

test.each([
  [{ uid: 'sam' }, 'uid'],
  [{ uid: { type: 'Person', id: 'sam' } }, 'uid'],
  [{ uid: person('a\0') }, 'uid'],
  [{ uid: person('é'.repeat(1025)) }, 'uid'],
  [{ uid: person('sam'), attributes: {} }, 'attributes'],
  [{ uid: person('sam'), attrs: { disabled: 'true' } }, 'disabled'],
  [{ uid: person('sam'), attrs: { managerIds: ['a', 1] } }, 'managerIds[1]'],
  [{ uid: person('sam'), attrs: { email: null } }, 'email'],
  [{ uid: person('sam'), attrs: JSON.parse('{"__proto__":{"disabled":false}}') }, '__proto__'],
  [{ uid: person('sam'), parents: [person('ada')] }, 'parents'],
  [{ uid: role('a'), parents: [role('a')] }, 'parents'],
  [{ uid: person('sam'), tags: { level: 1 } }, 'tags.level'],
  [{ uid: agent('bot') }, 'relatedHumanUserId'],
  [activeAgent('bot', { status: 'suspended' }), 'status'],
  [activeAgent('bot', { healthScore: 2 ** 53 }), 'healthScore'],
  [activeAgent('bot', { lastUsedDaysAgo: -2 }), 'lastUsedDaysAgo'],
])('%j is refused for %s', (json, attribute) => {
  expect(refusalOf(() => parse(json))).toMatchObject({ code: 'INVALID_ENTITY', errors: [{ attribute }] });
});

test.each([
  [5, DAY - 1, 5],
  [5, DAY, 6],
  [5, -1, 5],
  [5, -2 * DAY, 3],
  [5, -9 * DAY, 0],
  [-1, 400 * DAY, -1],
])('lastUsedDaysAgo %i, %i ms later, is %i', (lastUsedDaysAgo, elapsed, aged) => {
  const { directory } = snapshotOf({ entities: [activeAgent('bot', { lastUsedDaysAgo })] });
  expect(directory.get(agent('bot'), NOON + elapsed).attrs.lastUsedDaysAgo).toBe(aged);
});

test('a client is bound to one agent, and can move or be swapped in one write', () => {
  const bound = (id, clientId) => parse(activeAgent(id, { clientId }));
  const { directory } = snapshotOf({ entities: [bound('a', 'one'), bound('b', 'two')] });
  expect(refusalOf(() => directory.check([bound('a', 'one'), bound('c', 'two')])).errors).toMatchObject([
    { index: 1, attribute: 'clientId' },
  ]);
  expect(refusalOf(() => directory.check([bound('c', 'new'), bound('d', 'new')])).errors).toMatchObject([{ index: 1 }]);
  const swapped = [bound('a', 'two'), bound('b', 'one')];
  directory.check(swapped);
  for (const entity of swapped) directory.put(entity, NOON);
  directory.delete(agent('b'));
  expect(['one', 'two'].map((clientId) => directory.agentFor(clientId))).toEqual([undefined, 'a']);
});

test('a cycle is refused, also through stored entities, unless the same write breaks it', () => {
  const link = (id, ...parents) => parse({ uid: role(id), parents: parents.map(role) });
  const { directory } = snapshotOf({ entities: [link('a', 'b'), link('b', 'c')] });
  expect(refusalOf(() => directory.check([link('x'), link('c', 'a')])).errors).toMatchObject([
    { index: 1, message: expect.stringContaining('cycle') },
  ]);
  expect(refusalOf(() => directory.check([link('c', 'a'), link('b')]))).toBeUndefined();
});

test('after any changes, the index finds exactly the policies whose scope matches', () => {
  // A role and a group share each id, since the index goes by ids alone.
  const holders = ['0', '1', '2', '3'].flatMap((id) => [role(id), { type: 'Openiam::Group', id }]);
  const uids = [person('sam'), ...holders];
  const name = ({ type, id }) => `${type}::"${id}"`;
  const scope = fc.option(fc.tuple(fc.constantFrom('==', 'in'), fc.constantFrom(...uids)), { freq: 3 });
  const actions = {
    [`== ${TOOL}::"get_user"`]: true,
    [`== ${TOOL}::"whoami"`]: false,
    [`in [${TOOL}::"get_user", ${TOOL}::"openiam:mcp"]`]: true,
    'in []': false,
    '': true,
  };
  const change = fc.oneof(
    fc.record({ entity: fc.nat(uids.length - 1), parents: fc.option(fc.subarray(holders)) }),
    fc.record({
      id: fc.nat(24),
      head: fc.option(fc.tuple(scope, fc.constantFrom(...Object.keys(actions)), scope)),
      priority: fc.nat(2),
    }),
  );
  const property = fc.property(fc.array(change, { maxLength: 60, size: 'max' }), (changes) => {
    const snapshot = { ...empty, directory: new Directory(), policies: empty.policies.fork() };
    const [parentsOf, policies] = [new Map(), new Map()];
    const isIn = (uid, other) =>
      name(uid) === name(other) || (parentsOf.get(name(uid)) ?? []).some((parent) => isIn(parent, other));
    const admits = (constraint) =>
      !constraint || (constraint[0] === 'in' ? isIn(uids[0], constraint[1]) : constraint[1] === uids[0]);
    const print = (constraint) => (constraint ? `${constraint[0]} ${name(constraint[1])}` : '');
    for (const { entity, parents, id, head, priority } of changes) {
      if (entity !== undefined) {
        const later = parents?.filter((parent) => uids.indexOf(parent) > entity);
        parentsOf.set(name(uids[entity]), later);
        if (later) snapshot.directory.put(parse({ uid: uids[entity], parents: later }), NOON);
        else snapshot.directory.delete(uids[entity]);
      } else if (head) {
        policies.set(`p${id}`, { head, priority });
        snapshot.policies.put(
          policyOf(`p${id}`, `permit (principal ${print(head[0])}, action ${head[1]}, resource ${print(head[2])});`, {
            priority,
          }),
        );
      } else {
        policies.delete(`p${id}`);
        snapshot.policies.delete(`p${id}`);
      }
      const matching = [...policies].filter(([, { head }]) => admits(head[0]) && actions[head[1]] && admits(head[2]));
      const expected = matching
        .map(([key, policy]) => `${policy.priority}${key}`)
        .sort()
        .map((key) => key.slice(1));
      expect(ask(snapshot, { action: 'get_user' }).policyIds).toEqual(expected);
    }
  });
  const empty = snapshotOf({});
  fc.assert(property, { seed: 2, numRuns: 60 });
  expect(empty.policies.size).toBe(0);
});
