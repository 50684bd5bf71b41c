import { join } from 'node:path';
import pg from 'pg';
import { DataSource, QueryFailedError, type EntityManager } from 'typeorm';
import { PdpError, messageOf } from '#contracts';
import { MIGRATIONS } from '../../../migrations/index.js';
import type { Settings } from '../settings.js';
import type { Logger } from '../telemetry/logger.js';
import { startEmbedded } from './embedded.js';
import { migrate } from './migrate.js';
import { TABLES } from './tables.js';
import { Watchdog } from './watchdog.js';

const CHECKPOINT_MS = 60_000;
const CHECKPOINTS_PER_VACUUM = 10;

/** SQLSTATE classes for connections, resources and operator intervention, and codes for time-outs and a standby. */
const UNAVAILABLE_STATE = /^(08|53|57|58|55P03|25P03|25006|3D000|28|40)/;
const LOST_CONNECTION =
  /connection terminated|timeout exceeded when trying to connect|not queryable|already released|Driver not Connected/i;

/** PostgreSQL or the embedded database. The embedded one has a single connection: hold it briefly, and never twice. */
export class Database {
  private constructor(
    private readonly source: DataSource,
    private readonly watchdog: Watchdog | undefined,
    private readonly release: () => Promise<void> | void,
  ) {}

  /** Connects and migrates. `onLost` is called if the embedded database's process dies. */
  static async open(settings: Settings, logger: Logger, onLost: () => void): Promise<Database> {
    const database = settings.databaseUrl
      ? Database.external(settings.databaseUrl, logger)
      : await Database.embed(join(settings.dataDir, 'database'), logger, onLost);
    try {
      await database.guarded(async () => {
        await database.source.initialize();
        await migrate(database.source, database.embedded);
      });
    } catch (error) {
      await database.close();
      if (error instanceof PdpError && error.code !== 'DATABASE_UNAVAILABLE') throw error;
      const setting = database.embedded ? 'PDP_DATA_DIR' : 'DATABASE_URL';
      throw new PdpError(
        'DATABASE_UNAVAILABLE',
        `cannot open the database (${setting}): ${messageOf((error as Error).cause ?? error)}`,
      );
    }
    return database;
  }

  private static external(url: string, logger: Logger): Database {
    const watchdog = new Watchdog(url);
    const pool = { connectionString: url, max: 16, connectionTimeoutMillis: 10_000, stream: watchdog.openSocket };
    const source = dataSource({ ...pool, keepAlive: true, keepAliveInitialDelayMillis: 10_000 }, logger);
    return new Database(source, watchdog, () => watchdog.stop());
  }

  private static async embed(folder: string, logger: Logger, onLost: () => void): Promise<Database> {
    const embedded = await startEmbedded(folder, onLost);
    const pool = { host: embedded.socketFolder, port: 5432, user: 'postgres', database: 'postgres', ssl: false };
    // PGlite has no background processes to do either job.
    let round = 0;
    const upkeep = setInterval(() => {
      const job = ++round % CHECKPOINTS_PER_VACUUM === 0 ? 'VACUUM ANALYZE' : 'CHECKPOINT';
      database.query(job).catch((err: unknown) => logger.log.warn({ err }, `${job} failed`));
    }, CHECKPOINT_MS).unref();
    const database = new Database(dataSource({ ...pool, max: 1, idleTimeoutMillis: 0 }, logger), undefined, () => {
      clearInterval(upkeep);
      return embedded.stop();
    });
    return database;
  }

  get embedded(): boolean {
    return this.watchdog === undefined;
  }

  /** Runs TypeORM work outside a transaction. */
  read<Result>(work: (manager: EntityManager) => Promise<Result>): Promise<Result> {
    return this.guarded(() => work(this.source.manager));
  }

  /** The statement's rows. */
  query<Row>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return this.withClient(async (client) => (await client.query(sql, parameters)).rows as Row[]);
  }

  transaction<Result>(
    work: (manager: EntityManager) => Promise<Result>,
    isolation: 'READ COMMITTED' | 'REPEATABLE READ' = 'READ COMMITTED',
  ): Promise<Result> {
    return this.guarded(() => this.source.transaction(isolation, work));
  }

  /** Lends a driver connection. If `work` fails inside a transaction, that is rolled back. */
  withClient<Result>(work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    return this.guarded(async () => {
      const runner = this.source.createQueryRunner();
      const client = (await runner.connect()) as pg.PoolClient;
      try {
        return await work(client);
      } catch (error) {
        await client.query('ROLLBACK').catch(() => {});
        throw error;
      } finally {
        await runner.release();
      }
    });
  }

  async close(): Promise<void> {
    if (this.source.isInitialized) await this.guarded(() => this.source.destroy()).catch(() => {});
    await this.release();
  }

  private async guarded<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      if (this.watchdog?.frozen) throw new Error('Connection terminated: the server does not answer');
      return await (this.watchdog?.watch(work) ?? work());
    } catch (error) {
      const cause: unknown = error instanceof QueryFailedError ? error.driverError : error;
      if (!isOutage(cause)) throw error;
      throw new PdpError('DATABASE_UNAVAILABLE', `the database is unavailable: ${messageOf(cause)}`, undefined, {
        cause,
      });
    }
  }
}

function dataSource(pool: pg.PoolConfig, logger: Logger): DataSource {
  return new DataSource({
    type: 'postgres',
    driver: pg,
    extra: pool,
    applicationName: 'mcp-pdp',
    installExtensions: false,
    entities: TABLES,
    migrations: MIGRATIONS,
    poolErrorHandler: (err: unknown) => logger.log.debug({ err }, 'an idle database connection closed'),
  });
}

function isOutage(error: unknown): boolean {
  if (error instanceof PdpError || !(error instanceof Error)) return false;
  if (error instanceof pg.DatabaseError) return UNAVAILABLE_STATE.test(error.code ?? '');
  return 'syscall' in error || error instanceof AggregateError || LOST_CONNECTION.test(error.message);
}
