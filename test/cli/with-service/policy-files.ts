import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually } from '#support/processes';
import { agent, beforeEachPut, workspace, sponsored, rule } from '../helpers.js';
import type { Context } from './context.js';

export function policyFiles(context: Context) {
  const revision = async () => (await context.client.getStatus()).revision;
  const permit = rule('permit', 'get_request');

  test('pull, then push, changes nothing, however the stored text and ids look', async () => {
    const texts = {
      'no-id': `// a comment\n${permit}`,
      'other-id': `@note("@id(\\"x\\");") @id("no-id") ${permit}`,
      'a:b@c': `\uFEFF@id("a:b@c")\r\n${permit}\r\n`,
      'a_b@c': permit,
      Case: `${permit} // trailing\n// and below\n`,
      case: permit,
      CON: `@name("Old name") @priority("7") ${permit}`,
    };
    const policies = Object.entries(texts).map(([id, cedar]) => ({ id, cedar, status: 'DEPRECATED' as const }));
    await context.client.applyPolicies({ policies });
    await context.client.updatePolicy('MCP-01', { enforcementMode: 'PARTIAL', percentage: 10, name: 'Renamed' });
    const before = await revision();
    const { json, path, write } = context.open();

    await json('policy pull p');
    const names = readdirSync(path('p')).filter((name) => name.endsWith('.cedar'));
    expect(new Set(names.map((name) => name.toLowerCase())).size).toBe(15);
    expect(names).toContain('_CON.cedar');
    expect(await json('policy push p --prune --with-rollout')).toMatchObject({ pushed: false, changes: [] });

    const joined = names.map((name) => readFileSync(path(`p/${name}`), 'utf8')).join('\n');
    write('all.cedar', `\uFEFF${joined.replaceAll('\n', '\r\n')}`);
    expect(await json('policy push all.cedar --prune')).toMatchObject({ changes: [] });
    expect(await revision()).toBe(before);
    await context.client.updatePolicy('MCP-01', { enforcementMode: 'SHADOW' });
  });

  test('a push shows its diff, keeps roll-out state, and is all or nothing', async () => {
    await context.client.createPolicy({
      id: 'live',
      cedar: permit,
      enforcementMode: 'FULL',
      name: 'Kept',
      priority: 3,
    });
    const edited = `@id("live")\n${rule('permit', 'get_approval_task')}\n@id("fresh")\n@name("Fresh")\n${permit}\n`;
    const { run, write } = context.open({
      'a.cedar': `${edited}@id("bad")\n${rule('forbid', 'whoami', '\nwhen { 1 }')}`,
    });
    const before = await revision();
    expect(await run('policy push a.cedar')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('a.cedar:8:8: error: bad:'),
    });
    expect(await revision()).toBe(before);

    write('a.cedar', edited);
    const { code, stdout } = await run('policy push a.cedar');
    expect(code).toBe(0);
    expect(stdout).toContain('update live (FULL, takes effect at once');
    expect(stdout).toContain(`-${permit}\n+${rule('permit', 'get_approval_task')}`);
    expect(await context.client.getPolicy('live')).toMatchObject({
      enforcementMode: 'FULL',
      name: 'Kept',
      priority: 3,
      version: 2,
    });
    expect(await context.client.getPolicy('fresh')).toMatchObject({ enforcementMode: 'SHADOW', name: 'Fresh' });
  });

  test("a push can't overwrite what changed after its diff", async () => {
    await context.client.createPolicy({ id: 'raced', cedar: permit });
    const theirs = `// theirs\n${permit}`;
    const { env } = context.open();
    const PDP_URL = await beforeEachPut(env.PDP_URL!, () => context.client.updatePolicy('raced', { cedar: theirs }));
    const { run } = workspace({ 'a.cedar': `// mine\n@id("raced") ${permit}` }, { ...env, PDP_URL });
    expect(await run('policy push a.cedar')).toMatchObject({
      code: 5,
      stderr: expect.stringContaining('nothing was stored'),
    });
    expect((await context.client.getPolicy('raced')).cedar).toBe(theirs);
  });

  test('a pull updates statements where they are, and never drops unpushed work', async () => {
    const ids = ['one', 'two', 'gone'];
    await context.client.applyPolicies({
      policies: ids.map((id) => ({ id, cedar: `// ${id}\n@id("${id}") ${permit}` })),
    });
    const text = (id: string, body = permit) => `// ${id}\n@id("${id}") ${body}`;
    const mine = [text('one', rule('permit', 'whoami')), text('two'), text('gone'), text('unpushed')].join('\n\n');
    const { run, json, path } = context.open({ 'p/team/mine.cedar': mine });
    await context.client.updatePolicy('two', { cedar: text('two', rule('permit', 'list_access')) });
    await context.client.deletePolicy('gone');

    expect(await run('policy pull p')).toMatchObject({
      code: 5,
      stderr: expect.stringContaining('mine.cedar:1: error: one'),
    });
    expect(readdirSync(path('p'))).toEqual(['team']);
    expect(await json('policy pull p --keep-edits')).toMatchObject({
      updated: ['two'],
      removed: ['gone'],
      kept: ['one', 'unpushed'],
    });
    const expected = [
      text('one', rule('permit', 'whoami')),
      text('two', rule('permit', 'list_access')),
      text('unpushed'),
    ];
    expect(readFileSync(path('p/team/mine.cedar'), 'utf8')).toBe(`${expected.join('\n\n')}\n`);

    writeFileSync(path('p/team/mine.cedar'), mine);
    expect((await json('policy pull p --keep-edits')).kept).toContain('two');
    writeFileSync(path('p/team/mine.cedar'), expected.join('\n\n'));

    rmSync(path('p/fresh.cedar'));
    await json('policy push p --prune');
    await expect(context.client.getPolicy('fresh')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('--max-newly-refused counts unreplayable calls, and refusals that a shadow permit would hide', async () => {
    const { client } = context;
    await client.putEntities([sponsored('limited', { status: 'A' })]);
    const tool = 'search_organizations';
    await client.createPolicy({ id: 'orgs', cedar: rule('permit', tool), enforcementMode: 'FULL' });
    const call = { principal: agent('limited'), action: tool, arguments: { query: 'a' } };
    await client.decideBatch([call, call]);
    await eventually(async () => (await client.getSummary({ tool })).total === 2);
    const { run } = context.open({
      'unknown.cedar': `@id("args") ${rule('forbid', tool, ' when { context.input.query == "x" }')}`,
      'hidden.cedar': `@id("orgs") ${rule('permit', tool, ' when { context.timeOfDay > 24 }')} @id("cover") ${rule('permit', tool)}`,
    });
    const before = await revision();
    const [unknown, hidden] = await Promise.all(
      ['unknown', 'hidden'].map((name) => run(`policy push ${name}.cedar --max-newly-refused 1`)),
    );
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('0 newly refused and 2 not replayable') });
    expect(hidden).toMatchObject({ code: 1, stderr: expect.stringContaining('2 newly refused and 0 not replayable') });
    expect(await revision()).toBe(before);
    expect((await run('policy push unknown.cedar --max-newly-refused 2')).code).toBe(0);
  });

  test('rollback skips a version that was never current, and promote never lowers', async () => {
    const { client } = context;
    await client.createPolicy({ id: 'steps', cedar: permit, enforcementMode: 'FULL' });
    await client.addVersion('steps', { cedar: `// unused\n${permit}` });
    await client.updatePolicy('steps', { cedar: `// third\n${permit}` });
    const { run, json } = context.open();
    expect(await json('policy rollback steps')).toMatchObject({ version: 1, enforcementMode: 'FULL' });
    const refusals = await Promise.all([run('policy rollback steps'), run('policy promote steps --percent 10')]);
    for (const refusal of refusals)
      expect(refusal).toMatchObject({ code: 5, stderr: expect.stringContaining('policy demote') });
  });
}
