import type { PdpClient } from '#client';
import { startService } from '#support/service';
import { fillLog } from '../fill-log.js';
import { FILTERS, FileTraffic, TARGET_FILTERS, firstPageMs, impactMs, prepareTraffic } from '../log-queries.js';
import { median, type Suite } from '../report.js';

const HOURS = 23;
const ALL_FILTERS = Object.entries({ ...FILTERS, ...TARGET_FILTERS });

interface Times {
  pages: number[];
  typical: number;
  slowest: number;
  impact: number;
}

async function measure(client: PdpClient): Promise<Times> {
  const pages: number[] = [];
  for (const [, filter] of ALL_FILTERS) pages.push(await firstPageMs(client, filter));
  return { pages, typical: median(pages), slowest: Math.max(...pages), impact: await impactMs(client) };
}

export const run: Suite = async function* ({ quick }) {
  const small = quick ? 5000 : 500_000;
  const service = await startService({ database: 'postgresql' });
  try {
    const { client } = service;
    const traffic = await prepareTraffic(client, quick, FileTraffic);
    const until = Date.now();
    await fillLog(service, { calls: small, hours: HOURS, until, traffic });
    await measure(client);
    const before = await measure(client);
    // The same hours get ten times the calls, so that no query can skip the new ones as old.
    await fillLog(service, { calls: 9 * small, hours: HOURS, until, traffic });
    const after = await measure(client);

    for (const [calls, { typical, slowest, impact }] of [
      [small, before],
      [10 * small, after],
    ] as const) {
      const size = `${calls.toLocaleString('en-US')} calls`;
      yield { name: `first page, median filter, ${size}`, value: typical, unit: 'ms' };
      yield { name: `first page, slowest filter, ${size}`, value: slowest, unit: 'ms', atMost: 100 };
      yield { name: `impact, ${size}`, value: impact, unit: 'ms' };
    }
    yield { name: 'first page with ten times the calls', value: after.typical / before.typical, unit: 'x', atMost: 2 };
    for (const [index, [name, { target, reason, refusedBy }]] of ALL_FILTERS.entries()) {
      if ((target ?? reason ?? refusedBy) === undefined) continue;
      const [few, many] = [before.pages[index]!, after.pages[index]!];
      yield { name: `first page: ${name}, at the larger size`, value: many, unit: 'ms', atMost: 100 };
      yield { name: `first page: ${name}, with ten times the calls`, value: many / few, unit: 'x' };
    }
    yield { name: 'impact with ten times the calls', value: after.impact / before.impact, unit: 'x', atMost: 10 };
  } finally {
    await service.dispose();
  }
};
