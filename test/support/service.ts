import { execFileSync } from 'node:child_process';
import { API_PREFIX, PdpClient, type KeyInput } from '#client';
import { copyDatabaseTemplate } from './database-template.js';
import { createDatabase, type TestDatabase } from './postgres.js';
import { CLI, Program, freePort, removeFolder, temporaryFolder } from './processes.js';

export const ADMIN_KEY = 'an-admin-key-for-tests-only';

export interface ServiceOptions {
  /** The default is PostgreSQL when TEST_DATABASE_URL is set, and the embedded database otherwise. */
  database?: 'embedded' | 'postgresql';
  /**
   * Settings. With DATABASE_URL among them, the node joins that database and leaves it behind.
   * Embedded databases are copies of one template, with its mask secret and revision tokens. With PDP_DATA_DIR,
   * nothing is copied: pass an empty folder for a store that has its own.
   */
  env?: Record<string, string | undefined>;
  nodeArgs?: string[];
}

/** A real `mcp-pdp serve` process on loopback. */
export class TestService {
  readonly url: string;
  /** Holds the admin key. */
  readonly client: PdpClient;
  program!: Program;

  constructor(
    readonly env: Record<string, string | undefined> & { PORT: string; PDP_DATA_DIR: string },
    private readonly nodeArgs: string[],
    private readonly database: TestDatabase | undefined,
  ) {
    this.url = `http://127.0.0.1:${env.PORT}`;
    this.client = new PdpClient({ url: this.url, key: ADMIN_KEY });
  }

  /** Starts the process, also after `program.stop()`, on the same port and data. */
  async start(): Promise<void> {
    this.program = new Program([...this.nodeArgs, CLI, 'serve'], { env: this.env });
    await this.program.serving(`${this.url}/health/ready`);
  }

  async clientFor(key: Omit<KeyInput, 'name'>): Promise<PdpClient> {
    return new PdpClient({ url: this.url, key: (await this.client.createKey({ name: key.role, ...key })).key });
  }

  /** A raw request with the admin key. A relative path is under the REST prefix, and a string body goes as it is. */
  fetch(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Response> {
    return fetch(this.url + (path.startsWith('/') ? path : `${API_PREFIX}/${path}`), {
      method,
      body: typeof body === 'string' ? body : JSON.stringify(body),
      headers: {
        authorization: `Bearer ${ADMIN_KEY}`,
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
    });
  }

  /** Stops the process and removes its data. */
  async dispose(): Promise<void> {
    await this.program.stop();
    await this.database?.drop();
    removeFolder(this.env.PDP_DATA_DIR);
  }
}

export async function startService({ database, env, nodeArgs = [] }: ServiceOptions = {}): Promise<TestService> {
  const kind = database ?? (process.env.TEST_DATABASE_URL ? 'postgresql' : 'embedded');
  const own = kind === 'postgresql' && !env?.DATABASE_URL ? await createDatabase() : undefined;
  const settings = {
    PORT: String(await freePort()),
    PDP_DATA_DIR: temporaryFolder(),
    PDP_ADMIN_KEY: ADMIN_KEY,
    DATABASE_URL: own?.url,
    ...env,
  };
  if (!settings.DATABASE_URL && !env?.PDP_DATA_DIR) await copyDatabaseTemplate(settings.PDP_DATA_DIR);
  const service = new TestService(settings, nodeArgs, own);
  try {
    await service.start();
  } catch (error) {
    await service.dispose();
    throw error;
  }
  return service;
}

/** The process of the node's embedded database. */
export function databasePid({ program }: TestService): number {
  const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' });
  const pid = new RegExp(`^ *(\\d+) +${program.child.pid}$`, 'm').exec(table)?.[1];
  if (!pid) throw new Error('the node has no child process');
  return Number(pid);
}
