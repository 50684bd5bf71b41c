import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { TYPES } from '#contracts';
import { msUntil } from '../checks.js';
import { databasePid } from '#support/service';
import { personCalls } from '../load.js';
import type { Drill } from '../run.js';

const ROUNDS = 20;

export const drill: Drill = async (run) => {
  const node = await run.node();
  const pids = [node.program.child.pid!, databasePid(node)].flatMap((pid) => ['-p', String(pid)]);
  const strace = spawn('strace', ['-f', '-ttt', '-y', '-e', 'trace=fsync,fdatasync', ...pids]);
  run.defer(() => strace.kill());
  let trace = '';
  strace.stderr.setEncoding('utf8').on('data', (text: string) => (trace += text));
  await once(strace, 'spawn');
  await msUntil(() => strace.exitCode !== null || trace.split(' attached').length > 2);
  if (strace.exitCode !== null) throw new Error(trace);
  const flushes = (path: string): number[] =>
    [...trace.matchAll(/(\d+\.\d+) f(?:data)?sync\(\d+<([^>]*)>/g)]
      .filter((match) => match[2]!.includes(path))
      .map((match) => Number(match[1]) * 1000);

  const writes: { sent: number; answered: number }[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const sent = Date.now();
    await node.client.putEntities([{ uid: { type: TYPES.role, id: `role-${round}` } }]);
    writes.push({ sent, answered: Date.now() + 1 });
  }

  const waits: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const sent = Date.now();
    await node.client.decide(personCalls('get_user'));
    const flushed = (): number | undefined => flushes('.spool').find((at) => at >= sent);
    await msUntil(flushed);
    waits.push(flushed()! - sent);
  }

  const wal = flushes('/pg_wal/');
  const unflushed = writes.filter(({ sent, answered }) => !wal.some((at) => at >= sent && at <= answered));
  run.figure('writes to the embedded database', ROUNDS, '');
  run.none('answered with no fsync of the write-ahead log', unflushed.length);
  run.duration('from a decision to the flush of the spool, at most', Math.max(...waits), 250);
};
