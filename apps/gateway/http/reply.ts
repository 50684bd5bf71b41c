import type { ServerResponse } from 'node:http';
import { stringifyJson } from '../protocol/json.js';
import type { Message } from '../protocol/messages.js';

/** A client this far behind gets no more notifications. */
const MAX_UNREAD_BYTES = 1024 * 1024;
const READ_TIMEOUT_MS = 30_000;

/** The HTTP response to one message: plain JSON, unless something has to be sent ahead of the answer. */
export class Reply {
  readonly closed: Promise<void>;
  /** The client went away before the answer. */
  abandoned = false;
  private ended = false;

  constructor(private readonly response: ServerResponse) {
    this.closed = new Promise((resolve) => {
      const { socket } = response.req;
      const onClose = (): void => {
        socket.off('close', onClose);
        response.off('close', onClose);
        this.abandoned = !this.ended;
        this.ended = true;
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

  /** Sends a notification or a question, and says whether it could. */
  send(message: Message): boolean {
    try {
      return this.write(event(serialize(message)));
    } catch {
      // Too deep to serialize.
      return false;
    }
  }

  /** Opens the event stream if need be, and keeps proxies from closing it. */
  keepAlive(): void {
    this.write(':\n\n');
  }

  end(body?: string, status = 200, headers?: Record<string, string>): void {
    if (this.ended) return;
    this.ended = true;
    const { response } = this;
    if (response.headersSent) response.end(body && event(body));
    else {
      const content = body && { 'content-type': 'application/json' };
      const length = Buffer.byteLength(body ?? '');
      response.writeHead(status, { ...headers, ...content, 'content-length': length, 'cache-control': 'no-store' });
      response.end(body);
    }
    if (response.writableLength > 0) response.setTimeout(READ_TIMEOUT_MS, () => response.destroy());
  }

  private write(text: string): boolean {
    const { response } = this;
    if (this.ended || response.writableLength > MAX_UNREAD_BYTES) return false;
    if (!response.headersSent) {
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        'cache-control': 'no-store, no-transform',
        'x-accel-buffering': 'no',
      });
    }
    response.write(text);
    return true;
  }
}

export const serialize = (message: Message): string => stringifyJson({ jsonrpc: '2.0', ...message });

/** Events have no id, so there is no stream for anyone to resume. */
const event = (data: string): string => `event: message\ndata: ${data}\n\n`;
