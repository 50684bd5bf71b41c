import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CALL_CHANGES, TYPES } from '#client';
import { startService } from '#support/service';
import { agent, person } from '../log/helpers.ts';
import { allOf, SHOP, TOOL, untilLogged } from './helpers.ts';

const RUNS = Number(process.env.PREVIEW_RUNS ?? 14);
const group = (id) => ({ type: TYPES.group, id });

const condition = fc.constantFrom(
  'true',
  'true',
  'principal in Openiam::Group::"staff"',
  '!(principal in Openiam::Group::"from-token")',
  'principal in Openiam::Group::"from-token"',
  'context.mcp.destructive',
  'context.mcp.agentNhiId != ""',
  'context.remembered.contains("seen")',
  'context.found.contains("email")',
  'context.input has amount && context.input.amount > 5',
);
const statement = fc
  .tuple(
    fc.constantFrom(
      'permit',
      'permit',
      'forbid',
      '@obligation1("MASK") @obligation1_params("fields=a") permit',
      '@unless_redacted("kinds=card") forbid',
      '@unless_masked("fields=b") forbid',
      '@unless_approved("by=self") forbid',
      '@unless_approved("by=sponsor") @unless_within("calls=3;per=1h") forbid',
      '@unless_remembered("as=seen;for=1h") forbid',
      '@unless_within("calls=2;per=1h") forbid',
      '@unless_within("calls=4;per=1h;by=agent") forbid',
      '@unless_within("sum=amount;max=12;per=1h") forbid',
    ),
    fc.constantFrom('', '', '', 'is Openiam::Nhi', 'in Openiam::Group::"staff"'),
    fc.constantFrom(
      `in ${TOOL}::"shop"`,
      `in ${TOOL}::"shop"`,
      `== ${TOOL}::"shop/refund"`,
      `== ${TOOL}::"shop/payroll"`,
    ),
    condition,
  )
  .map(([effect, principal, action, when]) => {
    // A policy may name only an argument that a tool in its scope has.
    const scope = /amount/.test(effect + when) ? `== ${TOOL}::"shop/refund"` : action;
    return `${effect} (principal ${principal}, action ${scope}, resource) when { ${when} };`;
  });
const stage = fc.constantFrom(
  ...Array.from({ length: 5 }, () => ({ status: 'ACTIVE', enforcementMode: 'FULL' })),
  { status: 'ACTIVE', enforcementMode: 'SHADOW' },
  { status: 'ACTIVE', enforcementMode: 'PARTIAL', percentage: 30 },
  { status: 'ACTIVE', enforcementMode: 'PARTIAL', percentage: 70 },
  { status: 'DEPRECATED' },
);
const policy = fc.tuple(statement, stage).map(([cedar, fields]) => ({ cedar, ...fields }));
const edit = fc.oneof(
  fc.constantFrom('keep', 'delete', 'comment'),
  stage,
  statement.map((cedar) => ({ cedar })),
);
const call = fc.record({
  caller: fc.nat(4),
  hasToken: fc.boolean(),
  what: fc.constantFrom(
    ['payroll', {}],
    ['refund', { amount: 2 }],
    ['refund', { amount: 9 }],
    ['refund', {}],
    ['send', { body: 'hello' }],
    ['send', { body: 'to a@example.com' }],
  ),
});
const round = fc.record({
  stored: fc.array(fc.tuple(policy, edit), { minLength: 2, maxLength: 4 }),
  added: fc.array(policy, { maxLength: 2 }),
  prune: fc.boolean(),
  calls: fc.array(call, { minLength: 24, maxLength: 30 }),
});

let service, client;
beforeAll(async () => {
  service = await startService();
  client = service.client;
  await client.putCatalog('shop', SHOP);
});
afterAll(() => service?.dispose());

/** The first answer to each call, and the last answer of all. A call that waits is approved and sent again. */
async function send(requests, mayWait) {
  if (!mayWait) {
    const { results } = await client.decideBatch(requests);
    return { answers: results, last: results.at(-1) };
  }
  const sent = { answers: [], last: undefined };
  for (const request of requests) {
    sent.answers.push((sent.last = await client.decide(request)));
    while (sent.last.reason === 'APPROVAL_REQUIRED') {
      await client.approve(sent.last.approval.id);
      sent.last = await client.decide(request);
    }
  }
  return sent;
}

const KINDS_THAT = {
  widened: ['gained', 'widened', 'approvalRemoved', 'changed'],
  narrowed: ['lost', 'narrowed', 'approvalAdded', 'changed'],
};

/** Undefined where a limit or a budget decided. */
function easeOf({ allowed, reason }) {
  if (reason === 'LIMIT_REACHED' || reason === 'POLICY_ERROR') return undefined;
  return allowed ? 2 : reason === 'APPROVAL_REQUIRED' ? 1 : 0;
}

function changeOf(before, after) {
  const stateOf = ({ allowed, reason }) =>
    allowed ? 'allowed' : reason === 'APPROVAL_REQUIRED' ? 'waiting' : 'refused';
  const termsOf = ({ obligations }) => obligations.map(({ type, params }) => type + JSON.stringify(params)).toSorted();
  const [was, is] = [before, after].map(stateOf);
  if (was !== is && is === 'refused') return after.reason === 'LIMIT_REACHED' ? 'newlyLimited' : 'newlyRefused';
  if (was !== is) return is === 'allowed' ? 'newlyAllowed' : 'newlyWaiting';
  if (termsOf(before).join() === termsOf(after).join()) return undefined;
  const [wasRedacted, isRedacted] = [before, after].map((each) => termsOf(each).join().includes('REDACT'));
  return isRedacted && !wasRedacted ? 'newlyRedacted' : 'obligationsChanged';
}

test(
  'a preview names exactly the calls and tools that differ once the change is applied',
  { timeout: 10_000 * RUNS },
  async () => {
    const seen = Object.fromEntries(
      [...CALL_CHANGES, 'unchanged', 'gained', 'lost', 'direct', 'indirect'].map((kind) => [kind, 0]),
    );
    let rounds = 0;

    const property = fc.asyncProperty(round, async ({ stored, added, prune, calls }) => {
      // New principals for each round, so that no earlier call is in their windows.
      const prefix = `r${rounds++}-`;
      const [bot, ...people] = [agent(`${prefix}bot`), ...['a', 'b', 'c', 'd'].map((name) => person(prefix + name))];
      const principals = [bot, ...people];
      await client.putEntities([
        { uid: bot, attrs: { status: 'A', healthScore: 90, lastUsedDaysAgo: 1, relatedHumanUserId: people[0].id } },
        ...people.map((uid, n) => ({ uid, parents: n < 2 ? [group('staff')] : [] })),
      ]);
      const requests = calls.map(({ caller, hasToken, what: [tool, args] }) => ({
        principal: principals[caller],
        action: `shop/${tool}`,
        arguments: args,
        ...(caller === 1 && { mcp: { agentNhiId: bot.id } }),
        ...(caller > 1 && hasToken && { entities: [{ uid: principals[caller], parents: [group('from-token')] }] }),
      }));
      const toolLists = () =>
        Promise.all(
          principals.map(async (principal) => (await client.listTools({ principal, catalog: 'shop' })).tools),
        );

      const policies = stored.map(([fields], n) => ({ id: `${prefix}${n}`, ...fields }));
      await client.applyPolicies({ policies, prune: true, force: true });
      const edits = stored.map(([{ cedar }, how], n) => ({
        id: policies[n].id,
        ...(how === 'comment' ? { cedar: `// A note.\n${cedar}` } : typeof how === 'object' && how),
      }));
      const isDeleted = (_, n) => stored[n][1] === 'delete';
      const deleted = edits.filter(isDeleted).map(({ id }) => id);
      const written = [
        ...edits.filter(({ id }) => !deleted.includes(id)),
        ...added.map((fields, n) => ({ id: `${prefix}new${n}`, ...fields })),
      ];
      const change = { policies: written, ...(prune ? { prune } : { delete: deleted }) };

      const from = new Date().toISOString();
      const before = await send(requests, JSON.stringify(policies).includes('unless_approved'));
      const toolsBefore = await toolLists();
      await untilLogged(client, before.last);
      const [preview, listed, access] = await Promise.all([
        client.preview({ ...change, from }),
        allOf((page) => client.listChangedCalls({ ...change, from, ...page, limit: 7 })),
        allOf((page) => client.listAccessChanges({ ...change, ...page })),
      ]);

      await client.applyPolicies({ ...change, force: true }, { ifRevision: preview.revision });
      await Promise.all(principals.map((principal) => client.clearUsage(principal)));
      const after = await send(requests, JSON.stringify([policies, written]).includes('unless_approved'));
      const toolsAfter = await toolLists();

      for (const kind of CALL_CHANGES) expect(preview[kind]).toBe(listed.filter((each) => each.change === kind).length);
      for (const [n, answer] of before.answers.entries()) {
        const previewed = listed.find(({ decisionId }) => decisionId === answer.decisionId);
        seen[previewed?.change ?? 'unchanged']++;
        if (previewed?.change === 'notReplayable') continue;
        expect(previewed?.change, `call ${n}`).toBe(changeOf(answer, after.answers[n]));
        if (previewed)
          expect([previewed.before.allowed, previewed.after.allowed]).toEqual([
            answer.allowed,
            after.answers[n].allowed,
          ]);
      }
      // Only a new reading of the arguments is a reason to give up.
      const readsArguments = ({ cedar = '', status }) => /amount|found/.test(cedar) && status !== undefined;
      const isMeasured = ({ cedar, status }) =>
        !/amount|found/.test(cedar) || (status === 'ACTIVE' && !/sum=/.test(cedar));
      const newTexts = [...added, ...stored.flatMap(([, how]) => (how.cedar ? { ...how, status: 'ACTIVE' } : []))];
      if (policies.every(isMeasured) && !newTexts.some(readsArguments)) expect(preview.notReplayable).toBe(0);

      // A call that changes by the policies alone shows among the tools too, in the same direction.
      const hasNames = ['unless_remembered', 'remembered.contains'].every((text) =>
        JSON.stringify([policies, written]).includes(text),
      );
      for (const [n, { principal, action, mcp, entities }] of hasNames ? [] : requests.entries()) {
        const [was, is] = [before, after].map(({ answers }) => easeOf(answers[n]));
        if (was === undefined || is === undefined || was === is) continue;
        const direction = is > was ? 'widened' : 'narrowed';
        const isDirect = !mcp && !entities;
        const found = access
          .filter((item) => (isDirect ? item.principal.id === principal.id : item.principal.type === principal.type))
          .flatMap(({ tools }) => tools)
          .concat(isDirect ? [] : preview.access.indirect.filter((each) => each.principalType === principal.type))
          .some((each) => each.tool === action && KINDS_THAT[direction].includes(each.change));
        expect(found, `call ${n} is ${direction}`).toBe(true);
        seen[isDirect ? 'direct' : 'indirect']++;
      }

      for (const [n, { id }] of principals.entries()) {
        const changes = access.find(({ principal }) => principal.id === id)?.tools ?? [];
        const toolsThat = (kind) => changes.filter((each) => each.change === kind).map(({ tool }) => tool);
        const only = (some, others) => some[n].filter((tool) => !others[n].includes(tool)).toSorted();
        expect([toolsThat('gained'), toolsThat('lost')], id).toEqual([
          only(toolsAfter, toolsBefore),
          only(toolsBefore, toolsAfter),
        ]);
        for (const kind of ['gained', 'lost']) seen[kind] += toolsThat(kind).length;
      }
    });
    await fc.assert(property, { seed: Number(process.env.PREVIEW_SEED ?? 1), numRuns: RUNS, endOnFailure: true });

    expect(Object.keys(seen).filter((kind) => seen[kind] === 0)).toEqual([]);
    expect(seen.notReplayable).toBeLessThan(seen.unchanged / 5);
  },
);
