import type { MigrationInterface, QueryRunner } from 'typeorm';

const DAY_MS = 86_400_000;

const msOf = (id: string): string => `('x' || replace(left(${id}::text, 13), '-', ''))::bit(48)::bigint`;

const INSERT_CALLS = `
  INSERT INTO log_arrivals (oldest, newest, size, calls)
  SELECT extract(epoch FROM min(at)) * 1000, extract(epoch FROM max(at)) * 1000, count(*), array_agg(id) FROM added
  GROUP BY (at AT TIME ZONE 'UTC')::date ORDER BY 1`;

const INSERT_EVENTS = `
  INSERT INTO log_arrivals (oldest, newest, size, calls, events)
  SELECT min(ms), max(ms), count(*), array_agg(call), array_agg(id)
  FROM (SELECT call, id, ${msOf('call')} AS ms FROM added) timed
  GROUP BY ms / ${DAY_MS} ORDER BY 1`;

// An arrival lists the calls, or the events with their calls, that one statement added to one day of the log. `oldest`
// and `newest` are its calls' times in milliseconds. `position` and `token` are given after the commit. When a day is
// dropped, its last arrival stays, emptied and with the next `expiry`. Position 0 holds nothing, and its token names the
// store. An arrival with `earlier` lists nothing: it stands for the rows that this table had of its day before the feed.
//
// Triggers write them, so that nodes of the last release do too while they are being replaced.
const ARRIVALS = `
  CREATE TABLE log_arrivals (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    position bigint UNIQUE,
    token uuid,
    expiry integer,
    oldest bigint,
    newest bigint NOT NULL,
    size integer NOT NULL,
    calls uuid[] NOT NULL,
    events uuid[],
    earlier text
  );
  ALTER TABLE log_arrivals ALTER calls SET STORAGE EXTERNAL, ALTER events SET STORAGE EXTERNAL;
  CREATE INDEX ON log_arrivals (oldest);
  CREATE INDEX ON log_arrivals (newest);
  CREATE INDEX ON log_arrivals (expiry) WHERE expiry IS NOT NULL;
  INSERT INTO log_arrivals (position, token, expiry, newest, size, calls) VALUES (0, gen_random_uuid(), 0, -1, 0, '{}');

  CREATE FUNCTION log_calls_arrived() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${INSERT_CALLS}; RETURN NULL; END $$;
  CREATE FUNCTION log_events_arrived() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${INSERT_EVENTS}; RETURN NULL; END $$;
  CREATE TRIGGER arrived AFTER INSERT ON log_calls REFERENCING NEW TABLE AS added EXECUTE FUNCTION log_calls_arrived();
  CREATE TRIGGER arrived AFTER INSERT ON log_events REFERENCING NEW TABLE AS added EXECUTE FUNCTION log_events_arrived();
`;

const PARTITIONS = `
  SELECT inhrelid::regclass::text AS partition, inhparent = 'log_calls'::regclass AS "ofCalls" FROM pg_inherits
  WHERE inhparent IN ('log_calls'::regclass, 'log_events'::regclass) ORDER BY right(inhrelid::regclass::text, 8), 1`;

/** Reads one row, however large the day is. */
const insertEarlier = (partition: string, table: string, key: string): string => `
  INSERT INTO log_arrivals (position, token, newest, size, calls, earlier)
  SELECT (SELECT max(position) + 1 FROM log_arrivals), gen_random_uuid(), ${msOf(key)}, 1, '{}', '${table}'
  FROM (SELECT ${key} FROM ${partition} ORDER BY ${key} DESC LIMIT 1) last`;

// A `folded` change is one of the many that a large write made, which plain lists leave out. The last index finds a bulk
// write by the entities that it names, which is all the record that an earlier release keeps of them.
const CHANGES = `
  ALTER TABLE changes ADD folded boolean NOT NULL DEFAULT false;
  DROP INDEX changes_kind_id_idx;
  CREATE INDEX ON changes (id) WHERE NOT folded;
  CREATE INDEX ON changes (kind, id) WHERE NOT folded;
  CREATE INDEX ON changes (actor, id) WHERE NOT folded;
  CREATE INDEX ON changes (actor_key_id, id) WHERE NOT folded;
  CREATE INDEX ON changes (at) WHERE NOT folded;
  CREATE INDEX ON changes (revision);
  CREATE INDEX changes_named_idx ON changes USING gin (((detail -> 'entities')::jsonb)) WHERE action = 'imported';
`;

export class Export1798800000007 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(ARRIVALS);
    // The triggers' locks keep loads out from here on.
    for (const { partition, ofCalls } of (await runner.query(PARTITIONS)) as {
      partition: string;
      ofCalls: boolean;
    }[]) {
      await runner.query(
        ofCalls ? insertEarlier(partition, 'log_calls', 'id') : insertEarlier(partition, 'log_events', 'call'),
      );
    }
    // Last, since it makes writes to the store wait.
    await runner.query(CHANGES);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP FUNCTION log_calls_arrived, log_events_arrived CASCADE;
      DROP TABLE log_arrivals;
      DROP INDEX changes_revision_idx, changes_named_idx;
      ALTER TABLE changes DROP folded;
      CREATE INDEX ON changes (kind, id)`);
  }
}
