import { LIMITS, type DecisionRequest } from '#client';
import { scrape } from '#support/metrics';
import { openShop, recalls, shopCall } from '#support/safeguards';
import { startService, type TestService } from '#support/service';
import { times } from '../passes.js';
import { median, type Suite } from '../report.js';
import { decisionLoad } from '../service-setup.js';

/** Never reached, so that every call is counted and written. */
const LIMIT = '@unless_within("calls=1000000000;per=1h")';
const EARLIER_USES = 100;
const CONNECTIONS = 128;

interface Round {
  perSecond: number;
  cpuMicroseconds: number;
  transactions: number;
  callsPerTransaction: number;
}

/** Each pass is a transaction of its own for a counter, and so a use of its own. */
async function fill({ client }: TestService, requests: DecisionRequest[]): Promise<void> {
  for (let use = 0; use < EARLIER_USES; use++) {
    for (let at = 0; at < requests.length; at += LIMITS.batchRequests) {
      const { results } = await client.decideBatch(requests.slice(at, at + LIMITS.batchRequests));
      if (!results.every((result) => 'allowed' in result && result.allowed)) throw new Error('a call was refused');
    }
  }
}

async function measurer(
  service: TestService,
  requests: DecisionRequest[],
): Promise<(seconds: number) => Promise<Round>> {
  const load = await decisionLoad(service, requests);
  return async (seconds) => {
    const before = await scrape(service);
    const { perSecond, requests: count } = await load({ seconds, connections: CONNECTIONS });
    const after = await scrape(service);
    const rise = (name: string): number => after(name) - before(name);
    const transactions = rise('mcp_pdp_state_transaction_calls_count');
    const cpuMicroseconds = (1e6 * rise('process_cpu_seconds_total')) / count;
    return { perSecond, cpuMicroseconds, transactions, callsPerTransaction: count / transactions };
  };
}

export const run: Suite = async function* ({ quick }) {
  const people = quick ? 200 : 10_000;
  const many = `${people.toLocaleString('en-US')} principals`;
  const callsOf = (tool: string, count: number): DecisionRequest[] =>
    times(count, (n) => shopCall(`person-${n}`, tool, { amount: n }));
  const service = await startService({ database: 'postgresql' });
  try {
    await openShop(service.client, {
      one: ['one', LIMIT],
      many: ['many', LIMIT],
      used: ['used', LIMIT],
      names: ['send', '', recalls('payroll')],
    });
    await fill(service, callsOf('used', people));
    const cases = [
      { name: 'under no safeguard', requests: callsOf('browse', people) },
      { name: 'under a limit, one principal', requests: callsOf('one', 1) },
      { name: `under a limit, ${many}`, requests: callsOf('many', people) },
      { name: `under a limit, ${many} with ${EARLIER_USES} uses each`, requests: callsOf('used', people) },
      { name: `that read remembered names, ${many}`, requests: callsOf('send', people) },
    ];
    const measurers = await Promise.all(cases.map(({ requests }) => measurer(service, requests)));
    // The cases take turns, so that all meet the same size of log. The first round warms up.
    const rounds: Round[][] = [];
    for (let round = 0; round < (quick ? 2 : 4); round++) {
      const results: Round[] = [];
      for (const measure of measurers) results.push(await measure(quick ? 1 : 2));
      if (round > 0) rounds.push(results);
    }

    for (const [at, { name }] of cases.entries()) {
      const of = (field: keyof Round): number => median(rounds.map((round) => round[at]![field]));
      yield { name: `calls ${name}`, value: of('perSecond'), unit: '/s' };
      yield { name: "  the node's processor time for each", value: of('cpuMicroseconds'), unit: 'µs' };
      if (at === 0) {
        yield { name: '  state transactions', value: of('transactions'), unit: '', atMost: 0 };
        continue;
      }
      yield { name: '  calls in a transaction', value: of('callsPerTransaction'), unit: '' };
      const share = median(rounds.map((round) => (100 * round[at]!.perSecond) / round[0]!.perSecond));
      yield { name: '  as a share of the plain rate', value: share, unit: '%', atLeast: 25 };
    }
  } finally {
    await service.dispose();
  }
};
