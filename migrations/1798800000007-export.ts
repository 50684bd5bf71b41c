import type { MigrationInterface, QueryRunner } from 'typeorm';

const BACKFILL_ROWS = 5000;
const DAY_MS = 86_400_000;
const FIRST_ID = '00000000-0000-0000-0000-000000000000';

const msOf = (id: string): string => `('x' || replace(left(${id}::text, 13), '-', ''))::bit(48)::bigint`;

const insertCalls = (rows: string): string => `
  INSERT INTO log_arrivals (newest, size, calls)
  SELECT extract(epoch FROM max(at)) * 1000, count(*), array_agg(id) FROM ${rows}
  GROUP BY (at AT TIME ZONE 'UTC')::date ORDER BY 1`;

const insertEvents = (rows: string): string => `
  INSERT INTO log_arrivals (newest, size, calls, events)
  SELECT max(ms), count(*), array_agg(call), array_agg(id) FROM (SELECT call, id, ${msOf('call')} AS ms FROM ${rows}) timed
  GROUP BY ms / ${DAY_MS} ORDER BY 1`;

// An arrival lists the calls, or the events with their calls, that one statement added to one day of the log. `newest`
// is the latest call's time in milliseconds. `position` and `token` are given after the commit. When a day is dropped,
// its last arrival stays, emptied and with the next `expiry`. Position 0 holds nothing, and its token names the store.
//
// Triggers write them, so that nodes of the last release do too while they are being replaced.
const ARRIVALS = `
  CREATE TABLE log_arrivals (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    position bigint UNIQUE,
    token uuid,
    expiry integer,
    newest bigint NOT NULL,
    size integer NOT NULL,
    calls uuid[] NOT NULL,
    events uuid[]
  );
  ALTER TABLE log_arrivals ALTER calls SET STORAGE EXTERNAL, ALTER events SET STORAGE EXTERNAL;
  CREATE INDEX ON log_arrivals (newest);
  CREATE INDEX ON log_arrivals (expiry) WHERE expiry IS NOT NULL;
  INSERT INTO log_arrivals (position, token, expiry, newest, size, calls) VALUES (0, gen_random_uuid(), 0, -1, 0, '{}');

  CREATE FUNCTION log_calls_arrived() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${insertCalls('added')}; RETURN NULL; END $$;
  CREATE FUNCTION log_events_arrived() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${insertEvents('added')}; RETURN NULL; END $$;
  CREATE TRIGGER arrived AFTER INSERT ON log_calls REFERENCING NEW TABLE AS added EXECUTE FUNCTION log_calls_arrived();
  CREATE TRIGGER arrived AFTER INSERT ON log_events REFERENCING NEW TABLE AS added EXECUTE FUNCTION log_events_arrived();
`;

// A `folded` change is one of the many that a large write made, which plain lists leave out. `named` has the entities
// that an earlier release's bulk write named, since it gave them no changes of their own.
const CHANGES = `
  ALTER TABLE changes ADD folded boolean NOT NULL DEFAULT false, ADD named jsonb;
  UPDATE changes SET named = (detail -> 'entities')::jsonb WHERE action = 'imported';
  DROP INDEX changes_kind_id_idx;
  CREATE INDEX ON changes (id) WHERE NOT folded;
  CREATE INDEX ON changes (kind, id) WHERE NOT folded;
  CREATE INDEX ON changes (actor, id) WHERE NOT folded;
  CREATE INDEX ON changes (actor_key_id, id) WHERE NOT folded;
  CREATE INDEX ON changes (at) WHERE NOT folded;
  CREATE INDEX ON changes (revision);
  CREATE INDEX ON changes USING gin (named) WHERE named IS NOT NULL;
`;

export class Export1798800000007 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(ARRIVALS);
    await backfill(runner, 'log_calls', 'id', insertCalls);
    await backfill(runner, 'log_events', 'call', insertEvents);
    // Last, since it makes writes to the store wait.
    await runner.query(CHANGES);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP FUNCTION log_calls_arrived, log_events_arrived CASCADE;
      DROP TABLE log_arrivals;
      DROP INDEX changes_revision_idx;
      ALTER TABLE changes DROP folded, DROP named;
      CREATE INDEX ON changes (kind, id)`);
  }
}

/** Makes arrivals for the rows that are stored already. The triggers' locks keep others out meanwhile. */
async function backfill(
  runner: QueryRunner,
  table: string,
  key: string,
  insert: (rows: string) => string,
): Promise<void> {
  for (let after: string | undefined = FIRST_ID; after !== undefined;) {
    const [end] = (await runner.query(
      `SELECT ${key} AS id FROM ${table} WHERE ${key} > $1 ORDER BY ${key} OFFSET ${BACKFILL_ROWS - 1} LIMIT 1`,
      [after],
    )) as { id: string }[];
    const rows = `(SELECT * FROM ${table} WHERE ${key} > $1 AND ${key} <= $2 ORDER BY ${key}) stored`;
    await runner.query(insert(rows), [after, end?.id ?? FIRST_ID.replaceAll('0', 'f')]);
    after = end?.id;
  }
}
