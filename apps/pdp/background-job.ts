import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from './telemetry/logger.js';

const SHUTDOWN_MS = 3000;

/** Runs a step again and again, with a pause in between. A run of failures is logged once. */
export class BackgroundJob {
  private readonly stopping = new AbortController();
  private running: Promise<void> | undefined;

  /** `step` resolves to true if more work waits, and then runs again without the pause. */
  constructor(
    private readonly name: string,
    private readonly logger: Logger,
    private readonly step: () => Promise<boolean>,
  ) {}

  start(pauseMs: number): void {
    this.running = this.run(pauseMs);
  }

  /** Waits a short while for the step, and for `others`. */
  async stop(others: () => Iterable<Promise<unknown>> = () => []): Promise<void> {
    this.stopping.abort();
    const ended = this.running?.then(() => Promise.all(others()));
    await Promise.race([ended, sleep(SHUTDOWN_MS, undefined, { ref: false })]);
  }

  private async run(pauseMs: number): Promise<void> {
    const { signal } = this.stopping;
    let failing = false;
    while (!signal.aborted) {
      let more = false;
      try {
        more = await this.step();
        failing = false;
      } catch (err) {
        if (!failing) this.logger.log.warn({ err }, `${this.name} failed, and will be tried again`);
        failing = true;
      }
      if (!more) await sleep(pauseMs, undefined, { signal, ref: false }).catch(() => {});
    }
  }
}
