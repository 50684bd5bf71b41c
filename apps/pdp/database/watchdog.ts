import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const TICK_MS = 100;
const TICKS_BEFORE_PROBE = 5;
const TICKS_FOR_PROBE = 20;

/**
 * Tells a slow query from a frozen server, which a query time-out can't. While work is waiting it probes the server
 * on a new connection, and if that gets no answer it cuts every connection, so that the work fails at once.
 * Time is counted in ticks of the event loop: a busy process must not take its own delay for the server's.
 */
export class Watchdog {
  /** True from a failed probe until one succeeds. */
  frozen = false;
  private readonly sockets = new Set<Socket>();
  private readonly waiting = new Set<{ since: number }>();
  private tick = 0;
  private stopped = false;

  constructor(private readonly url: string) {
    void this.patrol();
  }

  readonly openSocket = (): Socket => {
    const socket = new Socket();
    this.sockets.add(socket);
    return socket.once('close', () => this.sockets.delete(socket));
  };

  async watch<Result>(work: () => Promise<Result>): Promise<Result> {
    const entry = { since: this.tick };
    this.waiting.add(entry);
    try {
      return await work();
    } finally {
      this.waiting.delete(entry);
    }
  }

  stop(): void {
    this.stopped = true;
    this.cut();
  }

  private cut(): void {
    for (const socket of this.sockets) socket.destroy(new Error('Connection terminated: the server does not answer'));
  }

  private async patrol(): Promise<void> {
    let probedAt = 0;
    while (!this.stopped) {
      await this.nextTick();
      const [oldest] = this.waiting;
      const overdue = oldest && this.tick - Math.max(oldest.since, probedAt) >= TICKS_BEFORE_PROBE;
      if (!overdue && !this.frozen) continue;
      this.frozen = !(await this.probe());
      probedAt = this.tick;
      if (this.frozen) this.cut();
    }
  }

  // A refusal is an answer too: the waiting work will get its own.
  private async probe(): Promise<boolean> {
    const socket = new Socket();
    const client = new pg.Client({ connectionString: this.url, stream: () => socket }).on('error', () => {});
    const outcome = { answered: false };
    void client
      .connect()
      .then(() => client.end())
      .catch(() => {})
      .then(() => (outcome.answered = true));
    for (let ticks = 0; ticks < TICKS_FOR_PROBE && !outcome.answered; ticks++) await this.nextTick();
    const { answered } = outcome;
    socket.destroy();
    return answered;
  }

  private async nextTick(): Promise<void> {
    await sleep(TICK_MS, undefined, { ref: false });
    this.tick++;
  }
}
