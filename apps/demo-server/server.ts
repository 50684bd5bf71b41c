import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostHeaderValidation, originValidation, toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer, createMcpHandler, localhostAllowedHostnames } from '@modelcontextprotocol/server';
import { PdpError, ROOT_GROUP, messageOf } from '#contracts';
import type { Caller, Gate } from '#gate';
import { METADATA_PATH } from '#mcp';
import { TOOLS } from './tools/index.js';
import { catalogOf, type Tool } from './tools/tool.js';

export const CATALOG_PATH = '/.well-known/mcp-catalog';
const SHUTDOWN_GRACE_MS = 5000;

export interface DemoServerOptions {
  host: string;
  port: number;
  /** The address that clients use, if it is not the one listened on. */
  publicUrl?: string;
  tools?: readonly Tool[];
}

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** The company's tools over HTTP. It serves its catalog as soon as it listens, and the tools once it has a gate. */
export class DemoServer {
  url!: string;
  private readonly http: Server;
  private readonly tools: readonly Tool[];
  private gate: Gate | undefined;
  private serveMcp: Handler | undefined;

  constructor(private readonly options: DemoServerOptions) {
    this.tools = options.tools ?? TOOLS;
    this.http = createServer((request, response) => void this.route(request, response).catch(() => response.destroy()));
  }

  get mcpUrl(): string {
    return `${this.url}/mcp`;
  }

  async listen(): Promise<this> {
    const { host, port, publicUrl } = this.options;
    try {
      await once(this.http.listen(port, host), 'listening');
    } catch (error) {
      throw new PdpError('INVALID_SETTING', `the demo server cannot listen on port ${port}: ${messageOf(error)}`);
    }
    const name = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
    this.url = publicUrl?.replace(/\/+$/, '') ?? `http://${name}:${(this.http.address() as AddressInfo).port}`;
    return this;
  }

  serveThrough(gate: Gate): this {
    const hostnames = [...localhostAllowedHostnames(), new URL(this.url).hostname];
    // On any other address it can't know the names that it is reached by.
    const isLoopback = ['127.0.0.1', '::1', 'localhost'].includes(this.options.host);
    const checkHost = isLoopback ? hostHeaderValidation(hostnames) : () => true;
    const checkOrigin = originValidation(hostnames);
    const scopes = [...new Set([...this.tools.map(({ group }) => group), ROOT_GROUP])];
    const requireCaller = gate.requireCaller({ resourceUrl: this.mcpUrl, scopes });
    const handle = toNodeHandler(createMcpHandler(() => this.createMcpServer(gate)));
    this.gate = gate;
    this.serveMcp = async (request, response) => {
      if (!checkHost(request, response) || !checkOrigin(request, response)) return;
      if (await requireCaller(request, response)) await handle(request, response);
    };
    return this;
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.http.close(resolve));
    const graceTimer = setTimeout(() => this.http.closeAllConnections(), SHUTDOWN_GRACE_MS);
    await closed;
    clearTimeout(graceTimer);
    await this.gate?.close();
  }

  private async route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = (status: number, body: string, type = 'application/json'): void =>
      void response.writeHead(status, { 'content-type': type }).end(body);
    const path = request.url?.split('?')[0] ?? '';
    if (path === CATALOG_PATH) return reply(200, JSON.stringify(catalogOf(this.tools)));
    if (!this.gate || !this.serveMcp) return reply(503, '{"status":"starting"}');
    if (path === '/mcp' || path.startsWith(METADATA_PATH)) {
      return this.serveMcp(request, response);
    }
    if (path === '/health/live' || path === '/health/ready') return reply(200, '{"status":"ok"}');
    if (path !== '/actuator/prometheus' && path !== '/metrics')
      return reply(404, '{"error":"the MCP endpoint is /mcp"}');
    reply(200, await this.gate.registry.metrics(), this.gate.registry.contentType);
  }

  private createMcpServer(gate: Gate): McpServer {
    const server = new McpServer({ name: 'harbourlight-directory', version: '1.0.0' });
    for (const tool of this.tools) {
      const { name, description, input: inputSchema, output: outputSchema } = tool;
      const config = { description, inputSchema, outputSchema, annotations: { readOnlyHint: true } };
      server.registerTool(name, config, async (args, context) => {
        const { principal } = gate.callerOf(context);
        const result = await tool.run(args as never, { principal, guard: (userId) => gate.guard(context, userId) });
        return { content: [{ type: 'text', text: JSON.stringify(result) }], structuredContent: result };
      });
    }
    return gate.protect(server, { reachable: (name, caller) => this.isInScope(name, caller) });
  }

  /** A caller key has no scopes, and reaches every tool. */
  private isInScope(name: string, { scopes }: Caller): boolean {
    const group = this.tools.find((tool) => tool.name === name)?.group;
    return scopes === undefined || scopes.some((scope) => scope === group || scope === ROOT_GROUP);
  }
}
