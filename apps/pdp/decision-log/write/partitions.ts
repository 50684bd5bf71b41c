import type { Database } from '../../database/database.js';
import {
  DAY_MS,
  LOGGED_DAYS,
  dateOf,
  dayOf,
  daysOf,
  firstIdAt,
  partitionOf,
  type Day,
  type LogTable,
} from '../days.js';
import { expireArrivals, numberArrivals } from './arrivals.js';

const TABLES = ['log_calls', 'log_events'] as const;
/** A wrong clock adds a day at a time. Ids with random times could add tables without end. */
const SPARE_DAYS = 200;

// A statement that waits for a lock blocks all later ones, so it gives up early and is retried.
const SET_LOCK_TIMEOUT = `SET LOCAL lock_timeout = '500ms'`;

const IS_EXPIRED = '(since <= $1 OR since_date < $2)';

/** Makes the day's partition of each table, unless the first has one. */
export async function createPartitions(
  database: Pick<Database, 'query' | 'withClient'>,
  tables: readonly [LogTable, ...LogTable[]],
  day: Day,
): Promise<void> {
  const bounds = `FROM ('${firstIdAt(day * DAY_MS)}') TO ('${firstIdAt((day + 1) * DAY_MS)}')`;
  const exists = `SELECT FROM pg_class WHERE oid = to_regclass('${partitionOf(tables[0], day)}')`;
  if ((await database.query(exists)).length > 0) return;
  await database.withClient(async (client) => {
    // This lock and ATTACH exclude other nodes that create partitions, but not readers, loaders or a running backup.
    await client.query(`${SET_LOCK_TIMEOUT}; LOCK TABLE ONLY ${tables[0]} IN SHARE UPDATE EXCLUSIVE MODE`);
    if ((await client.query(exists)).rows.length > 0) return;
    for (const table of tables) {
      const partition = partitionOf(table, day);
      await client.query(`CREATE TABLE ${partition} (LIKE ${table})`);
      await client.query(`ALTER TABLE ${table} ATTACH PARTITION ${partition} FOR VALUES ${bounds}`);
    }
  });
}

/** Makes the log's daily partitions and drops them. Any number of nodes may do so at once. */
export class Partitions {
  constructor(
    private readonly database: Pick<Database, 'query' | 'withClient'>,
    private readonly retentionDays: number,
  ) {}

  async days(): Promise<Day[]> {
    return (await this.database.query<{ day: Day }>(LOGGED_DAYS)).map(({ day }) => day);
  }

  /** Returns the days for which there is no room. There is always room for those that a right clock would give. */
  async createAll(days: Iterable<Day>): Promise<Set<Day>> {
    const today = dayOf(Date.now());
    const isFar = (day: Day): boolean => day < today - this.retentionDays || day > today + 1;
    const existing = new Set(await this.days());
    let room = this.retentionDays + SPARE_DAYS - existing.size;
    const refused = new Set<Day>();
    for (const day of days) {
      if (existing.has(day)) continue;
      if (isFar(day) && room-- <= 0) refused.add(day);
      else await this.create(day);
    }
    return refused;
  }

  create(day: Day): Promise<void> {
    return createPartitions(this.database, TABLES, day);
  }

  /** A day has expired if it has been idle since that uptime, or since before that date. */
  async dropExpired(uptime: number, date: Day): Promise<void> {
    await numberArrivals(this.database);
    const sql = `SELECT day - DATE 'epoch' AS day FROM log_idle_days WHERE ${IS_EXPIRED} ORDER BY 1`;
    for (const { day } of await this.database.query<{ day: Day }>(sql, [uptime, date]))
      await this.drop(day, uptime, date);
    // A day's index of targets is made when it is first needed, and goes once its calls have gone.
    for (const { day } of await this.database.query<{ day: Day }>(`${daysOf('log_targets')} EXCEPT ${LOGGED_DAYS}`)) {
      await this.database.withClient((client) =>
        client.query(`${SET_LOCK_TIMEOUT}; DROP TABLE IF EXISTS ${partitionOf('log_targets', day)}`),
      );
    }
  }

  /** Does nothing unless the day has expired, so a load that has just added to it wins. */
  private async drop(day: Day, uptime: number, date: Day): Promise<void> {
    await this.database.withClient(async (client) => {
      await client.query(SET_LOCK_TIMEOUT);
      const idle = await client.query(`DELETE FROM log_idle_days WHERE ${IS_EXPIRED} AND day = $3 RETURNING day`, [
        uptime,
        date,
        dateOf(day),
      ]);
      if (idle.rows.length === 0) return;
      await expireArrivals(client, day);
      await client.query(SET_LOCK_TIMEOUT);
      await client.query('DELETE FROM log_outcomes WHERE day = $1', [dateOf(day)]);
      await client.query(`DROP TABLE IF EXISTS ${TABLES.map((table) => partitionOf(table, day)).join(', ')}`);
    });
  }
}
