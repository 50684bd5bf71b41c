import { API_PREFIX, ERROR_STATUS, PdpError, messageOf, type Problem, type TraceContext } from '#contracts';
import { transport } from '#transport';
import type { HttpTransport } from './http-transport.js';

export interface ClientOptions {
  /** The service's address, such as `http://127.0.0.1:8080`. */
  url: string;
  /** Left out only for open routes, and by the console when a person is signed in. */
  key?: string;
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** The longest wait for an answer. By default there is none. */
  timeoutMs?: number;
  /** Sends the requests, in place of the platform's own HTTP client. */
  transport?: HttpTransport;
}

export interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** The trace that the request is part of. */
  trace?: TraceContext;
}

export interface WriteOptions extends CallOptions {
  /** Refuse the write with STALE_WRITE if its subject changed after this revision. */
  ifRevision?: number;
}

export interface PolicyWriteOptions extends WriteOptions {
  /** Refuse it too if any policy changed after this revision, such as a preview's. */
  unchangedSince?: number;
}

interface SendOptions extends WriteOptions {
  query?: object;
  body?: unknown;
  /** A body that is JSON already. */
  json?: string;
  urgent?: boolean;
  /** Asks for NDJSON, and receives each line. The last line is the call's result. */
  onLine?: (line: unknown) => void;
}

/** Sends one request to the service. Every failure becomes a `PdpError`. */
export class BaseClient {
  private readonly url: string;

  constructor(private readonly options: ClientOptions) {
    this.url = options.url.replace(/\/+$/, '');
  }

  /** A path that starts with a slash is at the service's root; any other is under the REST prefix. */
  protected async send<Answer>(method: string, path: string, call: SendOptions = {}): Promise<Answer> {
    const headers: Record<string, string> = Object.assign({}, this.options.headers, call.trace);
    if (this.options.key !== undefined) headers.authorization = `Bearer ${this.options.key}`;
    const json = call.json ?? (JSON.stringify(call.body) as string | undefined);
    if (json !== undefined) headers['content-type'] = 'application/json';
    if (call.ifRevision !== undefined) headers['if-match'] = `"${call.ifRevision}"`;
    if (call.onLine) headers.accept = 'application/x-ndjson';
    const request = {
      method,
      url: this.url + (path.startsWith('/') ? path : `${API_PREFIX}/${path}`) + queryString(call.query),
      headers,
      body: json,
      timeoutMs: call.timeoutMs ?? this.options.timeoutMs,
      signal: call.signal,
      urgent: call.urgent,
      onText: call.onLine && lineReader(call.onLine),
    };
    const { status, body } = await (this.options.transport ?? transport)(request).catch((cause: unknown) => {
      throw this.unreachable(messageOf(cause), cause);
    });
    if (status === 204) return undefined as Answer;
    const answer = parseObject(call.onLine ? body.trimEnd().split('\n').pop()! : body);
    if (isProblem(answer)) throw new PdpError(answer.code, answer.detail, answer.errors);
    if (answer === undefined || status >= 300) throw this.unreachable(`unexpected answer with status ${status}`);
    return answer as Answer;
  }

  private unreachable(reason: string, cause?: unknown): PdpError {
    return new PdpError('UNREACHABLE', `cannot reach the service at ${this.url}: ${reason}`, undefined, { cause });
  }
}

function queryString(query: object | undefined): string {
  if (!query) return '';
  const entries = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  return entries.length > 0 ? `?${new URLSearchParams(entries).toString()}` : '';
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

function isProblem(answer: Partial<Problem> | undefined): answer is Problem {
  return typeof answer?.detail === 'string' && Object.hasOwn(ERROR_STATUS, answer.code ?? '');
}

function lineReader(onLine: (line: unknown) => void): (text: string) => void {
  let unfinished = '';
  return (text) => {
    const lines = (unfinished + text).split('\n');
    unfinished = lines.pop()!;
    for (const line of lines) onLine(parseObject(line));
  };
}
