import type { IncomingMessage, ServerResponse } from 'node:http';
import { PdpError } from '#contracts';
import { UnconfirmedCallerError, type Caller } from '#gate';
import { parseBearerToken } from '#mcp';
import type { Tracing } from '#tracing';
import { callerKeyOf } from '../caller-key.js';
import { RequestError, badRequest, noDecision } from '../messages/errors.js';
import { MODERN_VERSION } from '../messages/json-rpc.js';
import { checkBatch, parseBody, type ParsedMessage } from '../protocol/parse.js';
import type { ProxiedServer } from '../protocol/proxied-server.js';
import type { CallerContext } from '../protocol/request.js';
import { checkMayOpenStream, openSessionStream } from '../protocol/subscriptions.js';
import { declaredBytes, readBody } from './body.js';
import type { CallerLimits, CallerLimitsRegistry } from './caller-limits.js';
import { MessageExchange, failWith, type Post } from './message-exchange.js';
import { HttpReply } from './reply.js';
import { SharedResponse } from './shared-reply.js';

const LARGE_REQUEST_BYTES = 16 * 1024;
const SSE_SESSION = /[?&]sessionId=([^&]*)/;

/**
 * One HTTP request to `/mcp/<server>`. Its caller is authenticated anew, whatever session it names, and held to its
 * limits. Each of its messages then gets a `MessageExchange`.
 */
export class EndpointRequest {
  readonly reply: HttpReply;
  /** Set while the caller's request is being worked on, after which the reply may become a stream. */
  waitingSince: number | undefined;
  private readonly credential: string | undefined;
  private readonly releases: (() => void)[] = [];
  /** Kept for a second attempt, if it was read for a presumed caller. A promise is a read that failed. */
  private body: Buffer | Promise<Buffer> | undefined;
  private countedIn: CallerLimits | undefined;

  constructor(
    readonly server: ProxiedServer,
    private readonly callerLimits: CallerLimitsRegistry,
    private readonly tracing: Tracing,
    private readonly request: IncomingMessage,
    response: ServerResponse,
  ) {
    this.reply = new HttpReply(response);
    this.credential = parseBearerToken(request.headers.authorization);
  }

  /** Resolves once the request has released all that it took of its caller's limits. */
  async serve(): Promise<void> {
    try {
      if (!(await this.servedAsPresumed())) await this.route(await this.authenticate());
    } catch (error) {
      failWith(this.server, this.reply, error);
    }
    await this.reply.closed;
    for (const release of this.releases) release();
  }

  /**
   * Most requests are small tool calls by a caller who has been seen before, and their decision confirms the credential too.
   * Whatever ends before that gives false, having sent and logged nothing.
   */
  private async servedAsPresumed(): Promise<boolean> {
    const { server, request } = this;
    if (request.method !== 'POST' || !(Number(request.headers['content-length']) <= LARGE_REQUEST_BYTES)) return false;
    // An account's token is fetched, and may be refreshed, before the decision.
    if (server.config.auth) return false;
    const caller = await server.gate.presume(this.credential, server.url);
    if (!caller) return false;
    try {
      // A revoked key must not hold its caller's limits for as long as it keeps a body back.
      this.body = readBody(request);
      this.body = await this.body;
      await this.route(caller);
      return true;
    } catch (error) {
      if (!caller.unconfirmed) throw error;
      for (const release of this.releases.splice(0)) release();
      return false;
    }
  }

  /** Gives undefined when there is no way to tell, for now, who is calling. */
  private async authenticate(): Promise<Caller | undefined> {
    const { gate, url, resource } = this.server;
    try {
      return await this.callerLimits.limitLookup(this.credential ?? '', () => gate.authenticate(this.credential, url));
    } catch (error) {
      if (!(error instanceof PdpError)) throw error;
      const challenge = resource.challengeFor(error, this.credential);
      if (challenge) throw badRequest(challenge.status, challenge.description, challenge.headers);
      return undefined;
    }
  }

  private route(caller: Caller | undefined): Promise<void> | void {
    const callerKey = caller ? callerKeyOf(caller) : '';
    const limits = this.callerLimits.of(callerKey);
    if (limits !== this.countedIn) limits.countRequest();
    this.countedIn = limits;
    this.reply.unreadBytes = limits.resultBytes;
    const { server, reply, request } = this;
    const reauthenticate = async (): Promise<Caller | undefined> => {
      const now = await this.authenticate().catch(() => undefined);
      return now && !now.refusal && callerKeyOf(now) === callerKey ? now : undefined;
    };
    const context = caller && { caller, callerKey, reply, headers: request.headers, reauthenticate };
    if (request.method === 'POST') return this.post(context, limits);
    if (!context) throw new RequestError(noDecision().rpcError, 503);
    const session = ['GET', 'DELETE'].includes(request.method!)
      ? server.sessions.find(this.sessionId, callerKey)
      : undefined;
    if (!session && !this.asksForSse)
      throw badRequest(405, 'Without a session, only POST is served', { allow: 'POST' });
    if (session && request.method === 'DELETE') {
      server.sessions.end(session);
      return reply.end();
    }
    this.releases.push(limits.streams.take(1));
    checkMayOpenStream(context);
    if (session) openSessionStream(server, context, session);
    else this.openSseSession(context);
  }

  private get sessionId(): string | undefined {
    return this.request.headers['mcp-session-id'] as string | undefined;
  }

  private get asksForSse(): boolean {
    const { method, headers } = this.request;
    const isModern = headers['mcp-protocol-version'] === MODERN_VERSION;
    return method === 'GET' && !isModern && /text\/event-stream/i.test(headers.accept ?? '');
  }

  /** The HTTP+SSE transport of 2024-11-05: one stream carries every answer, and the session lasts as long as it does. */
  private openSseSession(context: CallerContext): void {
    const { server, reply } = this;
    const session = server.sessions.start(context.callerKey);
    void reply.closed.then(() => server.sessions.end(session));
    reply.sendEndpoint(`${new URL(server.url).pathname}?sessionId=${session.id}`);
    openSessionStream(server, { ...context, reply: new SharedResponse(reply, 'sse') }, session);
  }

  private async post(context: CallerContext | undefined, limits: CallerLimits): Promise<void> {
    const { server, tracing, request, reply } = this;
    const releaseDeclared = limits.requestBytes.take(declaredBytes(request));
    let body = this.body ?? readBody(request);
    if (body instanceof Promise) body = await body.finally(releaseDeclared);
    else releaseDeclared();
    this.releases.push(limits.requestBytes.take(body.length));
    const releaseLargeRequestSlot = body.length > LARGE_REQUEST_BYTES ? await limits.takeLargeRequestSlot() : () => {};
    try {
      if (reply.abandoned) return;
      const parsed = parseBody(body);
      const authenticate = (): Promise<Caller> => server.gate.authenticate(this.credential, server.url);
      const post = {
        server,
        tracing,
        headers: request.headers,
        context,
        limits,
        authenticate,
        releaseLargeRequestSlot,
      };
      const sseSessionId = SSE_SESSION.exec(request.url!)?.[1];
      this.waitingSince = Date.now();
      if (sseSessionId !== undefined || Array.isArray(parsed)) await this.serveShared(post, parsed, sseSessionId);
      else await new MessageExchange(post, reply).serve(parsed);
    } finally {
      releaseLargeRequestSlot();
    }
  }

  /** Serves messages whose answers share a response: the stream of their HTTP+SSE session, or else this one. */
  private async serveShared(post: Post, parsed: ParsedMessage | ParsedMessage[], sseSessionId?: string): Promise<void> {
    const { server, context, limits } = post;
    if (!context) throw new RequestError(noDecision().rpcError, 503);
    if (context.caller.unconfirmed) throw new UnconfirmedCallerError();
    const session = server.sessions.find(sseSessionId ?? this.sessionId, context.callerKey);
    if (Array.isArray(parsed)) checkBatch(parsed, session?.version);
    const messages = [parsed].flat();
    for (let counted = 1; counted < messages.length; counted++) limits.countRequest();
    // Errors are answers too, and must not pile up on a stream that isn't read.
    limits.checkRoomForResult();
    const shared = sseSessionId === undefined ? new SharedResponse(this.reply, 'batch') : session?.stream;
    if (!(shared instanceof SharedResponse && shared.takesMessages))
      throw badRequest(404, "The session's stream has ended; connect again");
    // A large batch keeps its turn until each of its messages has been decided.
    const undecided = new Set(messages);
    const served = messages.map((each) => {
      const releaseLargeRequestSlot = (): void => {
        if (undecided.delete(each) && undecided.size === 0) post.releaseLargeRequestSlot();
      };
      return new MessageExchange({ ...post, session, releaseLargeRequestSlot }, shared.newReply()).serve(each);
    });
    if (shared.kind === 'batch') shared.end();
    else this.reply.accept();
    await Promise.all(served);
  }
}
