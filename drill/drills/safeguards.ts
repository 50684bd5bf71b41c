import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { TYPES, type DecisionAnswer, type DecisionRequest } from '#contracts';
import { metric } from '#support/metrics';
import { openShop, recalls, remembers, shopCall } from '#support/safeguards';
import type { TestService } from '#support/service';
import { times } from '../../bench/passes.js';
import { msUntil } from '../checks.js';
import { Workers } from '../load.js';
import type { Drill, Run } from '../run.js';

const LIMIT = 100;
const BUDGET = 500;
/** Under the faults each principal makes this many calls, so that some limit is always filling up. */
const CALLS_PER_PRINCIPAL = 300;
const TIMEOUT_MS = 30_000;

type Nodes = [TestService, ...TestService[]];

export const drill: Drill = async (run) => {
  const database = await run.relay(await run.database());
  const nodes = await run.cluster(3, { DATABASE_URL: database.url });
  const minRevision = await openShop(nodes[0].client, {
    search: ['search', `@unless_within("calls=${LIMIT};per=1h")`],
    refund: ['refund', `@unless_within("sum=amount;max=${BUDGET};per=1h")`],
    delete: ['delete', '@unless_approved("by=group:security")'],
    'bank-a': ['bank_a', remembers('a')],
    'bank-b': ['bank_b', remembers('b')],
    'not-after-b': ['bank_a', '', recalls('b')],
    'not-after-a': ['bank_b', '', recalls('a')],
  });
  for (const { client } of nodes) await client.decide({ ...shopCall('sam', 'browse'), minRevision });

  await race(run, nodes);
  await remember(run, nodes);

  const survivors = nodes.slice(0, 2);
  const load = new CoveredLoad(run, nodes);
  const uncovered = new Workers(run, 2, 5, (n) => decideOn(survivors, n, shopCall('sam', 'browse')));
  for (let round = 0; round < run.size(10, 1); round++) {
    await load.progress();
    await nodes[2]!.program.stop('SIGKILL');
    await nodes[2]!.start();
  }
  for (const [fault, label] of [
    ['cut', 'cut'],
    ['freeze', 'frozen'],
  ] as const) {
    await load.progress();
    const before = { uncovered: uncovered.succeeded, refused: load.refused };
    load.calls.slowestMs = uncovered.slowestMs = 0;
    database[fault]();
    await Promise.all([sleep(run.size(15_000, 300)), msUntil(() => load.refused > before.refused + 30)]);
    run.duration(`${label}: slowest 503 for a covered call`, load.calls.slowestMs, 2500);
    run.some(`${label}: uncovered calls answered meanwhile`, uncovered.succeeded - before.uncovered);
    run.duration(`${label}: slowest uncovered call`, uncovered.slowestMs, 500);
    database.restore();
    const search = (n: number): Promise<unknown> => decideOn(nodes, n, shopCall('after', 'search'));
    const recovery = await msUntil(() => Promise.all(times(nodes.length, search)));
    run.duration(`${label}: every node serves covered calls again after`, recovery, 7000);
  }
  await load.progress();
  await Promise.all([load.check(), uncovered.stop()]);
  run.none('uncovered calls that failed', uncovered.failedExcept());
};

function decideOn(nodes: TestService[], n: number, request: DecisionRequest): Promise<DecisionAnswer> {
  return nodes[n % nodes.length]!.client.decide(request, { timeoutMs: TIMEOUT_MS });
}

function spread(nodes: Nodes, requests: DecisionRequest[]): Promise<DecisionAnswer[]> {
  return pLimit(48).map(requests, (request, n) => decideOn(nodes, n, request));
}

const allowedIn = (answers: DecisionAnswer[]): number => answers.filter(({ allowed }) => allowed).length;
const amountOf = (n: number): number => 0.25 + ((n * 7) % 11);
const exactly = (value: number): { atLeast: number; atMost: number } => ({ atLeast: value, atMost: value });

async function usedBy({ client }: TestService, id: string, policyId: string): Promise<number> {
  const { limits } = await client.getUsage({ type: TYPES.human, id });
  return limits.find((limit) => limit.policyId === policyId)?.used ?? 0;
}

async function race(run: Run, nodes: Nodes): Promise<void> {
  await spread(
    nodes,
    times(60, () => shopCall('ann', 'browse')),
  );
  const transactions = await Promise.all(nodes.map((node) => metric(node, 'mcp_pdp_state_transaction_seconds_count')));
  run.none('state transactions made for uncovered calls', Math.max(...transactions));

  const searches = await spread(
    nodes,
    times(1000, () => shopCall('ann', 'search')),
  );
  run.figure(`allowed of 1,000 racing calls, under a limit of ${LIMIT}`, allowedIn(searches), '', exactly(LIMIT));

  const refunds = await spread(
    nodes,
    times(200, (n) => shopCall('ann', 'refund', { amount: amountOf(n) })),
  );
  const spent = refunds.reduce((sum, { allowed }, n) => sum + (allowed ? amountOf(n) : 0), 0);
  run.figure(`spent of a budget of ${BUDGET}`, spent, '', { atLeast: BUDGET - amountOf(3), atMost: BUDGET });
  run.none('spent and not counted, or the reverse', Math.abs(spent - (await usedBy(nodes[0], 'ann', 'refund'))));

  const deletes = times(30, () => shopCall('ann', 'delete'));
  const ids = new Set((await spread(nodes, deletes)).map(({ approval }) => approval!.id));
  run.figure('approval requests made by 30 racing repeats', ids.size, '', exactly(1));
  await nodes[0].client.approve([...ids][0]!);
  run.figure('calls that one approval allowed', allowedIn(await spread(nodes, deletes)), '', exactly(1));
}

async function remember(run: Run, nodes: Nodes): Promise<void> {
  const people = run.size(500, 30);
  let missed = 0;
  for (let n = 0; n < people; n++) {
    await decideOn(nodes, n, shopCall(`reader-${n}`, 'bank_a'));
    if ((await decideOn(nodes, n + 1, shopCall(`reader-${n}`, 'bank_b'))).reason !== 'FORBIDDEN') missed++;
  }
  run.none('next calls on another node that missed a remembered name', missed);

  const rivals = times(2 * people, (n) => shopCall(`rival-${n >> 1}`, n % 2 ? 'bank_a' : 'bank_b'));
  const answers = await spread(nodes, rivals);
  const passed = times(people, (n) => allowedIn(answers.slice(2 * n, 2 * n + 2)));
  run.none('races of two exclusive calls that did not allow just one', passed.filter((count) => count !== 1).length);
}

interface Tally {
  id: string;
  tool: 'search' | 'refund';
  allowed: number;
  /** The amounts of the calls that got no decision. */
  unanswered: number;
}

/** Limited calls and approved calls on all nodes, with a record of what the callers were told. */
class CoveredLoad {
  readonly calls: Workers;
  private readonly approvals: Workers;
  private readonly tallies = new Map<string, Tally>();
  private reusedApprovals = 0;

  constructor(
    private readonly run: Run,
    private readonly nodes: Nodes,
  ) {
    this.calls = new Workers(run, 12, 2, (n) => this.call(n));
    this.approvals = new Workers(run, 2, 2, (n) => this.approve(n));
  }

  get refused(): number {
    return this.calls.failures.get('STATE_UNAVAILABLE') ?? 0;
  }

  async progress(): Promise<void> {
    await Promise.all([this.calls.progress(this.run.size(1000, 130)), this.approvals.progress(2)]);
  }

  async check(): Promise<void> {
    const { run, calls, approvals } = this;
    await Promise.all([calls.stop(), approvals.stop()]);
    const counts = await pLimit(4).map(this.tallies.values(), async (tally) => ({
      ...tally,
      used: await usedBy(this.nodes[0], tally.id, tally.tool),
    }));
    const count = (test: (each: (typeof counts)[number]) => boolean): number => counts.filter(test).length;
    run.some(
      'counters that had calls without an answer',
      count(({ unanswered }) => unanswered > 0),
    );
    run.none(
      'counters over their limit',
      count(({ tool, used }) => used > (tool === 'search' ? LIMIT : BUDGET)),
    );
    run.none(
      'counters that lack an allowed call',
      count(({ used, allowed }) => used < allowed),
    );
    run.none(
      'counters with a refused call',
      count(({ used, allowed, unanswered }) => used > allowed + unanswered),
    );
    run.figure(
      'counters with a call whose answer was lost',
      count(({ used, allowed }) => used > allowed),
      '',
    );
    run.none('approvals that allowed several calls', this.reusedApprovals);
    run.none('covered calls that failed for another cause', calls.failedExcept('STATE_UNAVAILABLE', 'UNREACHABLE'));
    const causes = ['STATE_UNAVAILABLE', 'DATABASE_UNAVAILABLE', 'UNREACHABLE'];
    run.none('approvals that failed for another cause', approvals.failedExcept(...causes));
  }

  private async call(n: number): Promise<void> {
    const id = `caller-${Math.floor(n / CALLS_PER_PRINCIPAL)}`;
    const [tool, amount] = n % 2 ? (['search', 1] as const) : (['refund', amountOf(n)] as const);
    const tally = this.tallies.get(id + tool) ?? { id, tool, allowed: 0, unanswered: 0 };
    this.tallies.set(id + tool, tally);
    tally.unanswered += amount;
    const { allowed } = await decideOn(this.nodes, n, shopCall(id, tool, { amount }));
    tally.unanswered -= amount;
    if (allowed) tally.allowed += amount;
  }

  private async approve(n: number): Promise<void> {
    const request = shopCall(`asker-${n}`, 'delete');
    await this.nodes[0].client.approve((await decideOn(this.nodes, n, request)).approval!.id);
    const repeats = await Promise.allSettled(times(6, (at) => decideOn(this.nodes, at, request)));
    if (repeats.filter((each) => each.status === 'fulfilled' && each.value.allowed).length > 1) this.reusedApprovals++;
  }
}
