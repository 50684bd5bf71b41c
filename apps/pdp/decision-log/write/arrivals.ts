import type pg from 'pg';
import type { Database } from '../../database/database.js';
import { DAY_MS, type Day } from '../days.js';

const ORDER_LOCK = 0x6665_6564;
const ARRIVALS_A_STEP = 5000;

// No loader takes this lock. A node that is cut off while it holds it delays only the feed, and not for long.
const LOCK = `SET LOCAL lock_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '5s';
  SELECT pg_advisory_xact_lock(${ORDER_LOCK})`;

const NUMBER = `
  UPDATE log_arrivals a SET position = numbered.position, token = gen_random_uuid()
  FROM (
    SELECT id, (SELECT max(position) FROM log_arrivals) + row_number() OVER (ORDER BY id) AS position
    FROM (SELECT id FROM log_arrivals WHERE position IS NULL ORDER BY id + 0 LIMIT ${ARRIVALS_A_STEP}) waiting
  ) numbered WHERE a.id = numbered.id`;

/**
 * Gives each committed arrival the next position. One transaction at a time does that, so positions become visible in
 * order however late a load commits, which the ids of a sequence would not.
 */
export async function numberArrivals(database: Pick<Database, 'query' | 'withClient'>): Promise<void> {
  let more =
    (await database.query('SELECT FROM log_arrivals WHERE position IS NULL ORDER BY position LIMIT 1')).length > 0;
  while (more) {
    more = await database.withClient(async (client) => {
      await client.query(`SET LOCAL enable_seqscan = off; SET LOCAL jit = off; ${LOCK}`);
      return (await client.query(NUMBER)).rowCount === ARRIVALS_A_STEP;
    });
  }
}

/** For the transaction that drops a day. Its last arrival stays, so that a cursor before it learns of the loss. */
export async function expireArrivals(client: pg.ClientBase, day: Day): Promise<void> {
  await client.query(LOCK);
  const ofDay = `newest >= ${day * DAY_MS} AND newest < ${(day + 1) * DAY_MS} AND expiry IS NULL`;
  await client.query(`
    UPDATE log_arrivals SET expiry = (SELECT max(expiry) + 1 FROM log_arrivals), calls = '{}', events = NULL, earlier = NULL
    WHERE position = (SELECT max(position + 0) FROM log_arrivals WHERE ${ofDay});
    DELETE FROM log_arrivals WHERE ${ofDay}`);
}
