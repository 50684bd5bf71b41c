import { once } from 'node:events';
import { join } from 'node:path';
import { PdpClient } from '#client';
import { PdpError, messageOf } from '#contracts';
import { EnforcementPoint, type Environment } from '#gate';
import { parseJson, stringifyJson } from '#json';
import { Tracing } from '#tracing';
import { CatalogCache } from './catalog/cache.js';
import { loadConfig, type GatewayConfig } from './config/config.js';
import { GatewayHttpServer } from './http/server.js';
import { createLog, logFlushed, type Log } from './log.js';
import { GatewayMetrics } from './metrics.js';
import { ProxiedServer } from './protocol/proxied-server.js';
import { withinTime } from './within-time.js';

const MAINTENANCE_MS = 2000;
const CATALOG_TIMEOUT_MS = 10_000;
/** With the time that servers get to end, a stop fits in the ten seconds that Docker allows. */
const DRAIN_MS = 6000;
const FLUSH_MS = 500;

/** Resolves once the gateway is serving. It needs neither the service nor any server to be up. */
export async function runGateway({ config: file }: { config: string }, env: Environment): Promise<void> {
  const config = await loadConfig(file, env);
  const log = createLog(config.secrets);
  const gate = createEnforcementPoint(config, env, log);
  const tracing = await Tracing.start('mcp-pdp-gateway', (message) => log.warn(message));
  const metrics = new GatewayMetrics(gate.registry);
  const client = new PdpClient({ ...config.pdp, timeoutMs: CATALOG_TIMEOUT_MS });
  const names = config.servers.map(({ name }) => name);
  const catalogs = new CatalogCache(client, names, log);
  const servers = config.servers.map((server) => new ProxiedServer(server, config, gate, catalogs, metrics, log));
  catalogs.on('changed', (server) => servers.find(({ name }) => name === server)?.catalogChanged());

  const httpServer = new GatewayHttpServer(config, servers, catalogs, metrics, tracing);
  const { host, port } = config.listen;
  try {
    await once(httpServer.http.listen(port, host.replace(/[[\]]/g, '')), 'listening');
  } catch (error) {
    await gate.close();
    throw new PdpError('INVALID_SETTING', `cannot listen on ${host}:${port}: ${messageOf(error)}`);
  }
  const maintain = (): void => {
    void catalogs.refresh();
    for (const server of servers) server.maintain();
    httpServer.keepAlive();
  };
  maintain();
  const timer = setInterval(maintain, MAINTENANCE_MS);
  log.info({ mode: gate.mode, endpoints: servers.map(({ url }) => url) }, 'gateway listening');

  let stopping = false;
  const stop = async (): Promise<void> => {
    if (stopping) return;
    stopping = true;
    clearInterval(timer);
    httpServer.http.close();
    void gate.stopHolding();
    for (const server of servers) server.streams.endAll();
    await withinTime(drained(httpServer), DRAIN_MS);
    await Promise.all(servers.map(({ upstream }) => upstream.close()));
    await withinTime(drained(httpServer), FLUSH_MS);
    await Promise.all([gate.close(), tracing.stop()]);
    log.info('gateway stopped');
    await withinTime(logFlushed(), FLUSH_MS);
    process.exit(0);
  };
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => void stop());
}

async function drained({ inFlight }: GatewayHttpServer): Promise<void> {
  while (inFlight.size > 0) await Promise.all(inFlight.values());
}

function createEnforcementPoint(
  { mode, approvalWaitSeconds, pdp, oauth, dataDir, listen }: GatewayConfig,
  env: Environment,
  log: Log,
): EnforcementPoint {
  const folder = dataDir ?? join(env.PDP_DATA_DIR || '.mcp-pdp', `gateway-${listen.port}`);
  // Settings about whom to trust come only from the file. These may also come from the environment.
  const { GATE_MODE, GATE_TIMEOUT_MS, GATE_BREAKER_FAILURES, GATE_BREAKER_OPEN_SECONDS, GATE_APPROVAL_WAIT_SECONDS } =
    env;
  return new EnforcementPoint(
    {
      ...pdp,
      mode,
      approvalWaitSeconds,
      oauth,
      spoolDir: join(folder, 'events'),
      json: { parse: parseJson, stringify: stringifyJson },
      warn: (message) => log.warn(message),
    },
    { GATE_MODE, GATE_TIMEOUT_MS, GATE_BREAKER_FAILURES, GATE_BREAKER_OPEN_SECONDS, GATE_APPROVAL_WAIT_SECONDS },
  );
}
