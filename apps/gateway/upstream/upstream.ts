import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fields } from '#mcp';
import { principalKeyOf } from '../caller-key.js';
import type { Limits, ServerConfig } from '../config/schema.js';
import { isSameConnection } from '../config/server-schema.js';
import type { Log } from '../log.js';
import { ToolChangedError, UnavailableError } from '../messages/errors.js';
import type { Answer } from '../messages/json-rpc.js';
import { withinTime } from '../within-time.js';
import type { UpstreamConnection } from './connection.js';
import type { Credentials } from './credentials.js';
import { readDescription, type ServerDescription } from './description.js';
import { ReconnectingConnection, type ReconnectingEvents } from './reconnecting-connection.js';
import { SessionEndedError } from './transport.js';

const MAX_HTTP_SESSIONS = 4096;
const SESSION_TRUSTED_MS = 30_000;
const REREAD_PAUSE_MS = 250;
const REREAD_EVERY_MS = 60_000;
const IDLE_MS = 30 * 60_000;
/** How long a request waits for a server that is starting. A process gets `timeoutSeconds`, if that is longer. */
const START_WAIT_MS = 15_000;
const DESCRIBE_WAIT_MS = 1000;
const LIMIT_WARNING_EVERY_MS = 60_000;
const DESCRIPTION_CHANGES = new Set(['notifications/tools/list_changed', 'notifications/prompts/list_changed']);

interface UpstreamEvents {
  /** With `callerKey`, for that caller only. */
  notification: [method: string, params: Fields, callerKey?: string];
  described: [];
  state: [up: boolean];
  /** A caller's process or session was ended to make room for another's. */
  evicted: [callerKey: string];
  /** Every connection was given up, because the server's entry changed. */
  replaced: [];
  released: [];
}

/**
 * One configured server. The primary connection describes it, and carries all calls if the server is shared.
 * Otherwise its process is a spare: the next new caller takes it over, and so need not wait for one to start.
 */
export class Upstream extends EventEmitter<UpstreamEvents> {
  /** What the server last said of itself. It is compared with the catalog, and never served. */
  description: ServerDescription | undefined;
  private primary: ReconnectingConnection;
  private readonly byCaller = new Map<string, ReconnectingConnection>();
  private readonly retiring = new Set<Promise<void>>();
  private reading: Promise<void> | undefined;
  private readAgain = false;
  private readAt = 0;
  private importedAt = 0;
  private warnedAt = 0;
  private closed = false;

  constructor(
    public config: ServerConfig,
    private limits: Limits,
    private readonly log: Log,
    private readonly credentials: readonly Credentials[] = [],
  ) {
    super();
    this.setMaxListeners(0);
    this.primary = this.newConnection();
  }

  private get isProcess(): boolean {
    return this.config.url === undefined;
  }

  /** Without a caller's token such a server says nothing, so the primary connection is never opened. */
  private get needsAccount(): boolean {
    return this.config.auth === 'oauth';
  }

  get up(): boolean {
    if (this.needsAccount) return this.byCaller.size === 0 || [...this.byCaller.values()].some(({ up }) => up);
    return this.primary.up || (this.isProcess && [...this.byCaller.values()].some(({ up }) => up));
  }

  /** Brings `description` up to date, and waits a little for that if the server is there. */
  async describe(): Promise<void> {
    if (this.needsAccount) return;
    const reading = this.read();
    if (this.primary.up) await withinTime(reading, DESCRIBE_WAIT_MS);
  }

  /**
   * Runs `work` on the caller's connection, once `check` has passed on it. Rejects with `UnavailableError` if there is none
   * to be had. If the server has forgotten the session, so that nothing ran, both are done once more on a new one.
   */
  async use(
    callerKey: string,
    work: (connection: UpstreamConnection, reconnecting: ReconnectingConnection) => Promise<Answer>,
    check?: (connection: UpstreamConnection) => Promise<void>,
  ): Promise<Answer> {
    const waitMs = Math.max(START_WAIT_MS, this.isProcess ? this.config.timeoutSeconds * 1000 : 0);
    const deadline = performance.now() + waitMs;
    let reconnecting: ReconnectingConnection | undefined;
    while (!(reconnecting = this.connectionFor(callerKey))) await this.waitForRoom(deadline);
    // A server may forget an idle session. A ping finds that out, where a call that got 400 would fail.
    if (!this.isProcess && reconnecting.activeCalls === 0 && Date.now() - reconnecting.lastUsedAt > SESSION_TRUSTED_MS)
      reconnecting.established?.probe();
    reconnecting.activeCalls++;
    try {
      return await work(await this.checkedConnection(reconnecting, deadline, check), reconnecting);
    } catch (error) {
      if (!(error instanceof SessionEndedError)) throw error;
      return await work(await this.checkedConnection(reconnecting, deadline, check), reconnecting);
    } finally {
      reconnecting.lastUsedAt = Date.now();
      if (--reconnecting.activeCalls === 0) this.emit('released');
    }
  }

  /** The caller's connection, if it could take a call now. Unlike `use`, this starts and ends nothing. */
  readyConnection(callerKey: string): UpstreamConnection | undefined {
    const connection = (this.config.perCaller ? this.byCaller.get(callerKey) : this.primary)?.established;
    return connection?.probing ? undefined : connection;
  }

  async subscribe(callerKey: string, uri: string, onSubscribed: (unsubscribe: () => void) => void): Promise<Answer> {
    return this.use(callerKey, async (connection, reconnecting) => {
      const answer = await reconnecting.subscribe(connection, uri, callerKey);
      if (answer.error) return answer;
      onSubscribed(() => reconnecting.unsubscribe(uri));
      return { result: {} };
    });
  }

  /** Comes before a call whose client can be asked for input. It never disturbs another call. */
  prepareForInput(callerKey: string): void {
    const reconnecting = this.byCaller.get(callerKey);
    if (reconnecting?.activeCalls === 0) reconnecting.established?.closeIfInputIsBlocked();
  }

  /** The caller's next call gets a new session. Calls that are running end on the old one. */
  endSession(callerKey: string): void {
    const reconnecting = this.byCaller.get(callerKey);
    if (reconnecting) void this.retire(reconnecting);
  }

  /** An import may have described a newer program than the one that running processes were started from. */
  catalogChanged(differs: boolean): void {
    this.importedAt = performance.now();
    if (differs && this.isProcess && this.config.perCaller && this.primary.up)
      this.replacePrimary(this.retire(this.primary));
  }

  /** If the way to the server has changed, new calls get new connections, and the old ones end after their calls. */
  reconfigure(config: ServerConfig, limits: Limits): void {
    const isSame = isSameConnection(config, this.config) && limits.resultBytes === this.limits.resultBytes;
    this.config = config;
    this.limits = limits;
    if (isSame) return;
    const old = [this.primary, ...this.byCaller.values()];
    const wasIdle = old.every(({ activeCalls }) => activeCalls === 0);
    const ended = Promise.all(old.map((reconnecting) => this.retire(reconnecting)));
    this.description = undefined;
    // A server that locks a port or a folder can start only once its last process has gone.
    this.replacePrimary(wasIdle ? ended.then(() => {}) : undefined);
    this.emit('replaced');
  }

  /** Called every few seconds: reconnects what is down, and closes what has long been idle. */
  maintain(): void {
    if (!this.needsAccount) this.primary.reconnect();
    if (this.primary.up && performance.now() - this.readAt > REREAD_EVERY_MS) void this.read();
    for (const reconnecting of this.byCaller.values()) {
      if (reconnecting.activeCalls > 0 || reconnecting.subscribed) reconnecting.reconnect();
      else if (Date.now() - reconnecting.lastUsedAt > IDLE_MS) void this.retire(reconnecting);
    }
    this.emit('state', this.up);
  }

  async close(): Promise<void> {
    this.closed = true;
    this.emit('released');
    await Promise.all([
      ...[this.primary, ...this.byCaller.values()].map((reconnecting) => reconnecting.close()),
      ...this.retiring,
    ]);
  }

  private async checkedConnection(
    reconnecting: ReconnectingConnection,
    deadline: number,
    check?: (connection: UpstreamConnection) => Promise<void>,
  ): Promise<UpstreamConnection> {
    const connection = await (reconnecting.up
      ? reconnecting.connect()
      : withinTime(reconnecting.connect(), deadline - performance.now()));
    if (!connection) throw new UnavailableError('it is still starting', false);
    try {
      await check?.(connection);
      return connection;
    } catch (error) {
      const outdated = error instanceof ToolChangedError && this.isProcess && connection.openedAt < this.importedAt;
      if (!outdated || reconnecting.activeCalls > 1) throw error;
      await connection.close('its process is older than the imported catalog');
      return this.checkedConnection(reconnecting, deadline, check);
    }
  }

  /** Gives undefined while there is no room, and every connection is running a call. */
  private connectionFor(callerKey: string): ReconnectingConnection | undefined {
    if (this.closed) throw new UnavailableError('the gateway is stopping', false);
    if (!this.config.perCaller) return this.primary;
    let reconnecting = this.byCaller.get(callerKey);
    if (reconnecting) return reconnecting;
    let room: Promise<void> | undefined;
    if (this.byCaller.size >= (this.isProcess ? this.limits.processes : MAX_HTTP_SESSIONS)) {
      this.warnOfLimit();
      const evicted = leastNeeded([...this.byCaller.values()]);
      if (!evicted) return undefined;
      room = this.retire(evicted);
      this.emit('evicted', evicted.callerKey!);
    }
    reconnecting = this.isProcess ? this.primary : this.newConnection();
    reconnecting.callerKey = callerKey;
    reconnecting.principalKey = principalKeyOf(callerKey);
    this.byCaller.set(callerKey, reconnecting);
    if (this.isProcess) this.replacePrimary(room);
    return reconnecting;
  }

  private async waitForRoom(deadline: number): Promise<void> {
    const signal = AbortSignal.timeout(Math.max(0, Math.ceil(deadline - performance.now())));
    await once(this, 'released', { signal }).catch(() => {
      throw new UnavailableError('it is serving as many callers as it may', false);
    });
  }

  private warnOfLimit(): void {
    if (Date.now() - this.warnedAt < LIMIT_WARNING_EVERY_MS) return;
    this.warnedAt = Date.now();
    const remedy = `${this.isProcess ? 'raise limits.processes, or ' : ''}set perCaller: false if it keeps nothing between calls`;
    this.log.warn({ server: this.config.name, remedy }, 'the server has more callers than it has room for');
  }

  /** The new process starts when `room` settles, so that those still ending count towards the limit. */
  private replacePrimary(room?: Promise<void>): void {
    this.primary = this.newConnection(room);
    if (!this.needsAccount) this.primary.reconnect();
  }

  private retire(reconnecting: ReconnectingConnection): Promise<void> {
    if (reconnecting.callerKey !== undefined) this.byCaller.delete(reconnecting.callerKey);
    const closeWhenIdle = async (): Promise<void> => {
      while (reconnecting.activeCalls > 0 && !this.closed) await once(this, 'released');
      await reconnecting.close();
    };
    const closing = closeWhenIdle().finally(() => this.retiring.delete(closing));
    this.retiring.add(closing);
    return closing;
  }

  private newConnection(startAfter?: Promise<void>): ReconnectingConnection {
    const { name: server } = this.config;
    const events: ReconnectingEvents = {
      onOpen: () => {
        this.emit('state', this.up);
        if (reconnecting !== this.primary) return;
        this.log.info({ server }, 'server connected');
        this.descriptionChanged();
      },
      onClose: (reason) => {
        this.log.warn({ server, reason }, 'server unavailable');
        queueMicrotask(() => this.emit('state', this.up));
      },
      onStderr: (line) => this.log.info({ server, stderr: line }, 'server output'),
      onNotification: (method, params, owner = reconnecting.callerKey) => {
        if (DESCRIPTION_CHANGES.has(method)) this.descriptionChanged();
        else if (owner !== undefined || !this.config.perCaller) this.emit('notification', method, params, owner);
      },
    };
    const reconnecting = new ReconnectingConnection(
      this.config,
      this.limits.resultBytes,
      events,
      this.credentials,
      startAfter,
    );
    return reconnecting;
  }

  private descriptionChanged(): void {
    if (this.needsAccount) return;
    this.readAgain = true;
    void this.read();
  }

  private read(): Promise<void> {
    const read = async (): Promise<void> => {
      do {
        const reconnecting = this.primary;
        try {
          const connection = await reconnecting.connect();
          this.readAgain = false;
          this.readAt = performance.now();
          this.description = await readDescription(connection, reconnecting.profile!);
          this.emit('described');
        } catch {
          if (reconnecting === this.primary) return reconnecting.established?.probe();
          this.readAgain = true;
        }
        if (this.readAgain) await sleep(REREAD_PAUSE_MS);
      } while (this.readAgain);
    };
    return (this.reading ??= read().finally(() => (this.reading = undefined)));
  }
}

/**
 * Of the connections with no call running: one that is down, else one of the principal who holds the most, so that nobody
 * pushes others out by using many clients. Then one with no subscription, and then the longest idle.
 */
function leastNeeded(candidates: ReconnectingConnection[]): ReconnectingConnection | undefined {
  const held = new Map<string, number>();
  for (const { principalKey } of candidates) held.set(principalKey, (held.get(principalKey) ?? 0) + 1);
  return candidates
    .filter(({ activeCalls }) => activeCalls === 0)
    .sort(
      (a, b) =>
        Number(a.up) - Number(b.up) ||
        held.get(b.principalKey)! - held.get(a.principalKey)! ||
        Number(a.subscribed) - Number(b.subscribed) ||
        a.lastUsedAt - b.lastUsedAt,
    )[0];
}
