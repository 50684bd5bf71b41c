import { parse } from 'csv-parse/sync';
import { v7 } from 'uuid';
import { expect, test } from 'vitest';
import { CLI, Program, eventually } from '#support/processes';
import { person } from '../helpers.js';
import type { Context } from './context.js';

export function log(context: Context) {
  const logged = (filter: object, total: number) =>
    eventually(async () => (await context.client.getSummary(filter)).total === total);

  test('exports hold no argument value, and keep formulas and escapes as text', async () => {
    const ids = ['=1+1', '+1', '-1', '@SUM(A1)', 'a;=1+1', '\x1b[2J\x9b\u202e\nrow'];
    const invokingSystem = 'export';
    const call = { action: 'search_users', arguments: { query: 'a-secret-value' }, invokingSystem };
    await context.client.decideBatch(ids.map((id) => ({ ...call, principal: person(id) })));
    await logged({ invokingSystem }, ids.length);
    const { run } = context.open();
    const [csv, jsonl, table] = await Promise.all(
      ['csv', 'jsonl', 'table'].map((format) => run(`log --system export --format ${format}`)),
    );

    for (const { stdout } of [csv!, jsonl!, table!]) expect(stdout).not.toContain('a-secret-value');
    const cells = parse<{ principalId: string }>(csv!.stdout, { columns: true }).map((row) => row.principalId);
    expect(cells).toEqual(expect.arrayContaining(["'=1+1", "'+1", "'-1", "'@SUM(A1)", "a;'=1+1"]));
    const rows = jsonl!.stdout.trimEnd().split('\n');
    expect(rows.map((line) => String(JSON.parse(line).principal.id)).sort()).toEqual(ids.toSorted());
    for (const character of ['\x1b', '\x9b', '\u202e']) expect(jsonl!.stdout + table!.stdout).not.toContain(character);
    expect(table!.stdout.trimEnd().split('\n')).toHaveLength(ids.length + 1);
  });

  test('a person may be named by address or login, and lists show the name', async () => {
    const { client } = context;
    const attrs = { email: 'Ines@acme.test', login: 'ines', displayName: 'Ines Ott' };
    const twins = ['00u8', '00u9'].map((id) => ({ uid: person(id), attrs: { login: 'twin' } }));
    await client.putEntities([{ uid: person('00u7'), attrs }, ...twins]);
    const targets = [{ kind: 'file', arguments: ['path'], normalize: 'path' as const }];
    await client.putCatalog('named', { noPolicy: 'allow', tools: [{ name: 'read', group: 'named:all', targets }] });
    const cedar =
      'permit (principal, action == Openiam::McpTool::Action::"named/read", resource) when { context.timeOfDay < 0 };';
    await client.createPolicy({ id: 'unmet', cedar, enforcementMode: 'FULL' });
    const call = { principal: person('00u7'), action: 'named/read', gateMode: 'SHADOW' as const };
    await client.decideBatch(['/srv/a/x', '/srv/ab'].map((path) => ({ ...call, arguments: { path } })));
    await logged({ principal: '00u7' }, 2);

    const { run } = context.open();
    const [table, summary, twin, gone] = await Promise.all([
      run('log --principal ines@ACME.test --target /srv/a --reason no_permit'),
      run('log --refused-by unmet --summary'),
      run('entities show Twin'),
      run('log --principal gone@acme.test'),
      run('key create ines --role caller --principal INES --by-name'),
    ]);
    expect(table.stdout.trimEnd().split('\n').slice(1)).toEqual([
      expect.stringMatching(/person:00u7 \(Ines Ott\) .* NO_PERMIT \(unmet: unmet\)/),
    ]);
    expect(summary.stdout).toMatch(/Refused +0\nRan behind a gate in shadow +2/);
    expect(twin.stderr).toMatch(/names 2 people: "00u8".*"00u9"/);
    expect(gone.stderr).toContain('Nobody in the directory is "gone@acme.test"');

    // A script that names a deleted person must not reach the one who has that id as a login.
    const { revision } = await client.getStatus();
    const writes = ['person disable', 'entities delete', 'key create other --role caller --principal', 'usage --clear'];
    const [typed, ...bare] = await Promise.all([
      run('person disable person:ines --by-name'),
      ...writes.map((command) => run(`${command} ines`)),
    ]);
    expect(typed.code).toBe(4);
    for (const each of bare) {
      expect(each).toMatchObject({
        code: 4,
        stderr: expect.stringContaining('person:00u7; write that, or add --by-name'),
      });
    }
    expect((await client.getStatus()).revision).toBe(revision);
    const [keys, disabled] = await Promise.all([run('key list'), run('person disable ines@acme.test --by-name')]);
    expect(keys.stdout).toContain('person:00u7 (Ines Ott)');
    expect(disabled.stdout).toContain('00u7 is disabled.');
    await client.patchEntity(person('00u7'), { attrs: { disabled: false } });
    await client.deletePolicy('unmet');
    await client.deleteCatalog('named');
    for (const id of ['00u7', '00u8', '00u9']) await client.deleteEntity(person(id));
  });

  test('an export walks every page, and ends quietly when its reader does', async () => {
    const batch = Array.from({ length: 700 }, () => ({ principal: person('pager'), action: 'whoami' }));
    await Promise.all([context.client.decideBatch(batch), context.client.decideBatch(batch)]);
    await logged({ principal: 'pager' }, 1400);
    const { run, env } = context.open();
    const { stdout } = await run('log --principal pager --format jsonl');
    expect(new Set(stdout.trimEnd().split('\n')).size).toBe(1400);

    const reader = new Program([CLI, 'log', '--principal', 'pager', '--format', 'jsonl'], { env });
    reader.child.stdout!.once('data', () => reader.child.stdout!.destroy());
    expect(await reader.exited).toBe(0);
    expect(reader.stderr).not.toContain('EPIPE');
  });

  test('--follow prints each row once, also one that arrives behind newer ones', async () => {
    const principal = person('followed');
    const send = async (msecs: number) => {
      const id = v7({ msecs });
      const attributes = { MCP_POLICY_MODE: 'OFF' as const, MCP_POLICY_IDS: '', MCP_OBLIGATIONS_APPLIED: '' };
      const call = {
        principal,
        tool: 'whoami',
        argumentDigest: '',
        ran: true,
        durationMs: 1,
        valuesChanged: 0,
        attributes,
      };
      const timestamp = new Date(msecs).toISOString();
      const answer = await context.client.sendEvents([
        { id, type: 'MCP_TOOL_CALL', timestamp, outcome: 'OK', ...call },
      ]);
      expect(answer.rejected).toEqual([]);
      return id;
    };
    const now = Date.now();
    await send(now - 61_000);
    const backlog = await send(now - 60_000);
    await logged({ principal: 'followed' }, 2);
    const follower = new Program([CLI, ...'log -f --json --limit 1 --principal followed'.split(' ')], context.open());
    const shown = (id: string) => eventually(() => follower.stdout.includes(id));
    const expected = [backlog];
    await shown(backlog);
    for (const age of [0, 1500, 30_000]) {
      expected.push(await send(now - age));
      await shown(expected.at(-1)!);
    }
    await follower.stop();
    expect(
      follower.stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line).decisionId),
    ).toEqual(expected);
  });
}
