import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';

const DEFAULT_PORTS: Record<string, number> = { 'postgres:': 5432, 'postgresql:': 5432, 'amqp:': 5672, 'http:': 80 };

/** A loopback TCP relay in front of a server, so that one client can lose the server while others keep it. */
export class Relay {
  private state: 'open' | 'cut' | 'frozen' = 'open';
  private readonly sockets = new Set<Socket>();
  /** What each connection held back while frozen, in order. */
  private held: (() => void)[] = [];
  private readonly server: Server = createServer({ noDelay: true, allowHalfOpen: true }, (client) =>
    this.accept(client),
  );

  private constructor(private readonly target: URL) {}

  static async to(url: string): Promise<Relay> {
    const relay = new Relay(new URL(url));
    await once(relay.server.listen(0, '127.0.0.1').unref(), 'listening');
    return relay;
  }

  /** The server's URL, with the relay's address in it. */
  get url(): string {
    const url = new URL(this.target);
    url.host = `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return url.href;
  }

  /** Resets every connection, and each new one: a server that is down. */
  cut(): void {
    this.state = 'cut';
    this.held = [];
    for (const socket of this.sockets) socket.destroy();
  }

  /** Accepts connections and passes nothing on, not even a close: a hung server, or a network that drops packets. */
  freeze(): void {
    this.state = 'frozen';
  }

  /** Passes traffic again, starting with what a freeze held back. */
  restore(): void {
    this.state = 'open';
    for (const step of this.held.splice(0)) step();
  }

  async close(): Promise<void> {
    this.cut();
    await once(this.server.close(), 'close');
  }

  private accept(client: Socket): void {
    this.track(client);
    if (this.state === 'cut') return void client.resetAndDestroy();
    this.unlessFrozen(() => {
      if (client.destroyed) return;
      const port = Number(this.target.port) || DEFAULT_PORTS[this.target.protocol]!;
      const server = this.track(connect({ host: this.target.hostname, port, noDelay: true, allowHalfOpen: true }));
      this.forward(client, server);
      this.forward(server, client);
    });
  }

  private forward(from: Socket, to: Socket): void {
    from.on('data', (chunk: Buffer) => {
      from.pause();
      this.unlessFrozen(() => to.write(chunk, () => from.resume()));
    });
    from.on('end', () => this.unlessFrozen(() => to.end()));
    from.on('close', () => this.unlessFrozen(() => to.destroySoon()));
  }

  private unlessFrozen(step: () => void): void {
    if (this.state === 'frozen') this.held.push(step);
    else step();
  }

  private track(socket: Socket): Socket {
    this.sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => this.sockets.delete(socket));
  }
}
