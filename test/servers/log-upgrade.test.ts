import { afterAll, beforeAll, expect, test } from 'vitest';
import { createDatabase } from '#support/postgres';
import { temporaryFolder } from '#support/processes';
import { Database } from '../../dist/apps/pdp/database/database.js';
import { DAY_MS, dayOf } from '../../dist/apps/pdp/decision-log/days.js';
import { callPages } from '../../dist/apps/pdp/decision-log/read/call-pages.js';
import { LogCounts } from '../../dist/apps/pdp/decision-log/read/log-counts.js';
import { LogSearch } from '../../dist/apps/pdp/decision-log/read/log-search.js';
import { LogTables } from '../../dist/apps/pdp/decision-log/read/log-tables.js';
import { selectionOf } from '../../dist/apps/pdp/decision-log/read/selection.js';
import { Partitions } from '../../dist/apps/pdp/decision-log/write/partitions.js';
import { Settings } from '../../dist/apps/pdp/settings.js';
import { Logger } from '../../dist/apps/pdp/telemetry/logger.js';
import { LogFilters1798800000006 } from '../../dist/migrations/1798800000006-log-filters.js';

const CALLS = 30_000;
const DAY = dayOf(Date.now());
const BODY = String.raw`{"action":"\u0000\"reason\":\"FORBIDDEN","reason":"NO_PERMIT","shadow":{"reason":"PERMITTED"},"findings":[]}`;

let postgres, database;

/** As a node of the last release loads them. Every 5,000th has a target. */
const addCalls = (from, to) =>
  database.query(
    `INSERT INTO log_calls
     SELECT (lpad(to_hex(ms), 12, '0') || '70008000000000000000')::uuid, to_timestamp(ms / 1000.0), 1, 1, '', 'p', '', '',
       '', '', '', repeat('a', 64), '[]', '[]',
       CASE WHEN n % 5000 = 0 THEN '[{"kind":"file","value":"/srv/a/' || n || '"}]' ELSE 'null' END
     FROM generate_series(${from}, ${to - 1}) n, LATERAL (SELECT ${DAY * DAY_MS} + n AS ms) at`,
  );

beforeAll(async () => {
  postgres = await createDatabase();
  const settings = new Settings({ PDP_DATA_DIR: temporaryFolder(), DATABASE_URL: postgres.url });
  database = await Database.open(settings, new Logger(settings), () => {});
  const migration = new LogFilters1798800000006();
  await database.transaction(({ queryRunner }) => migration.down(queryRunner));
  await new Partitions(database, 90).create(DAY);
  await database.query(
    `INSERT INTO log_outcomes VALUES (DATE 'epoch' + ${DAY}, 1, true, false, 'DENY', NULL, 'SHADOW', 'mcp', 'a', '[]', $1)`,
    [BODY],
  );
  await addCalls(0, CALLS);
  await database.transaction(({ queryRunner }) => migration.up(queryRunner));
});
afterAll(async () => {
  await database?.close();
  await postgres?.drop();
});

test('without statistics, neither a slice nor a page reads the rest of its day', async () => {
  const rowsRead = (plan) => Math.max(plan['Actual Rows'], ...(plan.Plans ?? []).map(rowsRead));
  let most = 0;
  const measuring = (client) => ({
    async query(text, values) {
      if (values && / LIMIT /.test(text)) {
        const { rows } = await client.query(`EXPLAIN (ANALYZE, FORMAT JSON) ${text}`, values);
        most = Math.max(most, rowsRead(rows[0]['QUERY PLAN'][0].Plan));
      }
      return client.query(text, values);
    },
  });
  const tables = new LogTables({
    embedded: true,
    query: (...args) => database.query(...args),
    withClient: (work) => database.withClient((client) => work(measuring(client))),
  });
  await callPages(tables, selectionOf({})).next();
  expect(most).toBe(10_001);
  expect(await new LogCounts(tables).total(selectionOf({}))).toBe(CALLS);
  expect(most).toBe(25_001);
});

test('calls from before the upgrade, and from a node that is not upgraded yet, are found by target', async () => {
  const targetsOf = async (target) =>
    (await new LogSearch(new LogTables(database)).newest(selectionOf({ target }), 100)).map(
      ({ targets }) => targets[0].value,
    );
  // Two nodes at once.
  const [all, oldest] = await Promise.all([targetsOf('/srv/a'), targetsOf('/srv/a/0')]);
  expect([all.length, oldest]).toEqual([6, ['/srv/a/0']]);
  await addCalls(CALLS, CALLS + 1);
  expect(await targetsOf('/srv')).toEqual([`/srv/a/${CALLS}`, ...all]);
  expect(await database.query('SELECT FROM log_unindexed')).toEqual([]);
});

test('they are found and counted by their own reason', async () => {
  const counts = new LogCounts(new LogTables(database));
  const summary = (reason) => counts.summary(selectionOf({ reason }), {});
  expect(await summary('NO_PERMIT')).toMatchObject({ total: CALLS + 1, refused: 0, ranInShadow: CALLS + 1 });
  for (const reason of ['PERMITTED', 'FORBIDDEN']) expect((await summary(reason)).total).toBe(0);
});

test("a day's index of targets is dropped with the day", async () => {
  await database.query(`INSERT INTO log_idle_days VALUES (DATE 'epoch' + ${DAY}, 0, 0)`);
  await new Partitions(database, 90).dropExpired(1, 1);
  expect(await database.query('SELECT FROM log_targets')).toEqual([]);
});
