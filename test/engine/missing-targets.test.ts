import { describe, expect, test } from 'vitest';
import { listTools, ReplayedCall } from '#engine';
import { NOON, person, snapshotOf } from '#support/snapshot';
import { ask } from './helpers.js';

const TARGET = 'Openiam::McpTarget';
const main = `${TARGET}::"branch:main"`;
const gitWith = (policy, { optional = false, entities = [], others = {} } = {}) =>
  snapshotOf({
    entities,
    policies: { rule: policy, ...others },
    catalogs: {
      git: {
        noPolicy: 'allow',
        tools: [
          {
            name: 'push',
            group: 'git:write',
            inputSchema: { properties: { repo: { type: 'string' }, branch: { type: 'string' } } },
            targets: [
              { kind: 'repo', arguments: ['repo'] },
              { kind: 'branch', arguments: ['branch'], optional },
            ],
          },
        ],
      },
    },
  });
const push = (snapshot, args) => ask(snapshot, { action: 'git/push', arguments: args });
const forbidWhen = (condition) => `forbid (principal, action, resource) when { ${condition} };`;

describe.each([
  forbidWhen(`resource is ${TARGET} && resource.kind == "branch" && resource.value == "main"`),
  forbidWhen(`resource == ${main}`),
  forbidWhen(`${main} == resource`),
  forbidWhen(`!(resource != ${main})`),
  forbidWhen(`[${TARGET}::"repo:secret", ${main}].contains(resource)`),
  forbidWhen(`resource in [${main}]`),
  forbidWhen(`resource is ${TARGET} in ${main}`),
  `forbid (principal, action, resource == ${main});`,
  `forbid (principal, action, resource in ${main});`,
  `forbid (principal, action, resource is ${TARGET} in ${main});`,
  `permit (principal, action, resource) unless { resource == ${main} };`,
])('%s', (policy) => {
  test('refuses the branch, and a call that leaves it to the server', () => {
    const snapshot = gitWith(policy);
    expect(push(snapshot, { repo: 'app', branch: 'dev' }).allowed).toBe(true);
    for (const args of [{ repo: 'app', branch: 'main' }, { repo: 'app' }, { repo: 'app', branch: [] }, {}]) {
      expect(push(snapshot, args).allowed, JSON.stringify(args)).toBe(false);
    }
  });

  test('gives a replay the same verdicts, and keeps the tool listed', () => {
    const snapshot = gitWith(policy);
    for (const args of [{ repo: 'app', branch: 'dev' }, { repo: 'app', branch: 'main' }, { repo: 'app' }, {}]) {
      const { call, allowed, reason, policyIds } = push(snapshot, args);
      const replayed = new ReplayedCall(snapshot, { ...call, hadEntities: false, hadContext: false }, NOON);
      const verdict = replayed.certainVerdict(replayed.possibleResults(snapshot.policies));
      expect(verdict, JSON.stringify(args)).toMatchObject({ allowed, reason, policyIds });
    }
    expect(listTools(snapshot, { principal: person('sam'), catalog: 'git' }, NOON)).toEqual(['git/push']);
  });

  test('lets an optional branch be left out', () => {
    const snapshot = gitWith(policy, { optional: true });
    expect(push(snapshot, { repo: 'app' })).toMatchObject({ allowed: true, call: { targets: [{ kind: 'repo' }] } });
    expect(push(snapshot, { repo: 'app', branch: 'main' }).allowed).toBe(false);
  });
});

test.each([
  forbidWhen(`resource is ${TARGET} && resource.kind == "repo" && resource.value == "secret"`),
  forbidWhen(`resource == ${TARGET}::"repo:secret"`),
  `forbid (principal, action, resource == ${TARGET}::"repo:secret");`,
  'forbid (principal, action, resource in Openiam::Organization::"hr");',
  forbidWhen('resource in Openiam::Organization::"hr" || resource == principal || resource has department'),
  forbidWhen('resource.hasTag("secret")'),
  `forbid (principal, action, resource == ${main}) when { principal == Openiam::User::Human::"other" };`,
])('a missing branch is nothing to %s', (policy) => {
  expect(push(gitWith(policy), { repo: 'app' }).allowed).toBe(true);
});

test('a missing target could be a stored one with a tag', () => {
  const entities = [{ uid: { type: TARGET, id: 'branch:main' }, tags: { protected: 'yes' } }];
  const snapshot = gitWith(forbidWhen('resource.hasTag("protected")'), { entities });
  expect(push(snapshot, { repo: 'app', branch: 'dev' }).allowed).toBe(true);
  expect(push(snapshot, { repo: 'app', branch: 'main' }).reason).toBe('FORBIDDEN');
  expect(push(snapshot, { repo: 'app' }).reason).toBe('POLICY_ERROR');
});

test('a tool whose targets are all optional is its own resource without one, and stays listed', () => {
  const targets = [{ kind: 'path', arguments: ['path'], optional: true }];
  const snapshot = snapshotOf({
    catalogs: { files: { tools: [{ name: 'list', group: 'files:read', targets }] } },
    policies: { own: 'permit (principal, action, resource is Openiam::McpTool);' },
  });
  expect(ask(snapshot, { action: 'files/list' }).allowed).toBe(true);
  expect(ask(snapshot, { action: 'files/list', arguments: { path: 'a' } }).allowed).toBe(false);
  expect(listTools(snapshot, { principal: person('sam'), catalog: 'files' }, NOON)).toEqual(['files/list']);
});

test('a mask on one target is not escaped by leaving the target to the server', () => {
  const snapshot = gitWith(
    `@obligation1("MASK") @obligation1_params("fields=author") permit (principal, action, resource == ${main});`,
    { others: { all: 'permit (principal, action, resource);' } },
  );
  expect(push(snapshot, { repo: 'app', branch: 'main' }).obligations).toMatchObject([{ type: 'MASK' }]);
  expect(push(snapshot, { repo: 'app' }).reason).toBe('POLICY_ERROR');
  expect(push(snapshot, { branch: 'dev' }).allowed).toBe(true);
});
