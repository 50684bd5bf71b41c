import { join } from 'node:path';
import fc from 'fast-check';
import { v7 } from 'uuid';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { MCP_DEFAULTS } from '#contracts';
import { combine } from '#engine';
import { Spool } from '#spool';
import { temporaryFolder } from '#support/processes';
import { Database } from '../../dist/apps/pdp/database/database.js';
import { DAY_MS } from '../../dist/apps/pdp/decision-log/days.js';
import { parseCallLine } from '../../dist/apps/pdp/decision-log/format.js';
import { callPages } from '../../dist/apps/pdp/decision-log/read/call-pages.js';
import { LogSearch } from '../../dist/apps/pdp/decision-log/read/log-search.js';
import { LogTables } from '../../dist/apps/pdp/decision-log/read/log-tables.js';
import { selectionOf } from '../../dist/apps/pdp/decision-log/read/selection.js';
import { Drainer } from '../../dist/apps/pdp/decision-log/write/drainer.js';
import { Recorder } from '../../dist/apps/pdp/decision-log/write/recorder.js';
import { Settings } from '../../dist/apps/pdp/settings.js';
import { Logger } from '../../dist/apps/pdp/telemetry/logger.js';

const ODD_TEXT = 'tab\t line\n "quote" \\ \0 \ud800';
const NOW = Date.now();

const RULES = Array.from({ length: 25 }, (_, n) => ({
  id: `policy-${n}`,
  version: 1,
  effect: n % 2 ? 'permit' : 'forbid',
  priority: n,
  enforcementMode: 'PARTIAL',
  percentage: 50,
  obligations: n === 1 ? [{ type: 'MASK', params: { fields: 'a' }, mandatory: false, policyId: 'policy-1' }] : [],
}));

function usualCall() {
  const call = {
    principal: { type: 'Person', id: 'a' },
    resource: { type: 'Person', id: 'b' },
    actionType: 'MCP_TOOL',
    action: 'a',
    mcp: { ...MCP_DEFAULTS },
    allowedByDefault: true,
  };
  const findings = [RULES.map((rule) => ({ rule, governs: true, result: 'NOT_HELD' }))];
  return { at: NOW, revision: 1, request: { mcp: {} }, call, findings };
}

function otherValues(value) {
  if (typeof value === 'boolean') return [!value];
  return Array.isArray(value) ? [[''], ['a', 'b'], ['a,b'], ['', ODD_TEXT]] : [ODD_TEXT];
}

/** Each changes one fact. A new `mcp` field is covered already; any other needs a line here and one in `expectedEntry`. */
const CHANGES = [
  (input) => (input.at -= DAY_MS),
  (input) => input.revision++,
  ({ request }) => (request.gateMode = 'SHADOW'),
  ({ request }) => (request.invokingSystem = ODD_TEXT),
  ({ request }) => (request.entities = [{ uid: { type: 'Openiam::Group', id: 'g' } }]),
  ({ request }) => (request.context = { a: 1 }),
  ({ call }) => (call.refusal = 'AGENT_REFUSED'),
  ({ call }) => (call.refusesObligations = true),
  ({ call }) => (call.alreadyCounted = true),
  ({ call }) => (call.allowedByDefault = false),
  ({ call }) => (call.agentId = ODD_TEXT),
  ({ call }) => (call.actionType = 'Action'),
  ({ call }) => (call.action = ODD_TEXT),
  ({ call }) => (call.principal.type = 'Other'),
  ({ call }) => (call.principal.id = ODD_TEXT),
  ({ call }) => (call.resource.type = 'Other'),
  ({ call }) => (call.resource.id = ODD_TEXT),
  ({ call }) => (call.targets = [{ kind: 'file', value: ODD_TEXT }]),
  ({ findings }) => findings.push([]),
  ({ findings }) => findings.push(findings[0].splice(9)),
  ({ findings }) => (findings[0][0].rule = { ...RULES[0], version: 2 }),
  ...Object.entries(MCP_DEFAULTS).flatMap(([name, value]) => [
    ...otherValues(value).map((other) => (input) => (input.call.mcp[name] = other)),
    ({ request }) => (request.mcp[name] = value),
  ]),
  ...RULES.flatMap((_, n) =>
    [{ governs: false }, { result: 'HELD' }, { result: 'ERROR' }].map(
      (change) => (input) => Object.assign(input.findings.flat()[n], change),
    ),
  ),
];

function expectedEntry({ at, revision, request, call, findings, verdict }) {
  return {
    ...verdict,
    timestamp: new Date(at).toISOString(),
    revision,
    principal: call.principal,
    agentId: call.agentId ?? (call.mcp.agentNhiId || undefined),
    actionType: call.actionType,
    action: call.action,
    resource: call.resource,
    targets: call.targets,
    mcp: call.mcp,
    mcpSent: Object.keys(MCP_DEFAULTS).filter((name) => name in request.mcp),
    invokingSystem: request.invokingSystem ?? (call.actionType === 'MCP_TOOL' ? 'mcp' : 'api'),
    gateMode: request.gateMode ?? 'ENFORCE',
    ...(call.alreadyCounted && { alreadyCounted: true }),
    policies: findings.flat().map(({ rule: { id, version }, governs, result }) => ({ id, version, governs, result })),
  };
}

const calls = new Map();
let database;

beforeAll(async () => {
  const settings = new Settings({ PDP_DATA_DIR: temporaryFolder() });
  const logger = new Logger(settings);
  database = await Database.open(settings, logger, () => {});
  const spool = new Spool(join(settings.dataDir, 'spool'));
  const recorder = new Recorder(spool);
  const combinations = fc.sample(fc.subarray(CHANGES, { maxLength: 4 }), { seed: 6, numRuns: 300 });
  for (const changes of [[], ...CHANGES.map((change) => [change]), ...combinations]) {
    const input = usualCall();
    for (const change of changes) change(input);
    const { at, revision, request, call, findings } = input;
    const verdict = combine(call, findings, ({ governs }) => governs);
    const id = v7({ msecs: at });
    recorder.appendDecision(id, request, { ...verdict, call, findings }, revision, at);
    calls.set(id, { ...input, verdict });
  }
  await spool.written();
  await new Drainer(spool, database, 90, logger.log).stop(60_000);
  await spool.close();
});
afterAll(() => database?.close());

test('calls that differ in any one fact read back with their own facts', async () => {
  const entries = await new LogSearch(new LogTables(database)).newest(selectionOf({}), 1000);
  expect(entries).toHaveLength(calls.size);
  for (const entry of entries) expect(entry).toMatchObject(expectedEntry(calls.get(entry.decisionId)));
});

test('so do the facts that only replay and impact read', async () => {
  let count = 0;
  for await (const { lines, outcomes } of callPages(new LogTables(database), selectionOf({}))) {
    for (const { id, outcomeId } of lines.map(parseCallLine)) {
      const { request, call, findings } = calls.get(id);
      const outcome = outcomes.get(outcomeId);
      expect(outcome).toMatchObject({ hadEntities: 'entities' in request, hadContext: 'context' in request });
      for (const name of ['refusal', 'allowedByDefault', 'refusesObligations']) expect(outcome[name]).toBe(call[name]);
      expect(outcome.findings.map((list) => list.length)).toEqual(findings.map((list) => list.length));
      count++;
    }
  }
  expect(count).toBe(calls.size);
});
