import { PdpError, isObject } from '#contracts';
import { parseBearerToken, type RequestId } from '#mcp';
import { EnforcementPoint } from '../enforcement-point.js';
import type { Caller, NamedCaller } from '../identity/caller-resolver.js';
import type { RunningCall } from '../call.js';
import type { Environment, GateOptions } from '../settings.js';
import { TransportInterceptor, type ToolOptions } from './transport-interceptor.js';
import { createHttpAuth, type HttpAuth, type HttpOptions } from './http-auth.js';
import { RunningCalls } from './running-calls.js';
import type { AuthInfo, MessageInfo, SdkTransport } from './sdk-types.js';

/** An `McpServer` or a `Server`, of either SDK. */
export interface Connectable {
  connect(transport: never): Promise<void>;
}

/** A tool handler's last parameter: `extra` in SDK 1.x, `ctx` in 2.x. */
export type HandlerContext = { requestId: RequestId } | { mcpReq: { id: RequestId } };

type Credential = string | NamedCaller | undefined;

export interface ProtectOptions extends ToolOptions, Pick<HttpOptions, 'resourceUrl'> {
  /**
   * Who calls: a caller key, a principal, or a function of what the server's own authentication found. The default is
   * the request's bearer token over HTTP, and `GATE_CALLER_KEY` over stdio.
   */
  caller?: Credential | ((authInfo: AuthInfo | undefined) => Credential | Promise<Credential>);
}

/** The gate for servers made with the official SDKs. One serves any number of servers and connections. */
export class Gate extends EnforcementPoint {
  private readonly calls = new RunningCalls();
  private readonly protectedServers = new WeakSet<object>();
  private readonly justAuthenticated = new WeakMap<AuthInfo, Caller>();
  private readonly localCallerKey: string | undefined;

  constructor(options: GateOptions = {}, env: Environment = process.env) {
    super(options, env);
    this.localCallerKey = env.GATE_CALLER_KEY?.trim();
  }

  /** Puts every tool of the server, present and future, behind the gate. Call it before `connect`. */
  protect<Server extends Connectable>(server: Server, options: ProtectOptions = {}): Server {
    const { server: wrapped } = server as { server?: unknown };
    const inner = (isObject(wrapped) && typeof wrapped.connect === 'function' ? wrapped : server) as {
      transport?: unknown;
      connect(transport: SdkTransport): Promise<void>;
    };
    if (inner.transport) throw new PdpError('CONFLICT', 'the server is already connected: protect it before connect()');
    if (this.protectedServers.has(inner)) throw new PdpError('CONFLICT', 'the server is already protected');
    this.protectedServers.add(inner);

    const connect = inner.connect.bind(inner);
    inner.connect = (transport) => {
      // Between setting the transport's callbacks and starting it, no message can slip through.
      const start = transport.start.bind(transport);
      transport.start = () => {
        transport.start = start;
        new TransportInterceptor(transport, this, this.calls, (info) => this.identify(info, options), options);
        return start();
      };
      return connect(transport).finally(() => (transport.start = start));
    };
    return server;
  }

  /** Answers 401 or 403 to a request with no valid caller, and serves the RFC 9728 metadata when `oauth` is set. */
  requireCaller({ resourceUrl, scopes }: HttpOptions = {}): HttpAuth {
    const resource = this.protectedResource(resourceUrl, scopes);
    return createHttpAuth(this, resource, (token, caller) => {
      const extra = { resourceUrl, requiredScopes: resource.scopes };
      const authInfo = { token, clientId: caller.clientId ?? '', scopes: caller.scopes ?? [], extra };
      this.justAuthenticated.set(authInfo, caller);
      return authInfo;
    });
  }

  /** Who is calling the tool that got `context`. */
  callerOf(context: HandlerContext): Caller {
    return this.runningCall(context).caller;
  }

  /** The object guard: await it in a tool before reading a person. If it rejects, the whole call is refused. */
  async guard(context: HandlerContext, userId: string): Promise<void> {
    await this.runningCall(context).checkMayViewUser(userId);
  }

  private runningCall(context: HandlerContext): RunningCall {
    const running = this.calls.byId.get('mcpReq' in context ? context.mcpReq.id : context.requestId)?.running;
    if (!running)
      throw new PdpError('ACCESS_DENIED', 'the call has ended, or its server is not protected by this gate');
    return running;
  }

  private async identify(info: MessageInfo = {}, { caller, resourceUrl }: ProtectOptions): Promise<Caller> {
    const { authInfo, request, requestInfo } = info;
    if (caller !== undefined) {
      return this.authenticate(typeof caller === 'function' ? await caller(authInfo) : caller, resourceUrl);
    }
    if (authInfo) {
      // Used once: a transport that keeps its authInfo must not keep a revoked key alive.
      const known = this.justAuthenticated.get(authInfo);
      this.justAuthenticated.delete(authInfo);
      const required = authInfo.extra as { resourceUrl?: string; requiredScopes?: string[] } | undefined;
      return known ?? this.authenticate(authInfo.token, resourceUrl ?? required?.resourceUrl, required?.requiredScopes);
    }
    // The local key never stands in for a missing header.
    if (!request && !requestInfo) {
      if (!this.localCallerKey) throw new PdpError('UNAUTHENTICATED', 'a caller key is required: set GATE_CALLER_KEY');
      return this.authenticate(this.localCallerKey, resourceUrl);
    }
    const authorization = request ? request.headers.get('authorization') : requestInfo?.headers.authorization;
    return this.authenticate(parseBearerToken(authorization), resourceUrl);
  }
}

/** Options that are left out are read from the environment. Throws INVALID_SETTING. */
export function createGate(options?: GateOptions, env?: Environment): Gate {
  return new Gate(options, env);
}
