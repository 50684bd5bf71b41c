import { fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { PdpError, messageOf } from '#contracts';

export const HOST = '127.0.0.1';

export interface ServiceOptions {
  dataDir: string;
  port: number;
  adminKey: string;
  catalogUrl: string;
}

export interface ServiceProcess {
  url: string;
  logFile: string;
  ready: Promise<void>;
  ended: Promise<unknown>;
  stop(): Promise<unknown>;
}

/** Runs the service in a process of its own. It inherits no setting, so the company can't land in a real database. */
export async function spawnService({ dataDir, port, adminKey, catalogUrl }: ServiceOptions): Promise<ServiceProcess> {
  const PORT = String(await availablePort(port));
  const logFile = join(dataDir, 'service.log');
  const log = openSync(logFile, 'w', 0o600);
  const { PATH, HOME, TMPDIR } = process.env;
  const settings = { HOST, PORT, PDP_DATA_DIR: join(dataDir, 'service'), PDP_ADMIN_KEY: adminKey };
  const child = fork(new URL('service-process.js', import.meta.url), {
    env: { PATH, HOME, TMPDIR, ...settings, PDP_CATALOG_URL: catalogUrl },
    stdio: ['ignore', log, log, 'ipc'],
    // Ctrl-C must not reach it before the gate has sent its last events.
    detached: true,
  });
  closeSync(log);
  const ended = once(child, 'exit');
  const ready = Promise.race([once(child, 'message'), ended.then(() => [{ failure: `see ${logFile}` }])]).then(
    ([{ failure }]) => {
      if (failure) throw new PdpError('UNREACHABLE', `the service did not start: ${failure}`);
    },
  );
  const stop = (): Promise<unknown> => {
    child.kill('SIGTERM');
    return ended;
  };
  return { url: `http://${HOST}:${PORT}`, logFile, ready, ended, stop };
}

/** `port` if it is free, or any free port for 0. */
async function availablePort(port: number): Promise<number> {
  const probe = createServer().listen(port, HOST);
  await once(probe, 'listening').catch((error: unknown) => {
    throw new PdpError(
      'INVALID_SETTING',
      `cannot listen on port ${port} (${messageOf(error)}); choose another with --port`,
    );
  });
  const { port: free } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return free;
}
