import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { readFeed } from '#support/feeds';
import { drained } from '#support/metrics';
import { startPgBouncer } from '#support/pgbouncer';
import { createDatabase, sql } from '#support/postgres';
import { startService } from '#support/service';
import { Database } from '../../dist/apps/pdp/database/database.js';
import { Partitions } from '../../dist/apps/pdp/decision-log/write/partitions.js';
import { Settings } from '../../dist/apps/pdp/settings.js';
import { Logger } from '../../dist/apps/pdp/telemetry/logger.js';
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

  const settings = new Settings(service.env);
  const connection = await Database.open(settings, new Logger(settings), () => {});
  onTestFinished(() => connection.close());
  const date = new Date(Date.now() - 30 * DAY_MS).toISOString().slice(0, 10);
  await sql(database.url, 'INSERT INTO log_idle_days VALUES ($1, -2, 0)', [date]);
  await new Partitions(connection, 90).dropExpired(-1, 0);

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
