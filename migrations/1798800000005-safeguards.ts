import type { MigrationInterface, QueryRunner } from 'typeorm';

// Keys are hashes, since an id may be 2 KiB long and hold a NUL.
//
// A row of `safeguard_state` is one counter, or one principal's remembered names. Each allowed call rewrites it, so its
// page keeps room for the next version, and its value is never compressed.
//
// An approval's `approvers` is `approversOf(request)`, from apps/pdp/approvals/approvers.ts. Its `input` is an
// `ApprovalInput`, until it expires.
const TABLES = `
  CREATE TABLE safeguard_state (
    key text COLLATE "C" PRIMARY KEY,
    subject_key text COLLATE "C" NOT NULL,
    value text NOT NULL DEFAULT '[]',
    expires_at timestamptz NOT NULL DEFAULT now()
  ) WITH (fillfactor = 50, toast_tuple_target = 8160);
  CREATE INDEX ON safeguard_state (subject_key);
  CREATE INDEX ON safeguard_state (expires_at);

  CREATE TABLE approvals (
    id uuid PRIMARY KEY,
    principal_key text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    state text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'approved', 'rejected', 'used')),
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    request json NOT NULL,
    approvers text[] NOT NULL,
    input json,
    answer json,
    used_decision_id uuid,
    notify_at timestamptz,
    notify_attempts integer NOT NULL DEFAULT 0
  );
  CREATE INDEX ON approvals (principal_key, expires_at) WHERE state <> 'used';
  CREATE INDEX ON approvals (created_at, id);
  CREATE INDEX ON approvals (expires_at);
  CREATE INDEX ON approvals USING gin (approvers);
  CREATE INDEX approvals_with_input ON approvals (expires_at) WHERE input IS NOT NULL;
  CREATE INDEX ON approvals (notify_at) WHERE notify_at IS NOT NULL;
`;

export class Safeguards1798800000005 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE approvals, safeguard_state');
  }
}
