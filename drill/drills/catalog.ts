import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable, pipeline } from 'node:stream';
import { LIMITS, type Catalog } from '#contracts';
import { checkLog, msUntil } from '../checks.js';
import { Decisions, codeOf, forbidAuditGroup, personCalls } from '../load.js';
import type { Drill } from '../run.js';

const GROUP = 'openiam:mcp:audit:read';
/** Only the fetched catalog has this tool, so the seeded one can't pass for it. */
const FETCHED_TOOL = 'export_audit_events';

type Answer = (response: ServerResponse) => void;

const json =
  (body: unknown): Answer =>
  (response) =>
    response.end(JSON.stringify(body));

const FAULTS: Record<string, Answer> = {
  down: (response) => response.destroy(),
  'status 500': (response) => response.writeHead(500).end(),
  'no body': (response) => response.end(),
  'no tools': json({ tools: [] }),
  'a login page': (response) => response.end('<!doctype html><title>Sign in</title>'),
  'cut short': (response) => response.end('{"tools":[{"name":"whoami","group":"openiam:mcp:identity:read"},{"na'),
  'not UTF-8': (response) => response.end(Buffer.from('{"tools":[{"name":"\xff","group":"g"}]}', 'latin1')),
  'tools with no group': json({ tools: [{ name: FETCHED_TOOL }] }),
  'too many tools': json({
    tools: Array.from({ length: LIMITS.catalogTools + 1 }, (_, index) => ({ name: `tool_${index}`, group: GROUP })),
  }),
  '1 GiB': (response) => pipeline(Readable.from(Array(1024).fill(Buffer.alloc(2 ** 20, ' '))), response, () => {}),
};

const slow: Answer = (response) => void response.write('{"tools":[');

export const drill: Drill = async (run) => {
  let answer = FAULTS.down!;
  const server = createServer((_request, response) => answer(response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  run.defer(() => server.close().closeAllConnections());
  const node = await run.node({
    DATABASE_URL: await run.database(),
    PDP_CATALOG_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/.well-known/mcp-catalog`,
  });
  const { client } = node;
  await forbidAuditGroup(node);
  const decisions = new Decisions(run, [node]);

  const { umbrella, groups, tools } = await client.getCatalog('default');
  const good: Catalog = { umbrella, groups, tools: [...tools, { name: FETCHED_TOOL, group: GROUP }] };
  const refuses = async (tool: string): Promise<boolean> =>
    (await client.decide(personCalls(tool))).reason === 'FORBIDDEN';
  answer = json(good);
  await msUntil(() => refuses(FETCHED_TOOL));

  let allowed = 0;
  const faults = Object.entries(run.short ? FAULTS : { ...FAULTS, slow });
  for (const [name, fault] of faults) {
    answer = fault;
    const outcome = await client.refreshCatalog().then(() => 'accepted', codeOf);
    assert.match(outcome, /^(CATALOG_UNAVAILABLE|INVALID_CATALOG|LIMIT_EXCEEDED)$/, `${name}: ${outcome}`);
    await decisions.progress(20);
    allowed += Number(!(await refuses(FETCHED_TOOL)));
  }
  run.none('decisions that failed', decisions.failedExcept());

  const atStart = [slow, ...faults.map(([, fault]) => fault).slice(0, run.size(Infinity, 1))];
  for (const fault of atStart) {
    answer = fault;
    await node.program.stop();
    await node.start();
    await decisions.progress(100);
    allowed += Number(!(await refuses(FETCHED_TOOL)));
  }
  run.figure('kinds of bad answer', faults.length, '');
  run.figure('restarts during one', atStart.length, '');
  run.none(`times that a forbid on the tool's group stopped refusing`, allowed);

  answer = json({ ...good, tools: [...good.tools, { name: 'purge_audit_events', group: GROUP }] });
  await client.refreshCatalog();
  assert.ok(await refuses('purge_audit_events'), 'a good catalog is taken again');
  await checkLog(run, [node], decisions);
};
