import { isDeepStrictEqual } from 'node:util';
import type { CatalogTool } from '#contracts';
import type { EnforcementPoint, Refusal, RunningCall } from '#gate';
import { omit, type Fields } from '#mcp';
import { ValueSchema } from '#tool-schema';
import { argumentProblem, unimportedTarget } from '../catalog/arguments.js';
import { groupsOf } from '../catalog/build.js';
import type { CatalogCache } from '../catalog/cache.js';
import { LiveTools } from '../catalog/live-tools.js';
import type { Log } from '../log.js';
import { ToolChangedError, UnavailableError, noDecision } from '../messages/errors.js';
import { DATA_METHODS } from '../messages/methods.js';
import type { UpstreamConnection } from '../upstream/connection.js';
import type { Upstream } from '../upstream/upstream.js';
import { normalUri } from './normal-uri.js';
import type { Operation } from './operation.js';
import { withRealPaths } from './real-paths.js';

/** Holds an operation, and the server's live tool, to the catalog that policies are written for. */
export class CatalogCheck {
  readonly liveTools: LiveTools;
  private readonly server: string;
  /** The tools whose trouble has been logged since the last import. */
  private readonly loggedTools = new Set<string>();

  constructor(
    private readonly upstream: Upstream,
    private readonly gate: EnforcementPoint,
    private readonly catalogs: CatalogCache,
    private readonly log: Log,
    private readonly importCommand: string,
  ) {
    this.server = upstream.config.name;
    this.liveTools = new LiveTools(upstream);
  }

  get enforcing(): boolean {
    return this.gate.mode === 'ENFORCE';
  }

  catalogChanged(): void {
    this.liveTools.forget();
    this.loggedTools.clear();
  }

  /** An argument that the tool declares is the tool's own, whatever a client adds to other calls. */
  async withoutIgnored(operation: Operation): Promise<Operation> {
    if (operation.method !== 'tools/call') return operation;
    if (!this.catalogued(operation)) await this.catalogs.refresh();
    const schema = ValueSchema.of(this.catalogued(operation)?.inputSchema);
    const { ignoreArguments = [] } = this.upstream.config;
    const ignored = ignoreArguments.filter((name) => Object.hasOwn(operation.input, name) && !schema.declares(name));
    if (ignored.length === 0) return operation;
    const input = omit(operation.input, ignored);
    return { ...operation, input, params: { ...operation.params, arguments: input } };
  }

  /** Refuses a tool that the catalog lacks in every mode, and arguments that it doesn't describe in enforce mode. */
  async find(operation: Operation): Promise<CatalogTool | Refusal> {
    const { catalogs } = this;
    const lookUp = (): [CatalogTool | undefined, string | undefined] => {
      const tool = this.catalogued(operation);
      return [tool, tool && this.gate.mode !== 'OFF' ? this.problemWith(tool, operation) : undefined];
    };
    let [tool, problem] = lookUp();
    if (!tool || (problem && this.enforcing)) {
      // An import may have just finished.
      await catalogs.refresh();
      if (!catalogs.loaded) throw noDecision();
      [tool, problem] = lookUp();
    }
    if (!tool) return { kind: 'DENIED', code: 'UNKNOWN_TOOL', message: 'the catalog has no such tool' };
    if (problem && this.enforcing) return { kind: 'DENIED', code: 'UNDECLARED_ARGUMENT', message: problem };
    if (problem && !this.loggedTools.has(tool.name)) {
      this.loggedTools.add(tool.name);
      this.log.warn({ server: this.server, tool: tool.name, reason: problem }, 'enforce mode would refuse a call');
    }
    return tool;
  }

  /** What else the server may take a path or a URI for. Only a stdio server is known to share the gateway's disk. */
  async otherReadingsOf(method: string, tool: CatalogTool, input: Fields): Promise<Fields[]> {
    if (this.gate.mode === 'OFF') return [];
    if (method !== 'tools/call' && typeof input.uri === 'string') {
      const uri = normalUri(input.uri);
      return uri === input.uri ? [] : [{ ...input, uri }];
    }
    return tool.targets && this.upstream.config.url === undefined ? await withRealPaths(tool, input) : [];
  }

  /** Checks the tool again at the decision's revision. If it was removed meanwhile, its group's rules were skipped. */
  async confirm(operation: Operation, tool: CatalogTool, { revision }: RunningCall): Promise<CatalogTool> {
    if (!this.enforcing || revision === undefined) return tool;
    await this.catalogs.catchUp(revision);
    const current = this.catalogued(operation);
    if (current === tool) return tool;
    if (current && !this.problemWith(current, operation)) {
      // Symbolic links were followed for the earlier catalog's targets only.
      if (isDeepStrictEqual(current.targets, tool.targets)) return current;
      if ((await this.otherReadingsOf(operation.method, current, operation.input)).length === 0) return current;
    }
    throw new UnavailableError('its catalog has changed', false);
  }

  isKnownReady(callerKey: string, { input }: Operation, tool: CatalogTool): boolean {
    const connection = this.upstream.readyConnection(callerKey);
    const catalog = this.catalogs.get(this.server);
    if (!connection || !catalog) return false;
    return this.liveTools.isKnownToMatch(connection, { tool, args: input, hides: false, catalog });
  }

  liveCheck(
    { method, input }: Operation,
    tool: CatalogTool,
    hides: boolean,
  ): ((connection: UpstreamConnection) => Promise<void>) | undefined {
    if (!this.enforcing || method !== 'tools/call') return undefined;
    return (connection) => this.checkLiveTool(connection, tool, input, hides);
  }

  /** A tool can't be called as a method, nor a method as a tool, whatever the catalog holds. */
  private catalogued({ method, name }: Operation): CatalogTool | undefined {
    const tool = this.catalogs.get(this.server)?.byName.get(name);
    if (method === 'tools/call') return DATA_METHODS.has(name) ? undefined : tool;
    return tool?.group === groupsOf(this.server).other ? tool : undefined;
  }

  private problemWith(tool: CatalogTool, { input }: Operation): string | undefined {
    return argumentProblem(tool, input) ?? unimportedTarget(tool, input, this.upstream.config.targets);
  }

  /** Rejects if the server has changed the tool so that a rule could miss. */
  private async checkLiveTool(
    connection: UpstreamConnection,
    tool: CatalogTool,
    args: Fields,
    hides: boolean,
  ): Promise<void> {
    const catalog = this.catalogs.get(this.server);
    if (!catalog) throw new UnavailableError('its catalog has changed', false);
    try {
      await this.liveTools.check(connection, { tool, args, hides, catalog });
    } catch (error) {
      if (error instanceof ToolChangedError && !this.loggedTools.has(tool.name)) {
        this.loggedTools.add(tool.name);
        const details = { server: this.server, tool: tool.name, reason: error.message, accept: this.importCommand };
        this.log.warn(details, 'a call was not forwarded');
        void this.upstream.describe();
      }
      throw error;
    }
  }
}
