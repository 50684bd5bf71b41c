import {
  preparsePolicySet,
  statefulIsAuthorized,
  type StatefulAuthorizationCall,
} from '@cedar-policy/cedar-wasm/nodejs';
import { TYPES, type DecisionRequest, type Entity } from '#contracts';
import { decide, explain, listTools, ReplayedCall, type Snapshot } from '#engine';
import { agent, NOON, person, policyOf, role, snapshotOf, starterPack } from '#support/snapshot';
import { deciding, microseconds, passOver, times, type Pass } from '../passes.js';
import type { Measurement, Suite } from '../report.js';
import { Workload } from '../workload.js';

const TOOL = TYPES.toolAction;

/** Cedar gets each call ready made, with only the entities that it reads. Its answers must be the engine's. */
function cedarPass(snapshot: Snapshot, requests: DecisionRequest[]): Pass {
  preparsePolicySet('starter', { staticPolicies: starterPack() });
  const calls = requests.map((request) => {
    const { outcome, evaluations } = explain(snapshot, request, NOON, [], (name) => name);
    const call = { ...evaluations[0]!.request, preparsedPolicySetId: 'starter' } as StatefulAuthorizationCall;
    const answer = statefulIsAuthorized(call);
    const allows = answer.type === 'success' ? answer.response.decision === 'allow' : undefined;
    if (!outcome.call.refusal && allows !== (outcome.decision === 'ALLOW')) {
      throw new Error(`the engine and cedar-wasm differ on ${JSON.stringify(request)}`);
    }
    return call;
  });
  return passOver(calls, statefulIsAuthorized);
}

function* starterRows(quick: boolean): Iterable<Measurement> {
  const workload = new Workload();
  const requests = workload.requests(quick ? 2000 : 20_000);
  const starter = snapshotOf({ policies: starterPack(), entities: workload.entities() });
  const large = { ...starter, policies: starter.policies.fork() };
  for (const { id, cedar } of workload.extraPolicies(quick ? 500 : 10_000)) large.policies.put(policyOf(id, cedar));
  const logged = requests.map((request) => {
    const { principal, actionType, action, resource, mcp } = decide(starter, request, NOON).call;
    const { clientId, argKeys, argumentDigest, targetKind } = mcp;
    const kept = { clientId, argKeys, argumentDigest, targetKind };
    return { principal, actionType, action, resource, mcp: kept, hadEntities: false, hadContext: false };
  });

  const [engine, withMore, cedar, replay] = microseconds(
    quick ? 1 : 21,
    deciding(starter, requests),
    deciding(large, requests),
    cedarPass(starter, requests.slice(0, quick ? 100 : 500)),
    passOver(logged, (call) => {
      const replayed = new ReplayedCall(starter, call, NOON);
      return replayed.certainVerdict(replayed.possibleResults(starter.policies, undefined));
    }),
  ) as [number, number, number, number];
  yield { name: 'one decision, starter pack', value: engine, unit: 'µs' };
  yield { name: 'the same by pre-parsed cedar-wasm', value: cedar, unit: 'µs' };
  yield { name: 'engine against pre-parsed cedar-wasm', value: cedar / engine, unit: 'x', atLeast: 50 };
  yield { name: 'rate with 10,000 more policies', value: (100 * engine) / withMore, unit: '%', atLeast: 80 };
  yield { name: 'one logged call decided again', value: replay, unit: 'µs' };
}

function numbered(count: number, cedar: (n: number) => string): Record<string, string> {
  return Object.fromEntries(times(count, (n) => [`policy-${n}`, cedar(n)]));
}

function openScopes(): Pass {
  const policies = numbered(
    1000,
    (n) => `forbid (principal, action, resource) when { context.mcp.clientId == "c${n}" };`,
  );
  return deciding(
    snapshotOf({ policies }),
    times(100, (n) => ({ principal: person(`user-${n}`), action: 'whoami', mcp: { clientId: `c${n * 20}` } })),
  );
}

const text = { type: 'string' };
const properties = {
  amount: { type: 'number' },
  address: text,
  due: text,
  memo: text,
  tags: { items: text },
  path: text,
};
const targets = [{ kind: 'path', arguments: ['path', 'paths'], normalize: 'path', root: '/srv' }];
const bank = {
  tools: [
    { name: 'pay', group: 'bank:write', inputSchema: { properties } },
    { name: 'read', group: 'bank:read', inputSchema: { properties }, targets },
  ],
};

function onBank(tool: string, condition: string, calls: DecisionRequest['arguments'][]): Pass {
  const policies = { rule: `permit (principal, action in ${TOOL}::"bank", resource) when { ${condition} };` };
  const requests = calls.map((args) => ({ principal: person('sam'), action: `bank/${tool}`, arguments: args }));
  return deciding(snapshotOf({ policies, catalogs: { bank } }), requests);
}

function extensionTypes(): Pass {
  return onBank(
    'pay',
    `context.input.amount.lessThan(decimal("5000.0")) && ip(context.input.address).isInRange(ip("10.0.0.0/8")) &&
     datetime(context.input.due).offset(duration("30d")) > datetime("2027-01-01") && context.input.memo like "*inv*"`,
    times(2000, (n) => ({
      amount: n + 0.25,
      address: `10.1.${n % 256}.7`,
      due: '2027-02-01T10:00:00Z',
      memo: `inv ${n}`,
    })),
  );
}

function pathTargets(): Pass {
  const calls = times(2000, (n) => ({ paths: times(3, (file) => `public/${n}/../report-${file}.txt`) }));
  return onBank('read', 'resource.value like "/srv/public/*"', calls);
}

function largeArguments(): Pass {
  const args = { tags: times(10_000, (n) => `tag-${n}`), memo: 'a'.repeat(2 ** 20) };
  return onBank(
    'pay',
    'context.input.memo like "*a*a*a*b*" || context.input.tags.contains("tag-9999")',
    times(3, () => args),
  );
}

function deepRoles(): Pass {
  const entities: Entity[] = [
    ...times(10_000, (n) => ({ uid: role(`${n}`), attrs: {}, parents: n === 0 ? [] : [role(`${n - 1}`)] })),
    ...times(1000, (n) => ({ uid: person(`user-${n}`), attrs: {}, parents: [role(`${9999 - (n % 20)}`)] })),
  ];
  const policies = { ...starterPack(), top: `permit (principal in ${TYPES.role}::"0", action, resource);` };
  const requests = times(5000, (n) => ({ principal: person(`user-${n % 1000}`), action: 'search_audit_events' }));
  return deciding(snapshotOf({ policies, entities }), requests);
}

function requestEntities(): Pass {
  const workload = new Workload({ people: 1000 });
  const parents = times(5, (n) => ({ type: TYPES.group, id: `group-${n}` }));
  const requests = workload
    .requests(2000)
    .map((request) => ({ ...request, entities: [{ uid: request.principal, parents }] }));
  return deciding(snapshotOf({ policies: starterPack(), entities: workload.entities() }), requests);
}

function toolList(): Pass {
  const tools = times(1000, (n) => ({ ...bank.tools[n % 2], name: `tool-${n}` }));
  const policies = {
    ...starterPack(),
    ...numbered(
      200,
      (n) => `forbid (principal, action == ${TOOL}::"bank/tool-${n}", resource) when { context.input has memo };`,
    ),
    paths: `permit (principal, action in ${TOOL}::"bank:read", resource) when { resource.value like "/srv/public/*" };`,
  };
  const snapshot = snapshotOf({
    policies,
    catalogs: { bank: { tools } },
    entities: new Workload({ people: 100 }).entities(),
  });
  const principals = times(10, (n) => (n % 2 === 0 ? person(`user-${n}`) : agent(`agent-${n}`)));
  return passOver(principals, (principal) => listTools(snapshot, { principal, catalog: 'bank' }, NOON));
}

const UNTUNED: [string, () => Pass][] = [
  ['one decision under 1,000 policies with open scopes', openScopes],
  ['one decision on decimal, ip, datetime and like', extensionTypes],
  ['one decision on three paths', pathTargets],
  ['one decision on a 1 MiB string and 10,000 set members', largeArguments],
  ['one decision under a role chain 10,000 deep', deepRoles],
  ['one decision with five groups in the request', requestEntities],
  ['a list of 1,000 tools', toolList],
];

export const run: Suite = async function* ({ quick }) {
  yield* starterRows(quick);
  for (const [name, prepare] of UNTUNED) yield { name, value: microseconds(quick ? 1 : 7, prepare())[0]!, unit: 'µs' };
};
