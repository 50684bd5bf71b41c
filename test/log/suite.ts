import { afterAll, beforeAll } from 'vitest';
import { LogTraffic } from '#support/log-traffic';
import { startService } from '#support/service';
import { filterCases } from './filter-cases.ts';
import { feedCases } from './feed-cases.ts';
import { queryCases } from './query-cases.ts';
import { restartCases } from './restart-cases.ts';
import { rolloutCases } from './rollout-cases.ts';

/** What the log, impact and replay promise on either database. The cases share one service, and run in order. */
export function logSuite(database) {
  const context = { traffic: new LogTraffic(40, 12) };
  beforeAll(async () => {
    context.service = await startService({ database });
    await context.traffic.loadCompany(context.service.client);
  });
  afterAll(() => context.service?.dispose());
  queryCases(context);
  rolloutCases(context);
  feedCases(context);
  restartCases(context);
  filterCases(context);
}
