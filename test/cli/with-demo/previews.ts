import { afterEach, beforeAll, expect, test } from 'vitest';
import type { DecisionRequest, Policy } from '#client';
import type { TestDemo } from '#support/demo';
import { eventually } from '#support/processes';
import { agent, beforeEachPut, group, person, proxyTo, rule, workspace } from '../helpers.js';

export function previews(demo: () => TestDemo) {
  const open = (files = {}, url = demo().url) => workspace(files, { PDP_URL: url, PDP_KEY: demo().adminKey });
  const revision = async () => (await demo().client.getStatus()).revision;
  const store = (id: string, cedar: string) =>
    demo().client.createPolicy({ id, cedar: `@id("${id}") ${cedar}`, enforcementMode: 'FULL' });
  const refuse = (id: string, condition = '') =>
    `forbid (principal == Openiam::User::Human::"${id}", action, resource)${condition};`;

  async function makeCalls(times: number, id: string, more: Partial<DecisionRequest> = {}) {
    const call = { principal: person(id), action: 'search_users', arguments: { query: 'a' }, ...more };
    await demo().client.decideBatch(Array.from({ length: times }, () => call));
    await eventually(async () => (await demo().client.getSummary({ principal: id })).total === times);
  }

  let policies: Policy[];
  beforeAll(async () => {
    policies = (await demo().client.listPolicies()).items;
  });
  afterEach(() => demo().client.applyPolicies({ policies, prune: true, force: true }));

  test('stepping MCP-02 back, deprecating it or deleting it shows whom it locks out', async () => {
    const { run, json } = open();
    const before = await revision();
    const permitted = (await demo().client.listDecisions({ policyId: 'MCP-02', limit: 1000 })).items.filter((entry) =>
      entry.policyIds.includes('MCP-02'),
    ).length;
    const [step, calls, access, deprecated, deleted] = [
      ...(await Promise.all([
        run('policy demote MCP-02 --percent 10 --dry-run'),
        json('policy demote MCP-02 --percent 10 --list calls'),
        run('policy demote MCP-02 --percent 10 --list access'),
      ])),
      ...(await Promise.all([
        run(`policy deprecate MCP-02 --max-newly-refused ${permitted - 1}`),
        run('policy delete MCP-02 --max-newly-refused 0 --json'),
      ])),
    ];
    expect(calls.length).toBeGreaterThan(10);
    expect(calls[0]).toMatchObject({ when: 'now', before: { allowed: true }, after: { allowed: false } });
    expect(step.code).toBe(0);
    expect(step.stdout).toMatch(
      new RegExp(`Newly refused +${calls.length}\\b[^]*ALLOW \\(PERMITTED: MCP-02\\) +NO_POLICY_DENY`),
    );
    expect(step.stdout).toMatch(/Lose a tool +[1-9][^]*MCP-02 goes from \d+ to \d+ of the \d+ principals in its scope/);
    expect(access.stdout).toMatch(/agent:\S+.* loses +\w+ +all calls +no calls[^]*leaves the share +MCP-02/);
    expect(deprecated).toMatchObject({ code: 1, stderr: expect.stringContaining(`${permitted} newly refused`) });
    expect(deleted.code).toBe(1);
    expect(JSON.parse(deleted.stdout)).toMatchObject({ changed: false, preview: { newlyRefused: permitted } });
    expect(await revision()).toBe(before);
  });

  test('a new forbid is measured as FULL, though it is stored in shadow', async () => {
    await makeCalls(67, 'busy');
    const { run, json } = open({ 'a.cedar': `@id("busy") ${refuse('busy')}` });
    const stopped = await run('policy push a.cedar --max-newly-refused 66');
    expect(stopped).toMatchObject({ code: 1, stderr: expect.stringContaining('once FULL, 67 newly refused') });
    expect(stopped.stdout).toMatch(
      /What changes now, on \d+ logged calls: none changes[^]*once FULL.*\n +Newly refused +67/,
    );
    expect(await json('policy push a.cedar --max-newly-refused 67')).toMatchObject({
      pushed: true,
      preview: { newlyRefused: 0 },
      onceFull: { newlyRefused: 67 },
      replay: { newlyRefused: 67 },
    });
    const [impact, ranking] = await Promise.all([run('impact busy'), run('impact')]);
    expect(impact.stdout).toMatch(/Would refuse +67/);
    expect(ranking.stdout).toMatch(/^busy +not measured/m);
  });

  test('a new comment on a policy that is not FULL breaks no bound, and new code does', async () => {
    await makeCalls(3, 'watched');
    await demo().client.createPolicy({ id: 'watch', cedar: refuse('watched') });
    const { run } = open({
      'comment.cedar': `// Why.\n@id("watch")\n${refuse('watched').replaceAll(', ', ',\n')}`,
      'code.cedar': `@id("watch") ${refuse('watched', ' when { true }')}`,
    });
    const [comment, code] = await Promise.all(
      ['comment', 'code'].map((name) => run(`policy push ${name}.cedar --max-newly-refused 0 --dry-run`)),
    );
    expect(comment!.code, comment!.stderr).toBe(0);
    expect(code).toMatchObject({ code: 1, stderr: expect.stringContaining('once FULL, 3 newly refused') });
  });

  test('calls that are not replayable break only the bound that they could break', async () => {
    await makeCalls(36, 'curious');
    const onQuery = refuse('curious', ' when { context.input has query && context.input.query == "x" }').replace(
      'action',
      'action == Openiam::McpTool::Action::"search_users"',
    );
    const { run } = open({
      'args.cedar': `@id("args") ${onQuery}`,
      'other.cedar': `// Only a comment.\n@id("args") ${onQuery}\n@id("other") ${refuse('nobody-at-all')}`,
    });
    const [refused, allowed] = await Promise.all(
      ['refused', 'allowed'].map((way) => run(`replay args.cedar --max-newly-${way} 0`)),
    );
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('36 not replayable') });
    expect(allowed!.code).toBe(0);

    await store('args', onQuery);
    const unrelated = await run('policy push other.cedar --max-newly-refused 0 --max-newly-allowed 0');
    expect(unrelated.code, unrelated.stderr).toBe(0);
    expect(await run('policy delete args --max-newly-refused 0 --max-newly-allowed 0')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^Stopped: 0 newly allowed, 36 not replayable.*\n$/),
    });
  });

  test('--max-newly-allowed catches a tool that an agent never tried, and a mask that goes', async () => {
    const { client } = demo();
    await client.putEntities([{ uid: agent('idle'), attrs: { status: 'A', relatedHumanUserId: 'jane.doe' } }]);
    const masked = (principal: string) =>
      `@obligation1("MASK") @obligation1_params("fields=email") @obligation1_mandatory("true")
      ${rule('permit', 'search_users').replace('principal', `principal == ${principal}`)}`;
    await makeCalls(2, 'masked');
    await store('mask', masked('Openiam::User::Human::"masked"'));
    const { run } = open({
      'gain.cedar': `@id("gain") ${masked('Openiam::Nhi::"idle"')}`,
      'bare.cedar': `@id("mask") ${masked('Openiam::User::Human::"masked"').split('\n')[1]}`,
    });
    const [gain, bare] = await Promise.all(
      ['gain', 'bare'].map((name) => run(`policy push ${name}.cedar --max-newly-allowed 0`)),
    );
    expect(gain).toMatchObject({ code: 1, stderr: expect.stringContaining('0 newly allowed, 1 tool gained') });
    expect(gain!.stdout).toMatch(/agent:idle +gains +search_users/);
    expect(bare).toMatchObject({ code: 1, stderr: expect.stringMatching(/removes.*"MASK"[^]*2 losing a mask/) });
  });

  test('--max-newly-allowed catches a rule that only calls through an agent meet', async () => {
    await store('via', refuse('jane.doe', ' when { context.mcp.agentNhiId == "none-yet" }'));
    const { code, stdout } = await open().run('policy delete via --max-newly-allowed 0');
    expect(code).toBe(1);
    expect(stdout).toMatch(/none gains or loses a tool when calling directly[^]*through an agent.* may gain calls of/);
  });

  test('calls whose groups came from a token are counted, and several policies move in one write', async () => {
    const { client } = demo();
    await makeCalls(3, 'intern', { entities: [{ uid: person('intern'), parents: [group('interns')] }] });
    await makeCalls(2, 'hasty');
    const interns = 'forbid (principal in Openiam::Group::"interns", action, resource);';
    const limit = `@unless_within("calls=1;per=1h") ${refuse('hasty')}`;
    await client.applyPolicies({
      policies: [
        { id: 'interns', cedar: interns },
        { id: 'limit', cedar: limit },
      ],
    });
    const { run, json } = open();
    const before = await revision();
    expect((await run('policy promote interns limit --yes --max-newly-refused 3')).code).toBe(1);
    expect(await json('policy promote interns limit --yes --max-newly-refused 4')).toMatchObject({
      promoted: true,
      policies: [{ enforcementMode: 'FULL' }, { enforcementMode: 'FULL' }],
      preview: { newlyRefused: 3, newlyLimited: 1, notReplayable: 0 },
    });
    expect(await revision()).toBe(before + 1);
  });

  test('a step or a rollback is not stored if another policy changed after its preview', async () => {
    const { client } = demo();
    await store('raced', refuse('jane.doe'));
    await client.updatePolicy('raced', { cedar: refuse('sam.rivera') });
    let priority = 0;
    const { run } = open(
      {},
      await beforeEachPut(demo().url, () => client.updatePolicy('MCP-07', { priority: priority++ })),
    );
    for (const { code } of await Promise.all([run('policy delete raced'), run('policy rollback raced')])) {
      expect(code).toBe(5);
    }
    expect((await client.getPolicy('raced')).version).toBe(2);
  });

  test('a failing preview holds up no push and no way back, unless it was asked for', async () => {
    await store('bad', refuse('jane.doe'));
    const { run, json } = open(
      { 'a.cedar': `@id("new") ${refuse('sam.rivera')}` },
      await proxyTo(demo().url, ({ url }) => !url!.endsWith('/previews')),
    );
    for (const stopped of await Promise.all([
      run('policy demote bad --max-newly-allowed 9'),
      run('policy promote MCP-07'),
      run('policy push a.cedar --from 1h'),
    ])) {
      expect(stopped).toMatchObject({ code: 6, stderr: expect.stringContaining('--no-preview') });
    }
    expect(await run('policy demote bad')).toMatchObject({
      code: 0,
      stdout: 'bad: FULL → SHADOW\n',
      stderr: expect.stringContaining('what this changes is not known'),
    });
    expect(await json('policy push a.cedar')).toMatchObject({ pushed: true });
    expect(await json('policy delete bad --no-preview')).toMatchObject({ changed: true });
    await expect(demo().client.getPolicy('bad')).rejects.toMatchObject({ status: 404 });
  });
}
