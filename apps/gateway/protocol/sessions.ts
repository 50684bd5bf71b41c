import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Cancellation } from '#gate';
import type { Fields, RequestId } from '#mcp';
import { InFlightMap } from '../in-flight-map.js';
import { badRequest } from '../messages/errors.js';
import type { Reply } from './reply.js';

const MAX_SESSIONS = 50_000;
const IDLE_MS = 24 * 3_600_000;

/** What a client of a revision before 2026-07-28 has told us. A session's id is no credential. */
export interface Session {
  id: string;
  callerKey: string;
  /** The revision that `initialize` settled on. */
  version?: string;
  capabilities: Fields;
  logLevel: string;
  running: InFlightMap<RequestId, Cancellation>;
  /** Aborted when the session ends. */
  onEnd: Set<Cancellation>;
  /** Each subscribed URI, with the way to unsubscribe. */
  subscriptions: Map<string, () => void>;
  stream?: Reply;
  ended?: boolean;
}

/** One server's sessions. Clients seldom end theirs, so a caller's least recently used one makes room for a new one. */
export class Sessions {
  private readonly byCaller = new Map<string, Set<Session>>();
  private readonly byId = new LRUCache<string, Session>({
    max: MAX_SESSIONS,
    ttl: IDLE_MS,
    // By default it starts a timer each millisecond.
    ttlResolution: 1000,
    updateAgeOnGet: true,
    dispose: (session) => this.forget(session),
  });

  constructor(public perCaller: number) {}

  start(callerKey: string): Session {
    const own = this.byCaller.get(callerKey) ?? new Set();
    if (own.size >= this.perCaller) {
      this.end([...own].find(({ stream, running }) => !stream && running.size === 0) ?? [...own][0]!);
    }
    const id = randomUUID();
    const session: Session = {
      id,
      callerKey,
      capabilities: {},
      logLevel: 'info',
      running: new InFlightMap(),
      onEnd: new Set(),
      subscriptions: new Map(),
    };
    this.byId.set(id, session);
    this.byCaller.set(callerKey, own.add(session));
    return session;
  }

  /** The session that a request names, if any. Another caller's is answered like one that doesn't exist. */
  find(id: string | undefined, callerKey: string): Session | undefined {
    if (id === undefined) return undefined;
    const session = this.byId.get(id);
    if (session?.callerKey !== callerKey) throw badRequest(404, 'The session has ended; initialize again');
    const own = this.byCaller.get(callerKey)!;
    own.delete(session);
    own.add(session);
    return session;
  }

  /** An open stream counts as use. */
  touch({ id }: Session): void {
    this.byId.get(id);
  }

  end({ id }: Session): void {
    this.byId.delete(id);
  }

  /** Clients learn that their subscriptions are gone only by losing the session. */
  endSubscribed(callerKey?: string): void {
    const sessions = callerKey === undefined ? [...this.byId.values()] : (this.byCaller.get(callerKey) ?? []);
    for (const session of sessions) if (session.subscriptions.size > 0) this.end(session);
  }

  endIdle(): void {
    this.byId.purgeStale();
  }

  private forget(session: Session): void {
    const own = this.byCaller.get(session.callerKey);
    session.ended = true;
    own?.delete(session);
    if (own?.size === 0) this.byCaller.delete(session.callerKey);
    for (const unsubscribe of session.subscriptions.values()) unsubscribe();
    session.subscriptions.clear();
    for (const wait of session.onEnd) wait.abort();
    session.stream?.end();
  }
}
