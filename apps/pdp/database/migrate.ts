import { MigrationExecutor, type DataSource } from 'typeorm';
import { PdpError } from '#contracts';

const MIGRATION_LOCK = 0x6d63_7064;

/** Runs the pending migrations in one transaction. Nodes that start together take turns. */
export async function migrate(source: DataSource, alone: boolean): Promise<void> {
  await source.transaction(async (manager) => {
    if (!alone) await manager.query('SELECT pg_advisory_xact_lock($1)', [MIGRATION_LOCK]);
    const executor = new MigrationExecutor(source, manager.queryRunner);
    const known = new Set(source.migrations.map((migration) => migration.name ?? migration.constructor.name));
    const newer = (await executor.getExecutedMigrations()).find(({ name }) => !known.has(name));
    if (newer) {
      throw new PdpError(
        'INVALID_SETTING',
        `a later release has migrated this database (${newer.name}); upgrade this node`,
      );
    }
    await executor.executePendingMigrations();
  });
}
