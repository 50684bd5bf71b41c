import { readFileSync } from 'node:fs';
import type { MigrationInterface, QueryRunner } from 'typeorm';
import { Cedar, checkPolicies, splitPolicies } from '#cedar';
import { DEFAULT_CATALOG, type EnforcementMode } from '#contracts';
import { Vocabulary, parseCatalog } from '#engine';

const POLICY_FILES: [string, EnforcementMode][] = [
  ['policies/starter-pack.cedar', 'SHADOW'],
  ['policies/object-guard.cedar', 'FULL'],
];

function readSeed(file: string): string {
  return readFileSync(new URL(`seeds/${file}`, import.meta.resolve('#package')), 'utf8');
}

function leadingComment(text: string): string {
  return [...text.matchAll(/^\/\/ (.*)/gm)].map((line) => line[1]).join(' ');
}

/** Revision 1. A migration runs once, so a restart never undoes an edit or a deletion. */
export class Seed1798800000002 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    const record = (kind: string, subject: string): Promise<unknown> =>
      runner.query(
        `INSERT INTO changes (revision, at, actor, kind, action, subject, detail)
         VALUES (1, now(), 'seed', $1, 'created', $2, '{}')`,
        [kind, subject],
      );
    await runner.query(`INSERT INTO revisions (revision, kinds) VALUES (1, '{catalog,policy}')`);

    const catalog = parseCatalog(DEFAULT_CATALOG, JSON.parse(readSeed('catalog.json')));
    await runner.query('INSERT INTO catalogs VALUES ($1, $2, now(), 1)', [DEFAULT_CATALOG, JSON.stringify(catalog)]);
    await record('catalog', DEFAULT_CATALOG);

    const vocabulary = new Vocabulary(new Map([[DEFAULT_CATALOG, catalog]]));
    const cedar = new Cedar();
    try {
      for (const [file, mode] of POLICY_FILES) {
        for (const { id, cedar: text, annotations } of await splitPolicies(cedar, readSeed(file))) {
          const { syntax, errors } = (await checkPolicies(cedar, vocabulary, [text]))[0]!;
          if (!syntax || errors.length > 0) throw new Error(`the seed policy ${id} is invalid: ${errors[0]?.message}`);
          await runner.query(`INSERT INTO policy_versions VALUES ($1, 1, $2, $3, $4, '', now(), 'seed')`, [
            id,
            text,
            JSON.stringify(syntax),
            syntax.effect,
          ]);
          await runner.query(
            `INSERT INTO policies (id, version, name, description, status, enforcement_mode, priority, active_since, updated_at, updated_by, revision)
             VALUES ($1, 1, $2, $3, 'ACTIVE', $4, 500, 1, now(), 'seed', 1)`,
            [id, annotations.name, leadingComment(text), mode],
          );
          await record('policy', id!);
        }
      }
    } finally {
      await cedar.close();
    }
  }

  down(): Promise<void> {
    return Promise.reject(new Error('the seeded policies may have been edited, so they are not removed'));
  }
}
