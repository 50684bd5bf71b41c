import { randomBytes } from 'node:crypto';
import type { MigrationInterface, QueryRunner } from 'typeorm';

// Each row that a node holds in memory carries the revision that last changed it, and a deleted row stays as a
// tombstone, so `WHERE revision > $1` is everything that a node has missed. Documents are `json`, not `jsonb`,
// which would refuse "\u0000".
const TABLES = `
  CREATE TABLE revisions (
    revision bigint PRIMARY KEY,
    token uuid NOT NULL DEFAULT gen_random_uuid(),
    kinds text[] NOT NULL
  );
  INSERT INTO revisions (revision, kinds) VALUES (0, '{}');

  CREATE TABLE changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    revision bigint NOT NULL,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    actor_key_id text,
    kind text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail json NOT NULL
  );
  CREATE INDEX ON changes (kind, id);
  CREATE INDEX ON changes USING hash (subject);

  CREATE TABLE policy_versions (
    policy_id text COLLATE "C" NOT NULL,
    version integer NOT NULL,
    cedar text NOT NULL,
    syntax json NOT NULL,
    effect text NOT NULL,
    comment text NOT NULL,
    created_at timestamptz NOT NULL,
    created_by text NOT NULL,
    PRIMARY KEY (policy_id, version)
  );

  CREATE TABLE policies (
    id text COLLATE "C" PRIMARY KEY,
    version integer NOT NULL,
    name text NOT NULL,
    description text NOT NULL,
    status text NOT NULL,
    enforcement_mode text NOT NULL,
    percentage integer,
    priority integer NOT NULL,
    active_since bigint,
    flags json NOT NULL DEFAULT '[]',
    deleted boolean NOT NULL DEFAULT false,
    updated_at timestamptz NOT NULL,
    updated_by text NOT NULL,
    revision bigint NOT NULL,
    FOREIGN KEY (id, version) REFERENCES policy_versions
  );
  CREATE INDEX ON policies (revision);

  CREATE TABLE entities (
    type text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    body json,
    search text NOT NULL,
    aged_from timestamptz NOT NULL,
    revision bigint NOT NULL,
    PRIMARY KEY (type, id)
  );
  CREATE INDEX ON entities (revision);

  CREATE TABLE catalogs (
    name text COLLATE "C" PRIMARY KEY,
    body json,
    updated_at timestamptz NOT NULL,
    revision bigint NOT NULL
  );

  CREATE TABLE cedar_schemas (
    revision bigint PRIMARY KEY,
    cedar text NOT NULL,
    syntax json
  );

  CREATE TABLE api_keys (
    id text COLLATE "C" PRIMARY KEY,
    hash text NOT NULL UNIQUE,
    name text NOT NULL,
    role text NOT NULL,
    principal jsonb,
    client_id text,
    expires_at timestamptz,
    created_at timestamptz NOT NULL,
    created_by text NOT NULL,
    revoked boolean NOT NULL,
    revision bigint NOT NULL
  );
  CREATE INDEX ON api_keys (revision);

  CREATE TABLE nodes (
    id text COLLATE "C" PRIMARY KEY,
    host text NOT NULL,
    version text NOT NULL,
    revision bigint NOT NULL,
    broker text NOT NULL,
    sweep_seconds integer NOT NULL,
    started_at timestamptz NOT NULL,
    last_seen_at timestamptz NOT NULL
  );

  CREATE TABLE secrets (name text PRIMARY KEY, value text NOT NULL);
`;

export class Store1798800000001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
    await runner.query(`INSERT INTO secrets VALUES ('mask', $1)`, [randomBytes(32).toString('base64url')]);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(
      'DROP TABLE secrets, nodes, api_keys, cedar_schemas, catalogs, entities, policies, policy_versions, changes, revisions',
    );
  }
}
