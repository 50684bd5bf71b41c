import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { localhostAllowedHostnames, validateHostHeader } from '@modelcontextprotocol/server';
import { METADATA_PATH } from '#mcp';
import type { Tracing } from '#tracing';
import type { CatalogCache } from '../catalog/cache.js';
import type { GatewayConfig } from '../config/config.js';
import { InFlightMap } from '../in-flight-map.js';
import { badRequest } from '../messages/errors.js';
import { serialize } from '../messages/json-rpc.js';
import type { GatewayMetrics } from '../metrics.js';
import type { ProxiedServer } from '../protocol/proxied-server.js';
import { CallerLimitsRegistry } from './caller-limits.js';
import { EndpointRequest } from './endpoint.js';
import { HttpReply } from './reply.js';

const SLOW_CLIENTS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 2000 };
/** Longer than a load balancer's usual minute, so that it is never we who close a connection in use. */
const KEEP_ALIVE_MS = 65_000;
const MAX_CONNECTIONS = 16_384;
const QUIET_MS = 10_000;

/** The gateway's HTTP server: who may reach it, and what is at each path. */
export class GatewayHttpServer {
  readonly http: Server;
  /** The requests to MCP endpoints that have not finished. */
  private readonly inFlight = new InFlightMap<number, { request: EndpointRequest; finished: Promise<void> }>();
  private requestCount = 0;
  private callerLimits: CallerLimitsRegistry;
  private hosts: string[] = [];
  /** Parsing a Host costs more than the rest of the routing, and clients send the same one each time. */
  private lastOwnHost: string | undefined;
  private origins = new Set<string>();
  private readonly endpoints = new Map<string, ProxiedServer>();

  constructor(
    private config: GatewayConfig,
    private proxied: readonly ProxiedServer[],
    private readonly catalogs: CatalogCache,
    private readonly metrics: GatewayMetrics,
    private readonly tracing: Tracing,
  ) {
    this.callerLimits = new CallerLimitsRegistry(config.limits);
    this.reconfigure(config, proxied);
    this.http = createServer({ ...SLOW_CLIENTS, keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
      this.route(request, response);
    });
    this.http.maxConnections = MAX_CONNECTIONS;
  }

  reconfigure(config: GatewayConfig, proxied: readonly ProxiedServer[]): void {
    if (!isDeepStrictEqual(config.limits, this.config.limits))
      this.callerLimits = new CallerLimitsRegistry(config.limits);
    this.config = config;
    this.lastOwnHost = undefined;
    this.proxied = proxied;
    const publicUrl = new URL(config.publicUrl);
    const loopback = localhostAllowedHostnames();
    this.hosts = [publicUrl.hostname, ...loopback, ...config.allowedHosts];
    const ownOrigins = loopback.map((host) => `http://${host}:${config.listen.port}`);
    this.origins = new Set([publicUrl, ...ownOrigins, ...config.allowedOrigins].map((url) => new URL(url).origin));
    this.endpoints.clear();
    // A proxy that serves us under a path may or may not strip it.
    for (const server of proxied)
      this.endpoints.set(`/mcp/${server.name}`, server).set(new URL(server.url).pathname, server);
  }

  /** Resolves once no request is in flight, or none to the given server. */
  async drained(server?: ProxiedServer): Promise<void> {
    for (const { request, finished } of this.inFlight.values())
      if (!server || request.server === server) await finished;
  }

  /** Called every few seconds. A slow call's reply becomes a stream, so that nothing on the way gives up on it. */
  keepAlive(): void {
    for (const { request } of this.inFlight.values()) {
      const { waitingSince = Infinity, reply } = request;
      if (Date.now() - waitingSince > QUIET_MS) reply.keepAlive();
    }
  }

  private isOwnHost(host: string | undefined): boolean {
    if (host === undefined || (host !== this.lastOwnHost && !validateHostHeader(host, this.hosts).ok)) return false;
    this.lastOwnHost = host;
    return true;
  }

  private route(request: IncomingMessage, response: ServerResponse): void {
    const path = request.url!.split('?', 1)[0]!.replace(/\/$/, '');
    const answer = (status: number, body: object): void => new HttpReply(response).end(JSON.stringify(body), status);
    const refuse = (status: number, message: string): void =>
      new HttpReply(response).end(serialize({ error: badRequest(status, message).rpcError }), status);
    if (!this.http.listening) response.setHeader('connection', 'close');

    // Probes and scrapers come by address, so these three take any Host.
    if (path === '/health/live') return answer(200, { status: 'live' });
    if (path === '/health/ready') {
      const ready = this.catalogs.loaded && this.http.listening;
      const servers = Object.fromEntries(this.proxied.map(({ name, upstream }) => [name, upstream.up ? 'up' : 'down']));
      return answer(ready ? 200 : 503, { status: ready ? 'ready' : 'not ready', servers });
    }
    if (path === '/metrics' || path === '/actuator/prometheus') return void this.metrics.serve(response);

    const { host, origin } = request.headers;
    if (!this.isOwnHost(host)) return refuse(403, 'The Host is not in publicUrl or allowedHosts');
    if (origin !== undefined) {
      if (!this.origins.has(origin)) return refuse(403, 'The Origin is not in allowedOrigins');
      allowBrowser(request, response, origin);
      if (request.method === 'OPTIONS') return new HttpReply(response).end();
    }
    const described =
      this.config.oauth && path.startsWith(METADATA_PATH) && this.endpoints.get(path.slice(METADATA_PATH.length));
    if (described) {
      const { resource, name } = described;
      return void resource.metadata().then((metadata) => answer(200, { ...metadata, resource_name: name }));
    }
    const server = this.endpoints.get(path);
    if (!server) return refuse(404, 'Each server is at /mcp/<name>, and none has this name');
    const served = new EndpointRequest(server, this.callerLimits, this.tracing, request, response);
    const number = this.requestCount++;
    const finished = served.serve().finally(() => this.inFlight.delete(number));
    this.inFlight.set(number, { request: served, finished });
  }
}

function allowBrowser(request: IncomingMessage, response: ServerResponse, origin: string): void {
  response.setHeader('access-control-allow-origin', origin);
  response.setHeader('access-control-expose-headers', 'mcp-session-id, www-authenticate, retry-after');
  response.setHeader('vary', 'origin');
  if (request.method !== 'OPTIONS') return;
  response.setHeader('access-control-allow-methods', 'GET, POST, DELETE');
  response.setHeader('access-control-allow-headers', request.headers['access-control-request-headers'] ?? '');
}
