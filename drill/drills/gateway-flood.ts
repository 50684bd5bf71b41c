import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS } from '#contracts';
import { addAgent } from '#support/gateway';
import { elapsedMs, median, percentile } from '../../bench/report.js';
import { msUntil, scrape } from '../checks.js';
import { GROUP, SERVER, echo, gatewayFor } from '../gateway.js';
import { send } from '../http.js';
import { Workers } from '../load.js';
import type { Drill } from '../run.js';

/** Leaves room for the rest of the decision request. */
const LARGEST_TEXT = 'x'.repeat(LIMITS.requestBytes - 4096);

export const drill: Drill = async (run) => {
  const node = await run.node({ DATABASE_URL: await run.database() });
  const gateway = await gatewayFor(run, node, { config: { pdp: { timeoutMs: run.size(undefined, 10_000) } } });
  const [flooder, neighbour] = [await addAgent(node, 'flooder', [GROUP]), await addAgent(node, 'neighbour', [GROUP])];
  await msUntil(async () => (await echo(gateway, neighbour)) === 'OK');

  const params = { name: 'echo', arguments: { text: LARGEST_TEXT } };
  const largest = Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }));
  const agent = new Agent({ keepAlive: true });
  run.defer(() => agent.destroy());
  let served = 0;
  const flood = new Workers(run, run.size(32, 12), 0, async () => {
    const { text } = await send(gateway.urlOf(SERVER), { key: flooder, body: largest, agent });
    if (text.includes('"result"')) served++;
    else await sleep(100);
  });

  const latencies: number[] = [];
  let unserved = 0;
  const ordinary = new Workers(run, 4, 10, async () => {
    latencies.push(await elapsedMs(async () => (await echo(gateway, neighbour)) === 'OK' || unserved++));
  });
  let [breakerOpen, peakBytes] = [0, 0];
  const watcher = new Workers(run, 1, 200, async () => {
    const metric = await scrape(gateway);
    breakerOpen += metric('mcp_pdp_gate_breaker_open');
    peakBytes = Math.max(peakBytes, metric('process_resident_memory_bytes'));
  });

  await Promise.all([sleep(run.size(20_000, 3000)), msUntil(() => served > 0), ordinary.progress(20)]);
  await Promise.all([flood.stop(), ordinary.stop(), watcher.stop()]);
  run.some('4 MiB calls sent', flood.succeeded);
  run.some('4 MiB calls served', served);
  run.some("another caller's calls", latencies.length);
  run.none("another caller's calls not served", unserved);
  run.duration("another caller's call, median", median(latencies), 100);
  run.duration("another caller's call, 99th percentile", percentile(latencies, 0.99), 1000);
  run.none('times the breaker was seen open', breakerOpen);
  run.figure("the gateway's memory at its peak", peakBytes / 1e6, 'MB', { atMost: 1000 });
};
