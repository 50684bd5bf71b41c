import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, rmdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { decideAndLog } from '#support/log-traffic';
import { CLI, Program, eventually } from '#support/processes';
import { eventOf } from '../../log/helpers.js';
import { agent, person, sponsored } from '../helpers.js';
import { ocsfEvent } from '../ocsf-schema.js';
import type { Context } from './context.js';

const rowsOf = (text: string) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const idsOf = (rows: { decisionId: string }[]) => rows.map(({ decisionId }) => decisionId).toSorted();

export function exporting(context: Context) {
  const decide = (id: string, count: number) =>
    decideAndLog(
      context.client,
      Array.from({ length: count }, () => ({ principal: person(id), action: 'whoami' })),
    );

  test('--follow --from prints every row since then', async () => {
    const answers = await decide('since', 87);
    const follower = new Program([CLI, ...'log -f --json --from 1h --principal since'.split(' ')], context.open());
    await eventually(() => follower.stdout.split('\n').length > 87);
    await follower.stop();
    expect(idsOf(rowsOf(follower.stdout))).toEqual(idsOf(answers));
  });

  test('a cursor file gives each row once, and is refused to another process, filter or command', async () => {
    const { run, env, folder, path, write } = context.open();
    const command = 'log --principal once --from 1h --cursor-file cursor';
    const start = () => new Program([CLI, ...command.split(' '), '--follow'], { env, cwd: folder });
    const first = await decide('once', 3);

    const unread = start();
    unread.child.stdout!.destroy();
    expect(await unread.exited).toBe(2);

    const follower = start();
    await eventually(() => follower.stdout);
    expect(await run(command)).toMatchObject({ code: 5, stderr: expect.stringContaining('another export is using') });
    expect(await follower.stop()).toBe(0);
    expect(idsOf(rowsOf(follower.stdout))).toEqual(idsOf(first));

    const second = await decide('once', 2);
    // The rows go out and the cursor can't be saved, as after a kill between the two. Only then do they repeat.
    mkdirSync(path('cursor.new'));
    const unsaved = await run(command);
    expect([unsaved.code, idsOf(rowsOf(unsaved.stdout))]).toEqual([2, idsOf(second)]);
    rmdirSync(path('cursor.new'));
    write('out', '{"cut');
    const output = openSync(path('out'), 'a');
    await once(
      spawn(process.execPath, [CLI, ...command.split(' ')], { env, cwd: folder, stdio: ['ignore', output, 'inherit'] }),
      'exit',
    );
    closeSync(output);
    expect(idsOf(rowsOf(readFileSync(path('out'), 'utf8').slice('{"cut\n'.length)))).toEqual(idsOf(second));

    const saved = readFileSync(path('cursor'), 'utf8');
    for (const copy of ['a', 'b', 'c']) write(copy, saved);
    write('damaged', saved.replace('"cursor": "', '"cursor": "A'));
    const refusals = {
      'log --principal other --from 1h --cursor-file a': 'other filters',
      'log --principal once --from 2h --cursor-file b': 'other filters',
      'changes --cursor-file c': 'the cursor of "mcp-pdp log"',
      'log --principal once --from 1h --cursor-file damaged': 'is damaged',
    };
    await Promise.all(
      Object.entries(refusals).map(async ([line, cause]) =>
        expect(await run(line)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(cause) }),
      ),
    );
    expect(readFileSync(path('a'), 'utf8')).toBe(saved);
  });

  test('a first run that gets no page still fixes the time that --from means, and no other filter', async () => {
    const { run, path } = context.open();
    const savedFrom = () => JSON.parse(readFileSync(path('early'), 'utf8')).filter.from;
    const [tooLong, fine] = ['a'.repeat(9000), 'nobody'].map((id) => `changes --subject ${id} --cursor-file early`);
    expect((await run(`${tooLong} --from 1h`)).code).not.toBe(0);
    const first = savedFrom();
    await run(`${tooLong} --from 1h`);
    expect(savedFrom()).toBe(first);
    expect((await run(fine!)).code).toBe(0);
  });

  test('changes shows old and new values, as text', async () => {
    await context.client.putEntities([sponsored('shown', { healthScore: 80, authProviderId: 'a\x1b[2J\nb' })]);
    await context.client.patchEntity(agent('shown'), { attrs: { healthScore: 5 } });
    const { stdout } = await context.open().run('changes --subject shown --from 1h');
    expect(stdout).toContain('entity updated  Openiam::Nhi::"shown"\n    healthScore: 80 → 5\n');
    expect(stdout).toContain('    authProviderId: (none) → "a\\u001b[2J\\nb"\n');
  });

  test('every kind of row has a valid OCSF event', async () => {
    const { client } = context;
    await client.putEntities([sponsored('ocsf', { status: 'A' })]);
    const call = { principal: agent('ocsf'), action: 'get_user', arguments: { userId: 'sam' } };
    const [refused, shadowed] = await decideAndLog(client, [call, { ...call, gateMode: 'SHADOW' }]);
    const [ran, off] = [eventOf({ decisionId: shadowed!.decisionId }), eventOf()];
    await client.sendEvents([ran, off]);
    await client.patchEntity(agent('ocsf'), { attrs: { status: 'S' } });
    await client.deleteEntity(agent('ocsf'));
    await eventually(() => client.getDecision(off.id));

    const { run } = context.open();
    const outputs = await Promise.all(
      ['log', 'changes'].map((name) => run(`${name} --format ocsf --cursor-file ${name}`)),
    );
    const [calls, changes] = outputs.map(({ stdout }) => rowsOf(stdout));
    const events = [...calls!, ...changes!];
    expect(events.flatMap((event) => ocsfEvent.safeParse(event).error?.issues ?? [])).toEqual([]);
    expect(new Set(events.map(({ metadata }) => metadata.uid)).size).toBe(events.length);

    const of = (id: string) => calls!.filter(({ metadata }) => metadata.correlation_uid === id);
    expect(of(refused!.decisionId)).toMatchObject([
      { type_uid: 600399, action: 'Denied', api: { operation: 'get_user' }, resources: [{ uid: 'sam' }] },
    ]);
    expect(of(shadowed!.decisionId)).toMatchObject([
      { action: 'Observed' },
      { activity_name: 'Invoke', action: 'Allowed' },
    ]);
    expect(changes!.slice(-2)).toMatchObject([
      { type_uid: 300403, entity: { data: { status: 'A' } }, entity_result: { data: { status: 'S' } } },
      { type_uid: 300404, entity: { data: { attrs: { status: 'S' } } } },
    ]);
  });
}
