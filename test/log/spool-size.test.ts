import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { v7 } from 'uuid';
import { describe, expect, test } from 'vitest';
import { decide } from '#engine';
import { Spool } from '#spool';
import { temporaryFolder } from '#support/processes';
import { NOON, person, policyOf, role, snapshotOf } from '#support/snapshot';
import { storedFinding } from '../../dist/apps/pdp/decision-log/format.js';
import { Recorder } from '../../dist/apps/pdp/decision-log/write/recorder.js';
import { Unpacker } from '../../dist/apps/pdp/decision-log/write/unpacker.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const CALLERS = 300;
const ROLES = times(200, (n) => `role-${n}`);

const entities = fc
  .sample(fc.array(fc.boolean(), { minLength: 200, maxLength: 200 }), { seed: 1, numRuns: CALLERS })
  .map((has, n) => ({ uid: person(`person-${n}`), parents: ROLES.filter((_, at) => has[at]).map(role) }));

const ANYONE = 'permit (principal, action, resource)';
const ifMember = (n) => `when { principal in Openiam::Role::"${ROLES[n]}" };`;
const POLICIES = {
  'the same results': (n) => policyOf(`permit-${n}`, `${ANYONE};`),
  'results by caller': (n) => policyOf(`permit-${n}`, `${ANYONE} ${ifMember(n)}`),
  'shares by caller': (n) =>
    policyOf(`permit-${n}`, `${ANYONE} ${ifMember(n)}`, { enforcementMode: 'PARTIAL', percentage: 50 }),
  'obligations by caller': (n) =>
    policyOf(`permit-${n}`, `@obligation1("LOG") @obligation1_params("note=n${n}") ${ANYONE} ${ifMember(n)}`),
  'forbids by caller': (n) => policyOf(`forbid-${n}`, `forbid (principal, action, resource) ${ifMember(n)}`),
};

const decided = new Map();

function decisionsUnder(name) {
  if (decided.has(name)) return decided.get(name);
  const snapshot = snapshotOf({ entities });
  for (const policy of times(200, POLICIES[name])) snapshot.policies.put(policy);
  const decisions = entities.map(({ uid }) => {
    const request = { principal: uid, action: 'get_user', arguments: { userId: 'person-1' } };
    return { request, result: decide(snapshot, request, NOON) };
  });
  return decided.set(name, decisions).get(name);
}

/** Each decision is a frame of its own. */
async function spooled(decisions, msApart) {
  const folder = temporaryFolder();
  const spool = new Spool(folder);
  const recorder = new Recorder(spool);
  for (const [n, { request, result }] of decisions.entries()) {
    const now = Math.floor(NOON + n * msApart);
    recorder.appendDecision(v7({ msecs: now }), request, result, 1, now);
    await spool.written();
  }
  const bytes = spool.pendingBytes;
  await spool.close();
  const file = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.spool')),
  );
  return { folder, file, bytes };
}

/** The outcome of each call that a new process would load from `offset` on, into an empty database. */
async function unpacked(folder, offset?) {
  const spool = new Spool(folder);
  if (offset) spool.setAcknowledgedOffset(spool.read().segment, offset);
  const emptyDatabase = { query: async (_, [days]) => days.map((_day, index) => ({ position: index + 1 })) };
  const unpacker = new Unpacker(emptyDatabase);
  const [outcomes, calls] = [new Map(), []];
  for (let batch = spool.read(); batch; batch = spool.read()) {
    for await (const record of unpacker.outcomeRecords(batch, () => {})) {
      const fields = record.split('\t');
      outcomes.set(fields[2], JSON.parse(fields[11]));
    }
    calls.push(...batch.records().filter((record) => record.startsWith('D')));
    spool.acknowledge(batch);
  }
  await spool.close();
  return calls.map((record) => outcomes.get(record.split('\t')[3]));
}

function expectOutcomesOf(decisions, outcomes) {
  const text = ({ policyIds, obligations, shadow, findings }) =>
    JSON.stringify([policyIds, obligations, shadow, findings]);
  expect(outcomes.map(text)).toEqual(
    decisions.map(({ result }) =>
      text({ ...result, findings: result.findings.map((list) => list.map(storedFinding)) }),
    ),
  );
}

describe.each(Object.keys(POLICIES))('200 policies in scope, with %s', (name) => {
  test('a decision takes under 450 bytes of spool at any rate, and unpacks as it was', async () => {
    const decisions = decisionsUnder(name);
    const [slow, fast] = [await spooled(decisions, 1000), await spooled(decisions, 0.1)];
    expect(Math.max(slow.bytes, fast.bytes) / CALLERS).toBeLessThan(450);
    expectOutcomesOf(decisions, await unpacked(fast.folder));
  });
});

describe('forty calls whose outcomes share their parts', () => {
  async function frames() {
    const decisions = decisionsUnder('shares by caller').slice(0, 40);
    const { folder, file } = await spooled(decisions, 1000);
    const bytes = readFileSync(file);
    return { decisions, folder, file, bytes, starts: [...bytes.keys()].filter((at) => bytes[at] === 0x1e) };
  }

  test.each([[[0]], [[1]], [[0, 1, 2]]])('damage to the frames %j loses only their calls', async (damaged) => {
    const { decisions, folder, file, bytes, starts } = await frames();
    for (const frame of damaged) bytes[starts[frame] + 40] ^= 1;
    writeFileSync(file, bytes);
    expectOutcomesOf(
      decisions.filter((_, n) => !damaged.includes(n)),
      await unpacked(folder),
    );
  });

  test('loading goes on after a restart, past every copy of the parts', async () => {
    const { decisions, folder, starts } = await frames();
    expectOutcomesOf(decisions.slice(35), await unpacked(folder, starts[35]));
  });
});
