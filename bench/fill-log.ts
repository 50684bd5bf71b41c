import { LogTraffic, decideAndLog } from '#support/log-traffic';
import { sql } from '#support/postgres';
import { eventually } from '#support/processes';
import type { TestService } from '#support/service';
import { DAY_MS, dateOf, dayOf } from '../apps/pdp/decision-log/days.js';
import { Partitions } from '../apps/pdp/decision-log/write/partitions.js';
import pg from 'pg';

const REAL_CALLS = 40_000;
const INDEXING_MS = 1_800_000;

export interface FillOptions {
  /** The calls to add. */
  calls: number;
  /** They are spread evenly over this many hours, up to `until`. */
  hours?: number;
  until?: number;
  /** The default is 10,000 people and 500 agents, which are then written to the directory. */
  traffic?: LogTraffic;
}

/**
 * Adds calls to the log of a service on PostgreSQL. Some are really decided, now, by the service's policies; the
 * database copies those back in time for the rest, which is several times quicker than deciding them all.
 */
export async function fillLog(
  service: TestService,
  { calls, hours = 23, until = Date.now(), traffic }: FillOptions,
): Promise<void> {
  const url = service.env.DATABASE_URL!;
  const source = traffic ?? new LogTraffic(10_000, 500);
  if (!traffic) await source.loadCompany(service.client);
  const real = await decideAndLog(service.client, source.calls(Math.min(calls, REAL_CALLS)));
  const copies = calls - real.length;
  const since = until - hours * 3_600_000;

  const client = new pg.Client(url);
  await client.connect();
  try {
    const partitions = new Partitions(
      {
        query: async <Measurement>(text: string, values?: unknown[]) =>
          (await client.query(text, values)).rows as Measurement[],
        withClient: (work) => work(client as pg.PoolClient),
      },
      0,
    );
    await client.query(
      `CREATE TEMPORARY TABLE originals AS
       SELECT row_number() OVER (ORDER BY id) - 1 AS n, * FROM log_calls WHERE id BETWEEN $1 AND $2`,
      [real[0]!.decisionId, real.at(-1)!.decisionId],
    );
    for (let time = since; dayOf(time) <= dayOf(until); time += DAY_MS) {
      await partitions.create(dayOf(time));
      await client.query(
        `INSERT INTO log_outcomes
         SELECT $1, id, decided, allowed, decision, shadow_decision, gate_mode, invoking_system, action, named_policies, body, reason
         FROM log_outcomes WHERE id IN (SELECT outcome FROM originals) ON CONFLICT DO NOTHING`,
        [dateOf(dayOf(time))],
      );
    }
    for (let done = 0; done < copies; done += real.length) {
      await client.query(
        `INSERT INTO log_calls
         SELECT (lpad(to_hex(ms), 12, '0') || substr(id::text, 15))::uuid, to_timestamp(ms::float8 / 1000), outcome, revision,
           agent, principal, resource, client, client_origin, provider, sponsor, argument_digest,
           argument_names, sponsor_roles, targets
         FROM originals, LATERAL (SELECT ($1::float8 + n * $2::float8)::bigint AS ms) moved WHERE n < $3`,
        [since + ((until - since) * done) / copies, (until - since) / copies, copies - done],
      );
    }
  } finally {
    await client.end();
  }
  await eventually(async () => (await sql(url, 'SELECT FROM log_unindexed LIMIT 1')).length === 0, INDEXING_MS);
  await sql(url, 'ANALYZE');
}
