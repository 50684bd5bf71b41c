import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { readFeed } from '#support/feeds';
import { decideAndLog } from '#support/log-traffic';
import { drained } from '#support/metrics';
import { startPgBouncer } from '#support/pgbouncer';
import { createDatabase, sql } from '#support/postgres';
import { startService } from '#support/service';
import { Database } from '../../dist/apps/pdp/database/database.js';
import { Partitions } from '../../dist/apps/pdp/decision-log/write/partitions.js';
import { Settings } from '../../dist/apps/pdp/settings.js';
import { Logger } from '../../dist/apps/pdp/telemetry/logger.js';
import { Export1798800000007 } from '../../dist/migrations/1798800000007-export.js';
import { eventOf, person } from '../log/helpers.ts';

const DAY_MS = 86_400_000;

let database, bouncer, service;
beforeAll(async () => {
  database = await createDatabase();
  bouncer = await startPgBouncer(database.url, 'transaction');
  service = await startService({ env: { DATABASE_URL: bouncer.url } });
});
afterAll(async () => {
  await service?.dispose();
  await bouncer?.stop();
  await database?.drop();
});

async function read(query, from?) {
  const { items, cursor } = await readFeed((page) => service.client.readLogFeed({ ...query, ...page }), from);
  return { ids: items.map(({ decisionId }) => decisionId), cursor };
}

async function log(daysAgo = 0) {
  const event = eventOf({}, Date.now() - daysAgo * DAY_MS);
  await service.client.sendEvents([event]);
  await drained(service);
  return event.id;
}

async function expire(node, url, date) {
  const settings = new Settings(node.env);
  const connection = await Database.open(settings, new Logger(settings), () => {});
  onTestFinished(() => connection.close());
  await sql(url, 'INSERT INTO log_idle_days VALUES ($1, -2, 0) ON CONFLICT (day) DO UPDATE SET since = -2', [date]);
  await new Partitions(connection, 90).dropExpired(-1, 0);
}

test('behind a pooler, a load that commits after later ones is not skipped, and holds nothing up', async () => {
  const first = await log();
  const slow = new pg.Client(bouncer.url);
  await slow.connect();
  onTestFinished(() => slow.end());
  const { id } = eventOf();
  await slow.query('BEGIN');
  await slow.query(
    `INSERT INTO log_calls SELECT (jsonb_populate_record(c, jsonb_build_object('id', $1::text))).* FROM log_calls c`,
    [id],
  );
  const second = await log();
  const before = await read({});
  expect(before.ids).toEqual([first, second]);
  await slow.query('COMMIT');
  expect((await read({}, before.cursor)).ids).toEqual([id]);
});

test('a cursor learns of the days that retention took from it, and of no others', async () => {
  const { cursor: behind } = await read({});
  await log(30);
  const { cursor: midway } = await read({}, behind);
  const kept = [await log()];
  await log(30);
  const { cursor: caughtUp } = await read({}, midway);
  kept.push(await log());

  const date = new Date(Date.now() - 30 * DAY_MS).toISOString().slice(0, 10);
  await expire(service, database.url, date);

  for (const cursor of [behind, midway]) await expect(read({}, cursor)).rejects.toThrow(`dropped calls of ${date}`);
  expect((await read({}, caughtUp)).ids).toEqual(kept.slice(1));
  expect((await read({ from: new Date(Date.now() - DAY_MS).toISOString() }, midway)).ids).toEqual(kept);
  expect((await read({ limit: 1 })).ids.slice(-2)).toEqual(kept);
});

test('after a restore, a cursor from before the backup goes on, and a later one is refused', async () => {
  const changes = (node, cursor?) => readFeed((page) => node.client.readChangeFeed(page), cursor);
  const calls = (node, cursor?) => readFeed((page) => node.client.readLogFeed(page), cursor);
  async function work(node, id) {
    await node.client.putEntities([{ uid: person(id) }]);
    await node.client.decide({ principal: person(id), action: 'whoami' });
    await drained(node);
    return Promise.all([changes(node), calls(node)]);
  }
  const original = await startService({ database: 'postgresql' });
  onTestFinished(() => original.dispose());
  const early = await work(original, 'early');
  await original.program.stop();
  const backup = await createDatabase(`TEMPLATE ${new URL(original.env.DATABASE_URL).pathname.slice(1)}`);
  onTestFinished(() => backup.drop());
  await original.start();
  const late = await work(original, 'lost');

  const restored = await startService({ env: { DATABASE_URL: backup.url } });
  onTestFinished(() => restored.dispose());
  // The same ids and positions are given again.
  await work(restored, 'new');
  for (const [index, feed] of [changes, calls].entries()) {
    await expect(feed(restored, late[index].cursor)).rejects.toThrow('was restored');
    await expect(feed(service, early[index].cursor)).rejects.toThrow('another store');
    const { items } = await feed(restored, early[index].cursor);
    expect(new Set(items.map((item) => item.subject ?? item.principal.id))).toEqual(
      new Set([index === 0 ? 'Openiam::User::Human::"new"' : 'new']),
    );
  }
});

test('an upgrade lists no stored row, and the feed has each once, also beside rows that come late', async () => {
  const node = await startService({ database: 'postgresql' });
  onTestFinished(() => node.dispose());
  const url = node.env.DATABASE_URL;
  const noon = (Math.floor(Date.now() / DAY_MS) - 3) * DAY_MS + DAY_MS / 2;
  const expected: string[] = [];
  async function report(...times) {
    const events = times.map((time) => eventOf({}, time));
    await node.client.sendEvents(events);
    await drained(node);
    expected.push(...events.flatMap(({ id }) => [id, `${id}/${id}`]));
    return events;
  }
  async function reportOn({ decisionId }) {
    const event = eventOf({ decisionId });
    await node.client.sendEvents([event]);
    await drained(node);
    expected.push(`${decisionId}/${event.id}`);
  }
  const page = (query) => node.client.readLogFeed({ events: true, ...query });
  const keysOf = (rows) => rows.map((row) => row.decisionId + (row.toolCall ? `/${row.toolCall.id}` : '')).toSorted();
  const keys = async (query, cursor?) => keysOf((await readFeed((next) => page({ ...query, ...next }), cursor)).items);

  await report(noon - DAY_MS, ...[0, 10, 20, 30, 40].map((ms) => noon + ms));
  const [decided] = await decideAndLog(node.client, [{ principal: person('ann'), action: 'whoami' }]);
  expected.push(decided.decisionId);
  for (let count = 0; count < 3; count++) await reportOn(decided);

  await node.program.stop();
  const admin = new pg.Client(url);
  await admin.connect();
  await new Export1798800000007().down({ query: (text) => admin.query(text) });
  await admin.query(`DELETE FROM migrations WHERE name = 'Export1798800000007'`);
  await admin.end();
  await node.start();
  expect(await sql(url, `SELECT FROM log_arrivals WHERE calls <> '{}'`)).toEqual([]);

  const now = await page({ start: 'now' });
  const begun = await page({ limit: 2, from: new Date(noon).toISOString() });
  const stored = expected.length;
  await report(noon + 5, noon + 25, noon + 40, noon + 50, Date.now());
  await reportOn(decided);

  for (const limit of [1, 2, 3, 1000]) expect(await keys({ limit })).toEqual(expected.toSorted());
  expect([...keysOf(now.items), ...(await keys({}, now.nextCursor))]).toEqual(expected.slice(stored).toSorted());
  const rest = await keys({ limit: 2, from: new Date(noon).toISOString() }, begun.nextCursor);
  expect(keysOf(begun.items).concat(rest).toSorted()).toEqual(expected.slice(2).toSorted());
  const range = { from: new Date(noon + 10).toISOString(), to: new Date(noon + 30).toISOString() };
  expect(await keys(range)).toHaveLength(6);

  const date = new Date(noon).toISOString().slice(0, 10);
  await expire(node, url, date);
  await expect(keys({}, begun.nextCursor)).rejects.toThrow(`dropped calls of ${date}`);
  expect(await keys({ limit: 2 })).toHaveLength(expected.length - 18);
});
