import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, Program } from '#support/processes';
import type { TestService } from '#support/service';
import { elapsedMs, median } from '../bench/report.js';
import { checkLog, checkWrites } from './checks.js';
import { Decisions, Writes, forbidAuditGroup } from './load.js';
import type { Run } from './run.js';

/** One way to end a node that is under load. */
export type Crash = (decisions: Decisions) => Promise<unknown>;

export function randomPause(maxMs: number): Promise<void> {
  return sleep(randomInt(Math.ceil(maxMs)));
}

/** Kills the node, and then its successor while that is starting or recovering. */
export function twiceInARow(node: TestService, startMs: number): Crash {
  return async () => {
    await node.program.stop('SIGKILL');
    const successor = new Program([CLI, 'serve'], { env: node.env });
    await randomPause(startMs);
    await successor.stop('SIGKILL');
  };
}

/** Takes the crashes in turn, each at a random moment, and then looks for everything that was answered. */
export async function survive(run: Run, node: TestService, rounds: number, crashes: Crash[]): Promise<void> {
  await forbidAuditGroup(node);
  const decisions = new Decisions(run, [node]);
  const writes = new Writes(run, [node], 2, 20);
  const restarts: number[] = [];
  for (let round = 0; round < rounds; round++) {
    await Promise.all([decisions.progress(50), writes.progress(2)]);
    await randomPause(500);
    await crashes[round % crashes.length]!(decisions);
    restarts.push(await elapsedMs(() => node.start()));
  }
  await writes.stop();
  run.figure('crashes, each followed by an unaided start', rounds, '');
  run.figure('start after a crash, median', median(restarts), 'ms');
  run.figure('decisions logged whose answer the crash cut off', await checkLog(run, [node], decisions), '');
  await checkWrites(run, node, writes);
  run.none('decisions that failed while the node was up', decisions.failedExcept('UNREACHABLE'));
  run.none('writes that failed for another cause', writes.failedExcept('UNREACHABLE', 'DATABASE_UNAVAILABLE'));
}
