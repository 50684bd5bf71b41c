import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { temporaryFolder } from '#support/processes';
import type { TestService } from '#support/service';
import { checkLog, healthStatus, metric, msUntil, residentMb } from '../checks.js';
import { Decisions, FORBIDDEN_CALL, forbidAuditGroup } from '../load.js';
import type { Drill, Run } from '../run.js';

const DISK_BYTES = 32 * 1024 * 1024;

export const drill: Drill = async (run) => {
  const dataDir = temporaryFolder();
  const spool = join(dataDir, 'spool');
  mkdirSync(spool, { mode: 0o700 });
  const mounted = spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'tmpfs', spool]).status === 0;
  const database = await run.relay(await run.database());
  // Clean-ups run last first, and the node's removes the folder.
  const unmount = (): unknown => mounted && spawnSync('umount', ['--lazy', spool]);
  run.defer(unmount);
  const env = {
    DATABASE_URL: database.url,
    PDP_DATA_DIR: dataDir,
    PDP_SPOOL_BYTES: String(run.size(2 ** 21, 2 ** 18)),
  };
  const node = await run.node(env);
  run.defer(unmount);
  await forbidAuditGroup(node);
  const decisions = new Decisions(run, [node], 16, 1);

  await decisions.progress(200);
  database.cut();
  await refusesUntil(run, 'spool full', /is full/, node, decisions, () => database.restore());
  run.none('spool full: decisions that failed for another cause', decisions.failedExcept('LOG_UNAVAILABLE'));

  // From here on the disk is smaller than the spool.
  await node.program.stop('SIGKILL');
  delete node.env.PDP_SPOOL_BYTES;
  await node.start();

  await decisions.progress(200);
  database.cut();
  await decisions.progress(50);
  const makeRoom = mounted ? fillDisk(spool) : limitFileSize(node);
  await refusesUntil(run, mounted ? 'disk full' : 'file size limit', /ENOSPC|EFBIG/, node, decisions, () => {
    makeRoom();
    database.restore();
  });

  await decisions.progress(200);
  database.cut();
  await decisions.progress(100);
  await node.program.stop('SIGKILL');
  tearLastRecord(spool);
  database.restore();
  await node.start();
  await decisions.progress(200);
  await checkLog(run, [node], decisions);
  run.none('decisions that failed for another cause', decisions.failedExcept('LOG_UNAVAILABLE', 'UNREACHABLE'));
  run.some('torn record: bytes set aside', await metric(node, 'mcp_pdp_spool_set_aside_bytes_total'));
};

async function refusesUntil(
  run: Run,
  label: string,
  cause: RegExp,
  node: TestService,
  decisions: Decisions,
  repair: () => void,
): Promise<void> {
  const refusals = (): number => decisions.failures.get('LOG_UNAVAILABLE') ?? 0;
  const before = refusals();
  await msUntil(async () => refusals() > before && (await healthStatus(node, 'ready')) === 503);
  const memory = await residentMb(node);
  await sleep(run.size(20_000, 1000));
  run.some(`${label}: decisions refused with 503`, refusals() - before);
  run.figure(`${label}: growth of memory meanwhile`, (await residentMb(node)) - memory, 'MB', { atMost: 64 });
  await assert.rejects(node.client.decideBatch(Array(100).fill(FORBIDDEN_CALL)), cause);
  assert.equal(await healthStatus(node, 'live'), 200);
  repair();
  run.duration(
    `${label}: ready again after`,
    await msUntil(async () => (await healthStatus(node, 'ready')) === 200),
    3000,
  );
  const newest = [...decisions.answered.keys()].at(-1)!;
  await msUntil(() => node.client.getDecision(newest));
}

function fillDisk(folder: string): () => void {
  const filler = join(folder, 'filler');
  assert.throws(() => writeFileSync(filler, Buffer.alloc(DISK_BYTES)), { code: 'ENOSPC' });
  return () => rmSync(filler);
}

/** For a user who may not mount. Writes fail part-way, as they do on a full disk. */
function limitFileSize({ program }: TestService): () => void {
  const limit = (bytes: string): void =>
    void execFileSync('prlimit', [`--pid=${program.child.pid}`, `--fsize=${bytes}:`]);
  limit('40');
  return () => limit('unlimited');
}

/** What a crash in the middle of a write leaves: the start of a frame, and not its end. */
function tearLastRecord(folder: string): void {
  const segments = readdirSync(folder).filter((name) => name.endsWith('.spool'));
  const contents = segments.toSorted().map((name) => ({ name, bytes: readFileSync(join(folder, name)) }));
  const { name, bytes } = contents.findLast((segment) => segment.bytes.length > 0)!;
  appendFileSync(join(folder, name), bytes.subarray(0, 60));
}
