import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { TYPES } from '#contracts';
import { startDemo } from '#support/demo';
import { CLI, eventually, runCli } from '#support/processes';

const CALLS = 400;
const AWAIT_REQUEST = `until ID=$(npx mcp-pdp approvals list | awk '/omar.haddad/ { print $1 }'); [ "$ID" ]; do :; done`;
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
  expect(new Set(entries.map(({ action }) => action)).size).toBe(17 + 5);
  expect(new Set(entries.map(({ toolCall }) => toolCall.outcome))).toEqual(new Set(['OK', 'REFUSED', 'CANCELLED']));
  expect((await client.getEntity({ type: TYPES.agent, id: 'archive-bot' })).attrs.lastUsedDaysAgo).toBe(214);
  expect((await client.getCatalog('default')).fetch.lastSuccessAt).toBeDefined();
});

test('each safeguard of the back office has refused something, and a delete is waiting', async () => {
  const { client } = demo;
  const { items } = await client.listDecisions({ decision: 'DENY', limit: 1000 });
  const refusals = items.filter(({ action }) => action.startsWith('office/'));
  expect(refusals.map(({ reason, policyIds }) => `${reason} ${policyIds}`).sort()).toEqual([
    'APPROVAL_REQUIRED office-approve-deletes',
    'FORBIDDEN office-no-mail-after-payroll',
    'FORBIDDEN office-no-secret-in-mail',
    'LIMIT_REACHED office-mail-limit',
    'LIMIT_REACHED office-mail-limit',
    'LIMIT_REACHED office-refund-budget',
  ]);
  expect((await client.getImpact('office-lookup-limit')).wouldLimit).toBe(6);
  expect((await client.listApprovals({ status: 'pending' })).items).toMatchObject([{ tool: 'office/delete_customer' }]);
});

test('the steps that it prints for the back office do what they say', async () => {
  const steps = /^4\. .*\n([^]*)^To connect/m.exec(demo.program.stdout)[1].replace(/^5\. .*/m, () => AWAIT_REQUEST);
  const script = `npx() { shift; "$NODE" "$CLI" "$@"; }\n${steps.replace('<ID>', '$ID')}\nwait`;
  const env = { PATH: process.env.PATH, NODE: process.execPath, CLI, PDP_URL: demo.url, PDP_KEY: demo.adminKey };
  const { stdout } = await promisify(execFile)('bash', ['-ec', script], { env });
  expect(stdout.replaceAll('\\"', '"')).toMatch(
    /"\*\*\*0181".*\[redacted:card].*\[redacted:secret][^]*"refunded":400[^]*LIMIT_REACHED[^]*salary[^]*after reading payroll[^]*"deleted":"Alder Timber"/,
  );
  expect(stdout).toMatch(/Would limit +6/);
});

test('the commands that it prints make the next call fail', async () => {
  expect((await demo.call('jane.doe@desk-assistant', 'search_audit_events')).isError).toBe(false);
  const commands = [...demo.program.stdout.matchAll(/npx mcp-pdp (.*MCP-03)/g)].map((match) => match[1].split(' '));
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
  await expect(fetch(earlier.officeUrl)).rejects.toThrow('fetch failed');
  demo = await startDemo({ calls: 0, dataDir: earlier.dataDir });
  for (const name of ['adminKey', 'callerKeys', 'approverKey']) expect(demo[name]).toEqual(earlier[name]);
  // The six steps in the back office, of which the delete was decided twice, and two searches.
  expect((await demo.client.getSummary()).total).toBe(CALLS + 7 + 2);
  expect((await demo.call('report-bot', 'whoami')).text).toContain('NO_POLICY');
});
