import type { Diagnostic } from '#contracts';
import { differences, type Write } from '../sync/write.js';
import type { Edit } from './plan.js';

interface NewVersion {
  id: string;
  cedar: string;
  syntax: NonNullable<Edit['syntax']>;
}

/** Appends a version to each policy, numbered after any that it ever had. */
export async function insertVersions(write: Write, versions: NewVersion[], comment = ''): Promise<Map<string, number>> {
  if (versions.length === 0) return new Map();
  const rows = versions.map(({ id, cedar, syntax }) => ({
    id,
    cedar,
    effect: syntax.effect,
    syntax: JSON.stringify(syntax),
  }));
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
export async function savePolicies(write: Write, edits: Edit[], versions: Map<string, number>): Promise<void> {
  if (edits.length === 0) return;
  const rows = edits.map(({ id, before, fields: { cedar: _cedar, ...fields } }) => {
    const saved = { ...fields, version: versions.get(id) ?? before!.version };
    if (before) {
      const { id: _id, cedar: _text, revision: _revision, activeSince: _since, ...previous } = before;
      write.record('policy', 'updated', id, differences(previous, saved));
    } else {
      write.record('policy', 'created', id, saved);
    }
    const since = saved.version === before?.version ? before.activeSince : null;
    return { id, ...saved, since: saved.status === 'ACTIVE' ? (since ?? write.revision) : null };
  });
  await write.manager.query(
    `INSERT INTO policies AS p (id, version, name, description, status, enforcement_mode, percentage, priority,
       active_since, updated_at, updated_by, revision)
     SELECT *, $2::timestamptz, $3, $4::bigint FROM json_to_recordset($1)
       AS given (id text, version int, name text, description text, status text, "enforcementMode" text, percentage int,
         priority int, since bigint)
     ON CONFLICT (id) DO UPDATE SET
       version = excluded.version, name = excluded.name, description = excluded.description, status = excluded.status,
       enforcement_mode = excluded.enforcement_mode, percentage = excluded.percentage, priority = excluded.priority,
       active_since = excluded.active_since, updated_at = $2, updated_by = $3, revision = $4, deleted = false,
       flags = CASE WHEN excluded.version = p.version THEN p.flags ELSE '[]' END`,
    [JSON.stringify(rows), write.at, write.actor.name, write.revision],
  );
}

export async function deletePolicies(write: Write, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await write.manager.query(
    'UPDATE policies SET deleted = true, updated_at = $2, updated_by = $3, revision = $4 WHERE id = ANY($1)',
    [ids, write.at, write.actor.name, write.revision],
  );
  for (const id of ids) write.record('policy', 'deleted', id);
}

/** Replaces every policy's flags. Flags don't bear on decisions, so the policies keep their revisions. */
export async function saveFlags(write: Write, flags: Map<string, Diagnostic[]>): Promise<void> {
  await write.manager.query(`UPDATE policies SET flags = '[]' WHERE flags::text <> '[]'`);
  await write.manager.query(
    'UPDATE policies p SET flags = given.flags::json FROM unnest($1::text[], $2::text[]) AS given (id, flags) WHERE p.id = given.id',
    [[...flags.keys()], [...flags.values()].map((errors) => JSON.stringify(errors))],
  );
}
