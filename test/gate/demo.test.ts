import { afterAll, beforeAll, expect, test } from 'vitest';
import { TYPES } from '#contracts';
import { startDemo } from '#support/demo';
import { eventually, runCli } from '#support/processes';

const CALLS = 400;
let demo;
beforeAll(async () => (demo = await startDemo({ calls: CALLS })));
afterAll(() => demo?.dispose());

test('it logs real calls, with refusals and would-be refusals to look at', async () => {
  const { client } = demo;
  expect(await client.getSummary()).toMatchObject({ total: CALLS, byDecision: { UNAVAILABLE: 0 } });
  for (const id of ['MCP-03', 'MCP-04', 'MCP-05']) expect((await client.getImpact(id)).wouldRefuse).toBeGreaterThan(0);
  expect((await client.getImpact('MCP-06')).wouldTrim).toBeGreaterThan(0);
  const entries = await eventually(async () => {
    const { items } = await client.listDecisions({ limit: 1000 });
    return items.every(({ toolCall }) => toolCall) && items;
  });
  expect(new Set(entries.map(({ action }) => action)).size).toBe(17);
  expect(new Set(entries.map(({ toolCall }) => toolCall.outcome))).toEqual(new Set(['OK', 'REFUSED']));
  expect((await client.getEntity({ type: TYPES.agent, id: 'archive-bot' })).attrs.lastUsedDaysAgo).toBe(214);
  expect((await client.getCatalog('default')).fetch.lastSuccessAt).toBeDefined();
});

test('the commands that it prints make the next call fail', async () => {
  expect((await demo.call('jane.doe@desk-assistant', 'search_audit_events')).isError).toBe(false);
  const commands = [...demo.program.stdout.matchAll(/npx mcp-pdp (.*)/g)].map((match) => match[1].split(' '));
  expect(commands).toHaveLength(2);
  for (const command of commands) {
    expect(await runCli(command, { env: { PDP_URL: demo.url, PDP_KEY: demo.adminKey } })).toMatchObject({ code: 0 });
  }
  expect((await demo.call('jane.doe@desk-assistant', 'search_audit_events')).text).toContain(
    'forbidden by policy MCP-03',
  );
});

test('a second demo on the same folder is refused', async () => {
  const { code, stderr } = await runCli(['demo', '--data-dir', demo.dataDir, '--port', '0']);
  expect(code).not.toBe(0);
  expect(stderr).toContain('another process is using');
});

test('it stops cleanly, and starts again with its keys, its log and the changes made', async () => {
  const earlier = demo;
  await demo.client.updatePolicy('MCP-02', { enforcementMode: 'SHADOW' });
  expect(await demo.program.stop('SIGINT')).toBe(0);
  demo = await startDemo({ calls: 0, dataDir: earlier.dataDir });
  expect([demo.adminKey, demo.callerKeys]).toEqual([earlier.adminKey, earlier.callerKeys]);
  expect((await demo.client.getSummary()).total).toBe(CALLS + 2);
  expect((await demo.call('report-bot', 'whoami')).text).toContain('NO_POLICY');
});
