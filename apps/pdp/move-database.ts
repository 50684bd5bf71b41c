import { join } from 'node:path';
import type { EntityManager } from 'typeorm';
import { PdpError } from '#contracts';
import { Spool } from '#spool';
import { Drainer } from './decision-log/write/drainer.js';
import { MAX_RETENTION_DAYS, Settings, type Environment } from './settings.js';
import { Logger } from './telemetry/logger.js';
import { copyTables } from './database/copy.js';
import { DataFolder } from './database/data-folder.js';
import { Database } from './database/database.js';
import { hasStore, lockMigrations, migrate } from './database/migrate.js';
import { RevisionRow } from './database/tables.js';

/** The longest that a timer can wait. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

export interface MoveResult {
  dataDir: string;
  /** False if an earlier run had done it. */
  moved: boolean;
  revision: number;
  /** By table. */
  rows: Record<string, number>;
}

/** `mcp-pdp database move`: copies the embedded database, with its spool, to PostgreSQL in one transaction. */
export async function moveToPostgres(env: Environment, onProgress: (rows: number) => void): Promise<MoveResult> {
  const settings = new Settings(env);
  const logger = new Logger(settings);
  const folder = new DataFolder(settings.dataDir);
  if (!settings.databaseUrl) throw new PdpError('INVALID_SETTING', 'set DATABASE_URL to the database to move to');
  if (!folder.hasEmbeddedStore) {
    throw new PdpError('INVALID_SETTING', `${folder.path} holds no embedded store; set PDP_DATA_DIR to the node's`);
  }

  const unlock = folder.lock('stop it first');
  let source: Database | undefined;
  let target: Database | undefined;
  try {
    target = await Database.connect(settings.databaseUrl, logger);
    // If it dies, the statement that needs it fails.
    source = await Database.embed(folder.embeddedFolder, logger, () => {});
    const result = await move(folder, source, target, logger, onProgress);
    folder.markPostgres();
    return result;
  } finally {
    await Promise.all([source?.close(), target?.close()]);
    unlock();
  }
}

async function move(
  folder: DataFolder,
  source: Database,
  target: Database,
  logger: Logger,
  onProgress: (rows: number) => void,
): Promise<MoveResult> {
  if (!(await source.read(hasStore))) throw new PdpError('INVALID_SETTING', `${folder.path} holds no embedded store`);
  const { revision, token } = await source.read((manager) =>
    manager.findOneOrFail(RevisionRow, { where: {}, order: { revision: 'DESC' } }),
  );
  const movedEarlier = await target.longTransaction(async (manager) => {
    // An interrupted move may still be committing.
    await lockMigrations(manager);
    if (folder.mayHaveMoved && (await hasStore(manager)) && (await manager.existsBy(RevisionRow, { token })))
      return true;
    await requireEmpty(manager);
    return false;
  });
  if (movedEarlier) return { dataDir: folder.path, moved: false, revision, rows: {} };
  folder.checkMove();

  await source.longTransaction(migrate);
  await loadSpool(folder, source, logger);
  const rows = await target.longTransaction(async (to) => {
    await lockMigrations(to);
    await requireEmpty(to);
    await migrate(to);
    let total = 0;
    const copied = await source.longTransaction((from) =>
      copyTables(from, to, (count) => onProgress((total += count))),
    );
    folder.markMoving();
    return copied;
  });
  return { dataDir: folder.path, moved: true, revision, rows };
}

async function requireEmpty(manager: EntityManager): Promise<void> {
  const [table] = await manager.query<{ name: string }[]>(
    `SELECT format('%I.%I', current_schema(), relname) AS name FROM pg_class c
     WHERE relnamespace = quote_ident(current_schema())::regnamespace AND relkind IN ('r', 'p')
       AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
     ORDER BY relname LIMIT 1`,
  );
  if (table) {
    throw new PdpError('CONFLICT', `the database at DATABASE_URL holds data (${table.name}); move to an empty one`);
  }
}

// Nothing expires here: this command may not have been given the node's own retention.
async function loadSpool(folder: DataFolder, database: Database, logger: Logger): Promise<void> {
  const spool = new Spool(join(folder.path, 'spool'), { onProblem: (message) => logger.log.error(message) });
  try {
    await new Drainer(spool, database, MAX_RETENTION_DAYS, logger.log).stop(NO_TIMEOUT_MS);
    if (spool.pendingBytes > 0) {
      throw new PdpError('DATABASE_UNAVAILABLE', `the spool in ${folder.path} can't be loaded, so nothing was moved`);
    }
  } finally {
    await spool.close();
  }
}
