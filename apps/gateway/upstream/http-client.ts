import { unescape } from 'node:querystring';
import type { Message } from '#mcp';
import type { ServerConfig } from '../config/schema.js';
import { InFlightMap } from '../in-flight-map.js';
import { UnavailableError } from '../messages/errors.js';
import { GATEWAY_INFO, serialize } from '../messages/json-rpc.js';
import type { ConnectionCredentials, HeaderFields, Sender } from './credentials.js';
import { readBody, type StreamPosition } from './http-body.js';
import { createDispatcher, sendRequest, type HttpRequest, type HttpResponse } from './http-request.js';
import { LargeReads } from './large-reads.js';
import { HttpStatusError, SessionEndedError, type TransportEvents } from './transport.js';

export const LINGER_MS = 1000;
const HANDSHAKES = new Set(['initialize', 'server/discover']);

export const isHandshake = ({ method = '' }: Message): boolean => HANDSHAKES.has(method);
export const requestIdOf = ({ id, method }: Message): number | undefined =>
  method === undefined ? undefined : (id as number | undefined);

interface OpenOptions extends HttpRequest {
  sender?: Sender;
  followRedirect?: boolean;
}

/** What the two HTTP transports share. Whatever its status or framing, an answer is passed on only as a parsed message. */
export class HttpClient {
  private readonly dispatcher = createDispatcher();
  private readonly headers: HeaderFields;
  /** The requests that await an answer. */
  private readonly awaited = new InFlightMap<number, { stop: AbortController; response?: HttpResponse }>();
  private readonly largeReads = new LargeReads();

  constructor(
    readonly config: ServerConfig,
    readonly maxBytes: number,
    readonly events: TransportEvents,
    private readonly credentials: ConnectionCredentials,
  ) {
    const { username, password } = new URL(config.url!);
    const basic = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
    this.headers = {
      'user-agent': `${GATEWAY_INFO.name}/${GATEWAY_INFO.version}`,
      accept: 'application/json, text/event-stream',
      ...((username || password) && { authorization: `Basic ${basic}` }),
      ...Object.fromEntries(Object.entries(config.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
    };
  }

  /** The signal of a request that awaits its answer. */
  signalOf(id: number): AbortSignal | undefined {
    return this.awaited.get(id)?.stop.signal;
  }

  post(url: URL, message: Message, own: HeaderFields, sender?: Sender): Promise<HttpResponse> {
    const id = requestIdOf(message);
    if (id !== undefined) this.awaited.set(id, { stop: new AbortController() });
    const signal =
      id === undefined ? AbortSignal.timeout(Math.ceil(this.config.timeoutSeconds * 1000)) : this.signalOf(id);
    const body = serialize(message);
    const headers = { ...own, 'content-type': 'application/json' };
    return this.open({ method: 'POST', url, headers, body, signal, sender, followRedirect: isHandshake(message) });
  }

  /** Reads the response to `post`, and rejects if its status says that no answer will come. */
  async accept(response: HttpResponse, message: Message, inSession: boolean, position?: StreamPosition): Promise<void> {
    const { status } = response;
    // Many servers answer 400 in a session that they have forgotten. A ping tells that from a bad request.
    if (inSession && (status === 404 || (status === 400 && message.method === 'ping'))) {
      response.body.destroy();
      throw new SessionEndedError();
    }
    if (inSession && status === 400) this.events.onPossibleFailure();
    const id = requestIdOf(message);
    await this.read(response, id, position);
    if (id !== undefined && status >= 300) throw new HttpStatusError(status);
  }

  async read(response: HttpResponse, id?: number, position?: StreamPosition): Promise<void> {
    const { maxBytes, largeReads, events } = this;
    const exchange = this.awaited.get(id!);
    if (exchange) exchange.response = response;
    const whole = await readBody(
      response,
      { maxBytes, largeReads, position },
      {
        onEvent: (type, data) => type === 'message' && events.onMessage(data, id),
        onOversized: () => id !== undefined && events.onOversized(id),
      },
    );
    if (!whole && (id === undefined || this.awaited.has(id)))
      throw new UnavailableError('the connection broke before the answer', true);
  }

  async open(request: OpenOptions): Promise<HttpResponse> {
    const response = await this.authenticated(request);
    const url = request.followRedirect && redirectOf(response);
    if (!url) return response;
    response.body.destroy();
    return this.authenticated({ ...request, url });
  }

  finish(id: number, cancelled: boolean): void {
    const { stop, response } = this.awaited.get(id) ?? {};
    this.awaited.delete(id);
    if (!stop || response?.body.destroyed) return;
    if (cancelled) return stop.abort();
    // A response that is left to end keeps its socket for the next request.
    const timer = setTimeout(() => stop.abort(), LINGER_MS).unref();
    response?.body.once('close', () => clearTimeout(timer));
  }

  async close(): Promise<void> {
    this.awaited.clear();
    await this.dispatcher.destroy();
  }

  private async authenticated(request: OpenOptions): Promise<HttpResponse> {
    const { credentials, dispatcher } = this;
    const send = (more?: HeaderFields): Promise<HttpResponse> =>
      sendRequest(dispatcher, { ...request, headers: { ...this.headers, ...more, ...request.headers } });
    if (credentials.isEmpty) return send();
    for (let retried = false; ; retried = true) {
      const sent = await credentials.headers(request.sender);
      const response = await send(sent);
      const { status } = response;
      const challenge = response.header('www-authenticate');
      if (status !== 401 && !(status === 403 && challenge?.includes('insufficient_scope'))) return response;
      response.body.destroy();
      if (!(await credentials.onUnauthorized(request.sender, { challenge, sent })) || retried)
        throw new HttpStatusError(status);
    }
  }
}

/** Our headers hold credentials, so they never go to another origin. */
export function sameOriginUrl(reference: string, base: URL): URL | undefined {
  const url = URL.canParse(reference, base.href) ? new URL(reference, base) : undefined;
  return url?.origin === base.origin ? url : undefined;
}

/** Servers often redirect `/mcp` to `/mcp/`. */
function redirectOf(response: HttpResponse): URL | undefined {
  const location = [307, 308].includes(response.status) && response.header('location');
  return location ? sameOriginUrl(location, response.url) : undefined;
}
