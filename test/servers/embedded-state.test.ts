import { setTimeout as sleep } from 'node:timers/promises';
import { PGlite } from '@electric-sql/pglite';
import { expect, it, onTestFinished } from 'vitest';
import { TYPES } from '#client';
import { openShop, shopCall as call } from '#support/safeguards';
import { databasePid, startService } from '#support/service';
import { vacuumEachTable } from '../../dist/apps/pdp/database/vacuum.js';

it('a covered call waits for a busy embedded database, and one that gives up takes nothing', async () => {
  const service = await startService({ database: 'embedded' });
  onTestFinished(() => service.dispose());
  const { client } = service;
  await openShop(client, { search: ['search', '@unless_within("calls=10;per=1h")'] });
  const pid = databasePid(service);
  const search = (timeoutMs = 30_000) =>
    client.decide(call('ann', 'search'), { timeoutMs }).then(
      ({ reason }) => reason,
      ({ code }) => code,
    );

  process.kill(pid, 'SIGSTOP');
  const answers = [search(), search(500)];
  await sleep(3000);
  answers.push(search());
  process.kill(pid, 'SIGCONT');
  expect(await Promise.all(answers)).toEqual(['PERMITTED', 'UNREACHABLE', 'PERMITTED']);
  expect((await client.getUsage({ type: TYPES.human, id: 'ann' })).limits).toMatchObject([{ used: 2 }]);
});

it('a vacuum reaches each table in a statement of its own, and passes over one that is dropped', async () => {
  const database = await PGlite.create();
  onTestFinished(() => database.close());
  await database.exec(`CREATE TABLE log (day int) PARTITION BY LIST (day);
    CREATE TABLE dropped PARTITION OF log FOR VALUES IN (1); CREATE TABLE "Day 2" PARTITION OF log FOR VALUES IN (2);
    INSERT INTO log VALUES (1), (2), (2)`);
  const query = async (sql) => {
    if (sql.endsWith(' dropped')) await database.exec('DROP TABLE dropped');
    return (await database.query(sql)).rows;
  };
  await vacuumEachTable({ query } as never);
  expect(await query(`SELECT reltuples FROM pg_class WHERE relname = 'Day 2'`)).toEqual([{ reltuples: 2 }]);
});
