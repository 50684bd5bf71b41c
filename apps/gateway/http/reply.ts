import type { ServerResponse } from 'node:http';
import type { Message, RequestId } from '#mcp';
import type { Reply } from '../protocol/reply.js';
import type { RequestError } from '../messages/errors.js';
import { serialize } from '../messages/json-rpc.js';
import type { Quota } from './caller-limits.js';

/** A client this far behind gets no more notifications. */
const MAX_UNREAD_BYTES = 1024 * 1024;
const SHORT_TEXT = 16 * 1024;
const READ_TIMEOUT_MS = 30_000;

/** The way back for one message, which its answer ends. */
export interface MessageReply extends Reply {
  /** Ends with an answer. Throws, and sends nothing, if that is over the caller's limit or too deep to serialize. */
  deliver(message: Message): void;
  /** Ends with a short answer of the gateway's own, which no limit holds back. */
  endWith(message: Message): void;
  fail(id: RequestId | undefined, error: RequestError): void;
  /** Ends for a message that takes no answer. */
  accept(): void;
}

/** The HTTP response to one message: plain JSON, unless something has to be sent ahead of the answer. */
export class HttpReply implements MessageReply {
  readonly closed: Promise<void>;
  abandoned = false;
  /** The caller's limit, which counts each message until the client has taken it. */
  unreadBytes: Quota | undefined;
  private ended = false;
  private readonly batchAnswers: string[] = [];
  private readonly releases = new Set<() => void>();

  constructor(private readonly response: ServerResponse) {
    this.closed = new Promise((resolve) => {
      const { socket } = response.req;
      const onClose = (): void => {
        socket.off('close', onClose);
        response.off('close', onClose);
        this.abandoned = !this.ended;
        this.ended = true;
        for (const release of this.releases) release();
        resolve();
      };
      response.on('close', onClose);
      // The response to a pipelined request is not told when the connection closes before its turn.
      if (!response.socket) socket.setMaxListeners(0).on('close', onClose);
    });
  }

  setHeader(name: string, value: string): void {
    if (!this.response.headersSent) this.response.setHeader(name, value);
  }

  send(message: Message): boolean {
    try {
      return this.write(event(serialize(message)), this.unreadBytes);
    } catch {
      // Too deep to serialize, or over the caller's limit.
      return false;
    }
  }

  keepAlive(): void {
    this.write(':\n\n');
  }

  deliver(message: Message): void {
    if (this.ended) return;
    const body = serialize(message);
    if (this.unreadBytes) this.releases.add(this.unreadBytes.take(Buffer.byteLength(body)));
    this.end(body);
  }

  endWith(message: Message): void {
    this.end(serialize(message));
  }

  fail(id: RequestId | undefined, { rpcError, status, headers }: RequestError): void {
    this.end(serialize({ id, error: rpcError }), status, headers);
  }

  accept(): void {
    this.end(undefined, 202);
  }

  /** Keeps one answer of a batch for `endBatch`. */
  addToBatch(body: string, release?: () => void): void {
    if (this.ended) return release?.();
    if (release) this.releases.add(release);
    this.batchAnswers.push(body);
  }

  endBatch(): void {
    const answers = this.batchAnswers.splice(0);
    if (this.response.headersSent) for (const body of answers) this.writeAnswer(body);
    else if (answers.length > 0) return this.end(`[${answers.join(',')}]`);
    this.accept();
  }

  /** Tells a client of HTTP+SSE where to post its messages. */
  sendEndpoint(path: string): void {
    this.write(`event: endpoint\ndata: ${path}\n\n`);
  }

  /** Writes an answer to a stream that goes on. Unlike a notification, it is not dropped for a client that is behind. */
  writeAnswer(body: string, release?: () => void): void {
    if (this.ended) return release?.();
    const { response } = this;
    this.writeNow(event(body), release);
    if (response.writableLength > 0) this.dropIfUnread();
  }

  end(body?: string, status = 200, headers?: Record<string, string>): void {
    if (this.ended) return;
    this.ended = true;
    const { response } = this;
    if (response.headersSent) return this.finish(body && event(body));
    const own = body
      ? { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body), 'cache-control': 'no-store' }
      : { 'content-length': 0, 'cache-control': 'no-store' };
    response.writeHead(status, headers ? { ...headers, ...own } : own);
    this.finish(body);
  }

  private finish(text = ''): void {
    const { response } = this;
    // Short text leaves in one piece with its headers. Long text would be held twice for a slow client: as it is, and encoded.
    response.end(text.length > SHORT_TEXT ? Buffer.from(text) : text);
    if (response.writableLength > 0) this.dropIfUnread();
  }

  private dropIfUnread(): void {
    const { response } = this;
    response.removeAllListeners('timeout');
    response.setTimeout(READ_TIMEOUT_MS, () => (this.ended || response.writableLength > 0) && response.destroy());
  }

  private write(text: string, quota?: Quota): boolean {
    if (this.ended || this.response.writableLength > MAX_UNREAD_BYTES) return false;
    this.writeNow(text, quota?.take(Buffer.byteLength(text)));
    return true;
  }

  private writeNow(text: string, release?: () => void): void {
    const { response } = this;
    if (release) this.releases.add(release);
    if (!response.headersSent) {
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        'cache-control': 'no-store, no-transform',
        'x-accel-buffering': 'no',
      });
    }
    response.write(Buffer.from(text), () => release && this.releases.delete(release) && release());
  }
}

/** Events have no id, so there is no stream for anyone to resume. */
const event = (data: string): string => `event: message\ndata: ${data}\n\n`;
