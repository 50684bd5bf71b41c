import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { PdpError } from '#contracts';
import { createGate } from '#gate';
import { lockFolder } from '#spool';
import { CATALOG_PATH, DemoServer } from '../demo-server/server.js';
import { guide } from './guide.js';
import { HOST, spawnService, type ServiceProcess } from './service.js';
import { prepare } from './setup.js';
import { readState, writeState } from './state.js';
import { sendTraffic } from './traffic.js';

const FIRST_RUN_CALLS = 3000;
/** The service, the server and the traffic share one machine, so a decision gets longer than usual. */
const GATE_DEFAULTS = { GATE_TIMEOUT_MS: '5000', GATE_GUARD_ENABLED: 'false' };

export interface DemoOptions {
  dataDir?: string;
  /** The service's port. The MCP server takes the next one, and 0 picks free ports for both. */
  port?: number;
  calls?: number;
}

/** `mcp-pdp demo`. Resolves once everything is serving and the traffic has been sent. */
export async function runDemo(options: DemoOptions, env: Record<string, string | undefined>): Promise<void> {
  const { port = 8080 } = options;
  const dataDir = resolve(options.dataDir ?? '.mcp-pdp-demo');
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const unlock = lockFolder(dataDir);
  if (!unlock) throw new PdpError('INVALID_SETTING', `another process is using ${dataDir}; choose another --data-dir`);
  const earlier = readState(dataDir);
  writeState(dataDir, earlier);

  const server = await new DemoServer({ host: HOST, port: port && port + 1 }).listen();
  let service: ServiceProcess | undefined;
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> =>
    (stopping ??= server
      .close()
      .then(() => service?.stop())
      .then(unlock));
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => void stop());

  try {
    console.log(`Starting the service, with its data in ${dataDir}`);
    service = await spawnService({ dataDir, port, adminKey: earlier.adminKey, catalogUrl: server.url + CATALOG_PATH });
    const { url, logFile } = service;
    await service.ready;
    const state = { ...(await prepare(url, earlier)), url, mcpUrl: server.mcpUrl };
    writeState(dataDir, state);
    const gate = createGate({ url, key: state.gateKey }, { ...GATE_DEFAULTS, ...env });
    server.serveThrough(gate);

    const calls = options.calls ?? (earlier.loaded ? 0 : FIRST_RUN_CALLS);
    if (calls > 0) {
      console.log(`Making ${calls} tool calls as the people and agents of Harbourlight Freight`);
      const { answered, refused } = await sendTraffic(server.mcpUrl, state.callerKeys, calls);
      console.log(`${answered} were answered and ${refused} refused`);
    }
    console.log(guide(state, dataDir, gate.mode));
    void service.ended.then(() => {
      if (stopping) return;
      console.error(`The service has ended; see ${logFile}`);
      process.exitCode = 1;
      return stop();
    });
  } catch (error) {
    const interrupted = stopping !== undefined;
    await stop();
    if (!interrupted) throw error;
  }
}
