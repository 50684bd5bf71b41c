import { isDeepStrictEqual } from 'node:util';
import type { EntityManager } from 'typeorm';
import type { Diagnostic } from '#contracts';
import type { PolicySource } from '#engine';
import { scan } from '../database/scan.js';
import type { Replica, StoredPolicy } from '../store/replica.js';
import type { Update } from '../store/store.js';
import { differences, type Write } from '../store/write.js';
import type { PolicyEdit } from './policy-edits.js';

/** Appends a version to each policy whose text is new, numbered after any that it ever had. */
export async function insertVersions(write: Write, edits: PolicyEdit[], comment = ''): Promise<Map<string, number>> {
  const rows = edits.flatMap(({ id, fields: { cedar }, syntax }) =>
    syntax ? { id, cedar, effect: syntax.effect, syntax: JSON.stringify(syntax) } : [],
  );
  if (rows.length === 0) return new Map();
  const inserted = await write.manager.query<{ id: string; version: number }[]>(
    `INSERT INTO policy_versions (policy_id, version, cedar, syntax, effect, comment, created_at, created_by)
     SELECT id, (SELECT coalesce(max(version), 0) + 1 FROM policy_versions WHERE policy_id = id), cedar, syntax::json, effect, $2, $3, $4
     FROM json_to_recordset($1) AS given (id text, cedar text, effect text, syntax text)
     RETURNING policy_id AS id, version`,
    [JSON.stringify(rows), comment, write.at, write.actor.name],
  );
  return new Map(inserted.map(({ id, version }) => [id, version]));
}

/** Saves each edit. `versions` has the current version of each policy for which that changes. */
export async function savePolicies(write: Write, edits: PolicyEdit[], versions: Map<string, number>): Promise<void> {
  if (edits.length === 0) return;
  const rows = edits.map(({ id, before, warnings = [], fields: { cedar, ...fields } }) => {
    const saved = { ...fields, version: versions.get(id) ?? before!.version };
    if (before) {
      const { id: _id, revision: _revision, activeSince: _since, ...previous } = before;
      write.record('policy', 'updated', id, differences(previous, { ...saved, cedar }));
    } else {
      write.record('policy', 'created', id, { ...saved, cedar });
    }
    const since = saved.version === before?.version ? before.activeSince : null;
    return {
      id,
      ...saved,
      warnings: JSON.stringify(warnings),
      since: saved.status === 'ACTIVE' ? (since ?? write.revision) : null,
    };
  });
  await write.manager.query(
    `INSERT INTO policies AS p (id, version, name, description, status, enforcement_mode, percentage, priority,
       active_since, warnings, updated_at, updated_by, revision)
     SELECT id, version, name, description, status, "enforcementMode", percentage, priority, since, warnings::json,
       $2::timestamptz, $3, $4::bigint FROM json_to_recordset($1)
       AS given (id text, version int, name text, description text, status text, "enforcementMode" text, percentage int,
         priority int, since bigint, warnings text)
     ON CONFLICT (id) DO UPDATE SET
       version = excluded.version, name = excluded.name, description = excluded.description, status = excluded.status,
       enforcement_mode = excluded.enforcement_mode, percentage = excluded.percentage, priority = excluded.priority,
       active_since = excluded.active_since, updated_at = $2, updated_by = $3, revision = $4, deleted = false,
       flags = CASE WHEN excluded.version = p.version THEN p.flags ELSE '[]' END,
       warnings = CASE WHEN excluded.version = p.version THEN p.warnings ELSE excluded.warnings END`,
    [JSON.stringify(rows), write.at, write.actor.name, write.revision],
  );
}

export async function deletePolicies(write: Write, policies: StoredPolicy[]): Promise<void> {
  if (policies.length === 0) return;
  await write.manager.query(
    'UPDATE policies SET deleted = true, updated_at = $2, updated_by = $3, revision = $4 WHERE id = ANY($1)',
    [policies.map(({ id }) => id), write.at, write.actor.name, write.revision],
  );
  for (const { id, revision: _revision, activeSince: _since, ...fields } of policies) {
    write.record('policy', 'deleted', id, fields);
  }
}

export interface Findings {
  flags: Diagnostic[];
  warnings: Diagnostic[];
}

/** What is stored of each policy that has a flag or a warning. */
export async function readFindings(write: Write): Promise<Map<string, Findings>> {
  const rows = await write.manager.query<({ id: string } & Findings)[]>(
    `SELECT id, flags, warnings FROM policies WHERE NOT deleted AND (flags::text <> '[]' OR warnings::text <> '[]') ORDER BY id`,
  );
  return new Map(rows.map(({ id, ...findings }) => [id, findings]));
}

/** Stores what validation found, and returns every policy's flags. Findings decide nothing, so revisions stay. */
export async function saveFindings(write: Write, found: Map<string, Findings>): Promise<Diagnostic[]> {
  const stored = await readFindings(write);
  const changed = [...found].filter(
    ([id, findings]) => !isDeepStrictEqual(findings, stored.get(id) ?? { flags: [], warnings: [] }),
  );
  await write.manager.query(
    `UPDATE policies p SET flags = given.flags::json, warnings = given.warnings::json
     FROM unnest($1::text[], $2::text[], $3::text[]) AS given (id, flags, warnings) WHERE p.id = given.id`,
    [
      changed.map(([id]) => id),
      changed.map(([, { flags }]) => JSON.stringify(flags)),
      changed.map(([, { warnings }]) => JSON.stringify(warnings)),
    ],
  );
  return flagsIn(new Map([...stored, ...changed]));
}

export function flagsIn(found: Map<string, Findings>): Diagnostic[] {
  return [...found].flatMap(([policyId, { flags }]) => flags.map((flag) => ({ ...flag, policyId })));
}

/** Each policy with its current version. */
export const POLICY_SOURCE = 'policies p JOIN policy_versions v ON (v.policy_id, v.version) = (p.id, p.version)';

/** The columns of a `StoredPolicy`. */
export const POLICY_FIELDS = `p.id, p.name, p.description, v.cedar, p.status, p.enforcement_mode AS "enforcementMode",
  p.percentage, p.priority, p.version, p.revision::float8, p.active_since::float8 AS "activeSince"`;

/** Reads in the order of revisions, which holds the planner to that index when an import has outdated its statistics. */
export async function* loadPolicies(manager: EntityManager, replica: Replica): AsyncGenerator<Update> {
  type Row = StoredPolicy & Pick<PolicySource, 'syntax'> & { deleted: boolean };
  const sql = `SELECT ${POLICY_FIELDS}, v.syntax, p.deleted FROM ${POLICY_SOURCE} WHERE p.revision > $1 ORDER BY p.revision`;
  for await (const rows of scan<Row>(manager, sql, [replica.revision])) {
    yield () => {
      for (const { deleted, syntax, ...policy } of rows) {
        if (deleted) {
          replica.policies.delete(policy.id);
          replica.storedPolicies.delete(policy.id);
        } else {
          replica.policies.put({ ...policy, syntax });
          replica.storedPolicies.set(policy.id, policy);
        }
      }
    };
  }
}
