import { isDeepStrictEqual } from 'node:util';
import { messageOf, type CatalogTool } from '#contracts';
import { ValueSchema } from '#tool-schema';
import type { ServerConfig } from '../config/schema.js';
import { ToolChangedError, UnavailableError } from '../messages/errors.js';
import type { UpstreamConnection } from '../upstream/connection.js';
import { CredentialError } from '../upstream/credentials.js';
import { listTools } from '../upstream/description.js';
import { SessionEndedError } from '../upstream/transport.js';
import { buildCatalog } from './build.js';
import { mismatch, type CheckedCall } from './mismatch.js';

/** Not every server announces a change, and one behind a URL can be replaced without losing a connection. */
const MAX_AGE_MS = { process: 2000, url: 10_000 };

type ToolsByName = ReadonlyMap<string, CatalogTool>;

interface Listing {
  reading: Promise<ToolsByName>;
  tools?: ToolsByName;
  toolListChanges: number;
  readAt?: number;
}

/** The tools that each connection to a server lists now. Two processes of one server may be of different versions. */
export class LiveTools {
  private listings = new WeakMap<UpstreamConnection, Listing>();
  /** Connections that list the same tools share one copy. */
  private latest: { listed: unknown[]; tools: ToolsByName } | undefined;

  constructor(private readonly upstream: { config: ServerConfig }) {}

  forget(): void {
    this.listings = new WeakMap();
    this.latest = undefined;
  }

  /** Rejects unless the call means to this connection's server what it meant to the policies. */
  async check(connection: UpstreamConnection, call: CheckedCall): Promise<void> {
    const { tools, reading } = this.currentListing(connection, call) ?? this.newListing(connection);
    const why = mismatch(call, (tools ?? (await reading)).get(call.tool.name));
    if (why) throw new ToolChangedError(`the tool has changed since its catalog was imported (${why})`);
  }

  /** Whether `check` would pass with no request to the server. */
  isKnownToMatch(connection: UpstreamConnection, call: CheckedCall): boolean {
    const tools = this.currentListing(connection, call)?.tools;
    return tools !== undefined && !mismatch(call, tools.get(call.tool.name));
  }

  private currentListing(connection: UpstreamConnection, { tool, args }: CheckedCall): Listing | undefined {
    const schema = ValueSchema.of(tool.inputSchema);
    // An undeclared argument could be the new name of one that a policy guards.
    const allDeclared = schema.isUnconstrained || Object.keys(args).every((argument) => schema.declares(argument));
    const maxAgeMs = allDeclared ? MAX_AGE_MS[this.upstream.config.url === undefined ? 'process' : 'url'] : 0;
    const known = this.listings.get(connection);
    const fresh = known?.readAt === undefined || performance.now() - known.readAt < maxAgeMs;
    return known?.toolListChanges === connection.toolListChanges && fresh ? known : undefined;
  }

  private newListing(connection: UpstreamConnection): Listing {
    const { toolListChanges } = connection;
    const listing: Listing = { toolListChanges, reading: this.read(connection) };
    this.listings.set(connection, listing);
    listing.reading.then(
      (tools) => Object.assign(listing, { tools, readAt: performance.now() }),
      () => (listing.readAt = -Infinity),
    );
    return listing;
  }

  private async read(connection: UpstreamConnection): Promise<ToolsByName> {
    try {
      const listed = await listTools(connection);
      if (this.latest && isDeepStrictEqual(listed, this.latest.listed)) return this.latest.tools;
      const { catalog } = buildCatalog(this.upstream.config, { capabilities: {}, tools: listed });
      this.latest = { listed, tools: new Map(catalog.tools.map((tool) => [tool.name, tool])) };
      return this.latest.tools;
    } catch (error) {
      connection.probe();
      if (error instanceof CredentialError || error instanceof SessionEndedError) throw error;
      throw new UnavailableError(messageOf(error), false);
    }
  }
}
