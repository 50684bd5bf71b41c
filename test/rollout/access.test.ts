import { afterAll, beforeAll, expect, test } from 'vitest';
import { TYPES } from '#client';
import { startService } from '#support/service';
import { person } from '../log/helpers.ts';
import { full, on, SHOP, TOOL } from './helpers.ts';

const over = (amount) => `context.input has amount && context.input.amount > ${amount}`;
const forbid = (condition) => on('refund', condition);
const permit = (condition) => on('refund', condition, 'permit');
const ask = (by, condition = 'true') => `@unless_approved("by=${by}") ${forbid(condition)}`;
const scoped = (principal, condition) =>
  `permit (principal ${principal}, action == ${TOOL}::"shop/refund", resource) when { ${condition} };`;
const VIA_AGENT = 'context.mcp.agentNhiId != ""';
const IN_GROUP = 'principal in Openiam::Group::"from-token"';

let service, client;
beforeAll(async () => {
  service = await startService();
  client = service.client;
  await client.putCatalog('shop', SHOP);
  await client.putEntities([{ uid: person('ann') }]);
});
afterAll(() => service?.dispose());

/** What happens to Ann's refunds when she calls directly, and what else may happen to people's. */
async function accessChange(before, after) {
  const [stored, policies] = [before, after].map((list) =>
    list.map((each, n) => (typeof each === 'string' ? full(`p${n}`, each) : { id: `p${n}`, ...each })),
  );
  await client.applyPolicies({ policies: stored, prune: true, force: true });
  const { sample, indirect } = (await client.preview({ policies, prune: true })).access;
  return {
    direct: sample[0]?.tools[0]?.change,
    indirect: indirect.filter(({ principalType }) => principalType === TYPES.human).map(({ change }) => change),
  };
}

test.each([
  ["a permit's condition is rewritten", [permit(over(5))], [permit(over(2))], 'changed'],
  ['a second permit is added', [permit(over(5))], [permit(over(5)), permit(over(2))], 'widened'],
  ['a second forbid is added', [forbid(over(5))], [forbid(over(5)), forbid(over(2))], 'narrowed'],
  ['one of two forbids goes', [forbid(over(5)), forbid(over(2))], [forbid(over(5))], 'widened'],
  ['a forbid becomes an approval', [forbid(over(5))], [ask('self', over(5))], 'changed'],
  ['someone else may approve', [ask('group:security')], [ask('self')], 'changed'],
  ['an approval goes from some calls to all', [ask('self', over(5))], [ask('self')], 'approvalAdded'],
  ['a comment is added', [permit(over(5))], [`// Why.\n${permit(over(5))}`], undefined],
  ['a mask is added', [forbid(over(5))], [forbid(over(5)), `@unless_masked("fields=a") ${forbid(over(2))}`], undefined],
  [
    'a permit adds nothing',
    [forbid(over(5)), permit('true')],
    [forbid(over(5)), permit('true'), permit(over(2))],
    undefined,
  ],
  ['a forbid is for agents only', [], [forbid(`${over(5)} && context.mcp.principalKind == "NHI"`)], undefined],
])('a tool is listed by what happens to its calls: %s', async (_, before, after, direct) => {
  expect(await accessChange(before, after)).toEqual({ direct, indirect: [] });
});

const share = (percentage) => ({ cedar: forbid(VIA_AGENT), enforcementMode: 'PARTIAL', percentage });
const fromToken = 'in Openiam::Group::"from-token"';

test.each([
  ["an agent's client", [], [forbid(VIA_AGENT)], ['narrowed']],
  ['declared tools', [forbid(`${VIA_AGENT} && !context.mcp.declaredTool`)], [], ['widened']],
  ['scopes', [permit('false')], [permit('context.mcp.scopes.contains("refund")')], ['widened']],
  ["a token's group", [], [ask('self', IN_GROUP)], ['narrowed']],
  ["a token's group in another policy", [permit(IN_GROUP)], [permit(IN_GROUP), forbid('true')], ['narrowed']],
  [
    'a permit for such a group',
    [scoped(fromToken, over(5))],
    [scoped(fromToken, over(5)), scoped(fromToken, 'true')],
    ['widened'],
  ],
  ['a larger share', [share(10)], [share(50)], ['narrowed']],
  ['a step to everyone', [share(10)], [{ enforcementMode: 'FULL' }], ['narrowed']],
])('a change that no direct call meets is still told: %s', async (_, before, after, indirect) => {
  expect(await accessChange(before, after)).toEqual({ direct: undefined, indirect });
});
