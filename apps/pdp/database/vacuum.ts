import type { DataSource } from 'typeorm';

const UNDEFINED_TABLE = '42P01';

/**
 * Does autovacuum's job for the embedded database. One statement for all tables would hold its only connection for
 * longer with each day of the log, so others get a turn after each table.
 */
export async function vacuumEachTable(source: Pick<DataSource, 'query'>): Promise<void> {
  const tables = await source.query<{ name: string }[]>(
    `SELECT oid::regclass::text AS name FROM pg_class WHERE relkind = 'r'`,
  );
  for (const { name } of tables) {
    await source.query(`VACUUM ANALYZE ${name}`).catch((error: unknown) => {
      // Retention may have dropped it since.
      if ((error as { code?: string }).code !== UNDEFINED_TABLE) throw error;
    });
  }
}
