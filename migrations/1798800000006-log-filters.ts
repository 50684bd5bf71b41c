import type { MigrationInterface, QueryRunner } from 'typeorm';

// `log_targets` has a hash of each value that a call's targets are within. Only the service can work those out, so the
// calls wait in `log_unindexed`: a list of them, or all of a day's calls `before` an id. The trigger also catches what
// a node of an earlier release loads during an upgrade. Nothing here reads or rewrites a logged row.
const TARGET_INDEX = `
  CREATE TABLE log_targets (
    key bigint NOT NULL,
    call uuid NOT NULL,
    PRIMARY KEY (key, call)
  ) PARTITION BY RANGE (call);

  CREATE TABLE log_unindexed (
    day integer NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    calls uuid[],
    before uuid,
    PRIMARY KEY (day, id)
  );

  -- 0 for a call that has no target. A request's own resource can be one, with the id kind:value.
  CREATE FUNCTION log_target_bytes(targets text, resource text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN targets <> 'null' OR strpos(resource, ':') > 0 THEN octet_length(targets) + octet_length(resource) ELSE 0 END
  $$;

  CREATE FUNCTION log_queue_targets(ids uuid[], sizes integer[]) RETURNS void LANGUAGE sql STRICT AS $$
    INSERT INTO log_unindexed (day, calls)
    SELECT ('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint / 86400000, array_agg(id)
    FROM (SELECT id, sum(size) OVER (ORDER BY id) / 32768 AS part FROM unnest(ids, sizes) AS given (id, size)) calls
    GROUP BY 1, part
  $$;

  CREATE FUNCTION log_calls_added() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM log_queue_targets(array_agg(id), array_agg(size))
    FROM (SELECT id, log_target_bytes(targets, resource) AS size FROM added) calls WHERE size > 0;
    RETURN NULL;
  END
  $$;

  CREATE TRIGGER queue_targets AFTER INSERT ON log_calls REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION log_calls_added();

  INSERT INTO log_unindexed (day, before)
  SELECT to_date(substring(relname FROM '^log_calls_(\\d{8})$'), 'YYYYMMDD') - DATE 'epoch', 'ffffffff-ffff-ffff-ffff-ffffffffffff'
  FROM pg_inherits JOIN pg_class ON oid = inhrelid
  WHERE inhparent = 'log_calls'::regclass AND relname ~ '^log_calls_\\d{8}$';
`;

export class LogFilters1798800000006 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    // First, because a running node's loader locks the tables in this order. Earlier rows have it only in their body.
    await runner.query('ALTER TABLE log_outcomes ADD reason text COLLATE "C"');
    await runner.query(TARGET_INDEX);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP FUNCTION log_calls_added, log_queue_targets, log_target_bytes CASCADE');
    await runner.query('DROP TABLE log_unindexed, log_targets');
    await runner.query('ALTER TABLE log_outcomes DROP reason');
  }
}
