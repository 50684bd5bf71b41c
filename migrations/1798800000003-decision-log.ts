import type { MigrationInterface, QueryRunner } from 'typeorm';

// A call's row holds what varies from call to call, and names the outcome that it shares with others of its day.
// Ids are UUIDv7, so ranges of ids are ranges of time. Callers' ids can be too long for an index, so their hashes
// are indexed. The service makes and drops the partitions, one a UTC day.
const TABLES = `
  CREATE TABLE log_outcomes (
    day date NOT NULL,
    id bigint NOT NULL,
    decided boolean NOT NULL,
    allowed boolean NOT NULL,
    decision text COLLATE "C" NOT NULL,
    shadow_decision text COLLATE "C",
    gate_mode text COLLATE "C" NOT NULL,
    invoking_system text COLLATE "C" NOT NULL,
    action text COLLATE "C" NOT NULL,
    named_policies jsonb NOT NULL,
    body json NOT NULL,
    PRIMARY KEY (day, id)
  );

  CREATE TABLE log_calls (
    id uuid PRIMARY KEY,
    at timestamptz NOT NULL,
    outcome bigint NOT NULL,
    revision bigint NOT NULL,
    agent text COLLATE "C" NOT NULL,
    principal text COLLATE "C" NOT NULL,
    resource text COLLATE "C" NOT NULL,
    client text COLLATE "C" NOT NULL,
    client_origin text COLLATE "C" NOT NULL,
    provider text COLLATE "C" NOT NULL,
    sponsor text COLLATE "C" NOT NULL,
    argument_digest text COLLATE "C" NOT NULL,
    argument_names text COLLATE "C" NOT NULL,
    sponsor_roles text COLLATE "C" NOT NULL,
    targets text COLLATE "C" NOT NULL
  ) PARTITION BY RANGE (id);
  CREATE INDEX ON log_calls (outcome, id);
  CREATE INDEX ON log_calls (hashtext(principal), id);
  CREATE INDEX ON log_calls (hashtext(agent), id) WHERE agent <> '';

  CREATE TABLE log_events (
    call uuid NOT NULL,
    id uuid NOT NULL,
    body json NOT NULL,
    PRIMARY KEY (call, id)
  ) PARTITION BY RANGE (call);

  CREATE TABLE log_positions (
    segment uuid PRIMARY KEY,
    loaded bigint NOT NULL,
    loaded_at timestamptz NOT NULL DEFAULT now()
  );
`;

export class DecisionLog1798800000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE log_positions, log_events, log_calls, log_outcomes');
  }
}
