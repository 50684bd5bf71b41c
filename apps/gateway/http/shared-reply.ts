import type { Message, RequestId } from '#mcp';
import type { RequestError } from '../messages/errors.js';
import { serialize } from '../messages/json-rpc.js';
import type { Reply } from '../protocol/reply.js';
import type { HttpReply, MessageReply } from './reply.js';

/** An HTTP response that carries the answers to several messages: those of a batch, or of an HTTP+SSE session. */
export class SharedResponse implements Reply {
  readonly closed: Promise<void>;
  private readonly open = new Set<SharedReply>();
  private isEnding = false;
  private isClosed = false;

  constructor(
    readonly http: HttpReply,
    readonly kind: 'batch' | 'sse',
  ) {
    this.closed = http.closed;
    void http.closed.then(() => {
      this.isClosed = true;
      for (const reply of this.open) reply.abandon();
    });
  }

  get abandoned(): boolean {
    return this.http.abandoned;
  }

  get takesMessages(): boolean {
    return !this.isEnding && !this.isClosed;
  }

  newReply(): MessageReply {
    const reply = new SharedReply(this, () => {
      this.open.delete(reply);
      if (this.isEnding) this.end();
    });
    this.open.add(reply);
    if (this.isClosed) reply.abandon();
    return reply;
  }

  setHeader(): void {}

  /** Sends what belongs to no request. */
  send(message: Message): boolean {
    return !this.isEnding && this.http.send(message);
  }

  keepAlive(): void {
    this.http.keepAlive();
  }

  /** Ends once the calls that are running have their answers. */
  end(): void {
    this.isEnding = true;
    if (this.open.size === 0) this.http.endBatch();
  }
}

class SharedReply implements MessageReply {
  readonly closed: Promise<void>;
  abandoned = false;
  private ended = false;
  private close!: () => void;

  constructor(
    private readonly shared: SharedResponse,
    private readonly onEnd: () => void,
  ) {
    this.closed = new Promise((resolve) => (this.close = resolve));
  }

  setHeader(): void {}

  send(message: Message): boolean {
    return !this.ended && this.shared.http.send(message);
  }

  keepAlive(): void {
    this.shared.keepAlive();
  }

  deliver(message: Message): void {
    this.answer(message, 'take');
  }

  endWith(message: Message): void {
    this.answer(message, 'takeAnyway');
  }

  fail(id: RequestId | undefined, { rpcError }: RequestError): void {
    this.endWith({ id, error: rpcError });
  }

  accept(): void {
    this.end();
  }

  abandon(): void {
    this.abandoned = true;
    this.end();
  }

  end(): void {
    if (this.ended) return;
    this.ended = true;
    this.close();
    this.onEnd();
  }

  private answer(message: Message, take: 'take' | 'takeAnyway'): void {
    if (this.ended) return;
    const { http, kind } = this.shared;
    const body = serialize(message);
    const release = http.unreadBytes?.[take](Buffer.byteLength(body));
    if (kind === 'batch') http.addToBatch(body, release);
    else http.writeAnswer(body, release);
    this.end();
  }
}
