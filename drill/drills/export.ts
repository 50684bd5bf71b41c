import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS, type LogRow } from '#contracts';
import { drained } from '#support/metrics';
import { CLI, temporaryFolder } from '#support/processes';
import { ADMIN_KEY } from '#support/service';
import { msUntil } from '../checks.js';
import { Decisions, forbidAuditGroup } from '../load.js';
import type { Drill, Run } from '../run.js';

/** `mcp-pdp log --cursor-file`, run again and again. Each run has an output file of its own. */
class Exporter {
  readonly runs: { file: string; signal?: NodeJS.Signals }[] = [];
  private readonly folder = temporaryFolder();
  private child: ChildProcess | undefined;

  constructor(
    run: Run,
    private readonly url: string,
  ) {
    run.defer(() => this.child?.kill('SIGKILL'));
  }

  /** Follows until it has written rows and `meanwhile` is done, and is then sent the signal. */
  async follow(signal: NodeJS.Signals, meanwhile: () => Promise<unknown>): Promise<void> {
    const exited = this.start(signal);
    await msUntil(() => statSync(this.runs.at(-1)!.file).size > 0);
    await meanwhile();
    this.child!.kill(signal);
    await exited;
  }

  /** With no signal to wait for, it ends once it has caught up. */
  start(signal?: NodeJS.Signals): Promise<unknown> {
    const file = join(this.folder, `${this.runs.length}.jsonl`);
    this.runs.push({ file, signal });
    const output = openSync(file, 'a');
    const args = [CLI, 'log', '--cursor-file', join(this.folder, 'cursor'), ...(signal ? ['--follow'] : [])];
    const env = { PDP_URL: this.url, PDP_KEY: ADMIN_KEY };
    this.child = spawn(process.execPath, args, { env, stdio: ['ignore', output, 'ignore'] });
    closeSync(output);
    return once(this.child, 'exit');
  }
}

export const drill: Drill = async (run) => {
  const url = await run.database();
  const [near, far] = await Promise.all([run.relay(url), run.relay(url)]);
  const nodes = await Promise.all(
    [near, far].map((relay) => run.node({ DATABASE_URL: relay.url, PDP_SWEEP_SECONDS: '1' })),
  );
  await forbidAuditGroup(...nodes);
  const decisions = new Decisions(run, nodes);
  const exporter = new Exporter(run, nodes[0]!.url);

  await exporter.follow('SIGTERM', () => decisions.progress(50));
  far.cut();
  for (let kill = 0; kill < run.size(60, 4); kill++) await exporter.follow('SIGKILL', () => sleep((kill * 37) % 300));
  await exporter.follow('SIGTERM', async () => {
    near.cut();
    await sleep(run.size(5000, 600));
    near.restore();
    const { file } = exporter.runs.at(-1)!;
    const { size } = statSync(file);
    run.duration('the export goes on after its own outage, in', await msUntil(() => statSync(file).size > size), 3000);
  });
  const late = decisions.answered.size - (await nodes[0]!.client.getSummary()).total;
  run.some('decisions that arrive late', late);
  far.restore();
  await exporter.follow('SIGKILL', () => decisions.progress(50));
  await decisions.stop();
  await drained(...nodes);
  await exporter.start();

  const exported = new Map<string, string>();
  let [repeats, unexplained] = [0, 0];
  for (const [index, { file }] of exporter.runs.entries()) {
    const mayRepeat = exporter.runs[index - 1]?.signal === 'SIGKILL' ? LIMITS.pageItems : 0;
    for (const [place, line] of readFileSync(file, 'utf8').split('\n').slice(0, -1).entries()) {
      const { decisionId } = JSON.parse(line) as LogRow;
      const earlier = exported.get(decisionId);
      if (earlier !== undefined) repeats++;
      if (earlier !== undefined && (place >= mayRepeat || earlier !== line)) unexplained++;
      exported.set(decisionId, line);
    }
  }
  run.some('decisions answered', decisions.answered.size);
  run.none(
    'decisions missing from the export',
    [...decisions.answered.keys()].filter((id) => !exported.has(id)).length,
  );
  run.figure('rows repeated', repeats, '');
  run.none('repeats that differ, or are not in the first page after a kill', unexplained);
};
