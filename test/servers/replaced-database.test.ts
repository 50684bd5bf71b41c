import { expect, it, onTestFinished } from 'vitest';
import { TYPES } from '#client';
import { createDatabase, sql } from '#support/postgres';
import { eventually } from '#support/processes';
import { startService } from '#support/service';

it('a node decides nothing while it cannot load a database that was replaced', async () => {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  const service = await startService({ env: { DATABASE_URL: database.url, PDP_SWEEP_SECONDS: '1' } });
  onTestFinished(() => service.dispose());
  const decide = () => service.client.decide({ principal: { type: TYPES.human, id: 'jane' }, action: 'search' });
  const readiness = async () => (await fetch(`${service.url}/health/ready`)).status;

  // A backup of an earlier release has other revisions, and lacks what later migrations add.
  await sql(database.url, 'UPDATE revisions SET token = gen_random_uuid(); ALTER TABLE catalogs RENAME TO absent');
  await eventually(async () => expect(await readiness()).toBe(503));
  await expect(decide()).rejects.toMatchObject({ code: 'NODE_STALE', message: expect.stringContaining('restart') });

  await sql(database.url, 'ALTER TABLE absent RENAME TO catalogs');
  await eventually(async () => expect(await readiness()).toBe(200));
  expect((await decide()).allowed).toBe(true);
});
