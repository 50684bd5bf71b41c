import { UnconfirmedCallerError, withheldAnswer, type Caller } from '#gate';
import { INTERNAL_ERROR, type RequestId } from '#mcp';
import type { Span, Tracing } from '#tracing';
import type { IncomingHttpHeaders } from 'node:http';
import { ActionableRefusal, RequestError, noDecision } from '../messages/errors.js';
import type { Answer } from '../messages/json-rpc.js';
import { acceptMessage, answerRequest } from '../protocol/dispatch.js';
import { checkMessage, type ParsedMessage } from '../protocol/parse.js';
import { forClientVersion } from '../protocol/protocol-versions.js';
import type { ProxiedServer } from '../protocol/proxied-server.js';
import type { CallerContext, McpRequest } from '../protocol/request.js';
import type { Session } from '../protocol/sessions.js';
import type { CallerLimits } from './caller-limits.js';
import type { MessageReply } from './reply.js';
import { errorTypeOf, startRequestSpan } from './request-span.js';

const NOT_DECIDED = /^(?:initialize|server\/discover|tools\/list|subscriptions\/listen)$/;

const ignore = (): void => {};

/** What the messages of one POST have in common. */
export interface Post {
  server: ProxiedServer;
  tracing: Tracing;
  headers: IncomingHttpHeaders;
  /** Undefined when there is no way to tell, for now, who is calling. */
  context: CallerContext | undefined;
  limits: CallerLimits;
  /** Set if the session had to be found before the messages were read. */
  session?: Session;
  authenticate(): Promise<Caller>;
  releaseLargeRequestSlot(): void;
}

/** Ends a reply with an error, which it counts and gives back. One that is unexpected is logged, and not shown. */
export function failWith(
  server: ProxiedServer,
  reply: MessageReply,
  error: unknown,
  { id, method }: { id?: RequestId; method?: string } = {},
): RequestError {
  if (!(error instanceof RequestError)) server.log.error({ err: error }, 'request failed');
  const failure =
    error instanceof RequestError ? error : new RequestError({ code: INTERNAL_ERROR, message: 'Internal error' }, 500);
  server.metrics.countError(server.name, method, failure.rpcError, failure.status);
  reply.fail(id, failure);
  return failure;
}

/** One JSON-RPC message, however it came: alone, in a batch or over HTTP+SSE. It is the only way to the protocol stage. */
export class MessageExchange {
  private readonly server: ProxiedServer;
  private readonly unfinished: Promise<void>[] = [];
  private releaseCall: (() => void) | undefined;
  private span: Span | undefined;
  private errorType: string | undefined;

  constructor(
    private readonly post: Post,
    private readonly reply: MessageReply,
  ) {
    this.server = post.server;
  }

  /** Resolves once the message has released all that it took of its caller's limits. Rejects only for an unconfirmed caller. */
  async serve(parsed: ParsedMessage): Promise<void> {
    const { server, tracing, headers, context } = this.post;
    const { message } = parsed;
    const { method } = message;
    const hasId = typeof message.id === 'string' || typeof message.id === 'number';
    const id = method !== undefined && hasId ? message.id : undefined;
    try {
      if (id !== undefined) this.span = startRequestSpan(tracing, server, message, headers);
      const { modern } = checkMessage(parsed, headers);
      if (!context) throw new RequestError(noDecision().rpcError, id === undefined ? 503 : 200);
      // Only a new tool call is sure to be decided, and one with a trace needs a request of its own.
      const isPlainCall = method === 'tools/call' && hasId && message.params?.requestState === undefined && !this.span;
      if (context.caller.unconfirmed && !isPlainCall) throw new UnconfirmedCallerError();
      await this.dispatch(context, parsed, modern);
    } catch (error) {
      if (context?.caller.unconfirmed) {
        this.releaseCall?.();
        throw error;
      }
      if (context && error instanceof RequestError)
        server.authorizer.recordRejected(context.caller, message, error, this.span?.context);
      this.errorType = errorTypeOf({ error: failWith(server, this.reply, error, { id, method }).rpcError });
    }
    this.post.releaseLargeRequestSlot();
    this.span?.end(this.errorType);
    await this.reply.closed;
    for (const work of this.unfinished) await work;
    this.releaseCall?.();
  }

  private dispatch(context: CallerContext, { message, inexact }: ParsedMessage, modern: boolean): Promise<void> | void {
    const { server, post, reply } = this;
    const { limits, headers } = post;
    const { id, method, params = {} } = message;
    const sessionId = method === 'initialize' ? undefined : (headers['mcp-session-id'] as string | undefined);
    const session = modern ? undefined : (post.session ?? server.sessions.find(sessionId, context.callerKey));
    if (method === undefined || id === undefined) {
      acceptMessage(server, context.callerKey, session, message);
      return reply.accept();
    }
    this.releaseCall = (method === 'subscriptions/listen' ? limits.streams : limits.calls).take(1);
    limits.checkRoomForResult();
    if (NOT_DECIDED.test(method)) post.releaseLargeRequestSlot();
    return this.answer({
      // Spreading the context would cost as much as the decision.
      caller: context.caller,
      callerKey: context.callerKey,
      headers,
      reauthenticate: () => context.reauthenticate(),
      reply,
      id,
      method,
      params,
      modern,
      session,
      version: session?.version ?? (headers['mcp-protocol-version'] as string | undefined),
      trace: this.span?.context,
      hasLargeIntegers: inexact === 'integers',
      releaseLargeRequestSlot: () => post.releaseLargeRequestSlot(),
      authenticate: () => post.authenticate(),
      beginWait: () => {
        post.releaseLargeRequestSlot();
        if (limits.requestBytes.isHalfUsed) return undefined;
        this.releaseCall!();
        return () => void (this.releaseCall = limits.calls.takeAnyway(1));
      },
      // Holding the work itself would hold its result for as long as the client doesn't read.
      holdUntil: (work) => this.unfinished.push(work.then(ignore, ignore)),
    });
  }

  private async answer(request: McpRequest): Promise<void> {
    try {
      this.deliver(request, await answerRequest(this.server, request));
    } catch (error) {
      if (!(error instanceof ActionableRefusal) || request.method !== 'tools/call') throw error;
      const answer = forClientVersion(this.server, request, { result: error.toolResult });
      this.reply.endWith({ id: request.id, ...answer });
      this.server.metrics.count(this.server.name, request.method, 'denied');
      this.errorType = errorTypeOf(answer);
    }
  }

  private deliver(request: McpRequest, answer: Answer | undefined): void {
    const { id, method } = request;
    this.errorType = errorTypeOf(answer);
    let outcome = answer ? (answer.error ? 'error' : 'ok') : 'cancelled';
    try {
      if (answer) this.reply.deliver({ id, result: answer.result, error: answer.error });
      else {
        // A cancelled request gets a stream that ends with no answer.
        this.reply.keepAlive();
        this.reply.end();
      }
    } catch (error) {
      const why = error instanceof RequestError ? 'this caller has too many unread results' : 'it is nested too deeply';
      // The call has run, so the answer must not invite the caller to repeat it.
      this.reply.endWith({ id, ...forClientVersion(this.server, request, withheldAnswer(why, method)) });
      outcome = this.errorType = 'unavailable';
    }
    this.server.metrics.count(this.server.name, request.method, outcome);
  }
}
