import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

const SLICE_MS = 0.16;

/** Shared by all pacers, so that a turn of the event loop runs one slice however many jobs there are. */
const queue = pLimit(1);

/** Cuts long work into slices, with decisions answered in between. At each step: `if (pacer.due) await pacer.pause()`. */
export class Pacer {
  private readonly sliceMs: number;
  private readonly stepsBetweenSleeps: number;
  private sliceEnd: number;
  private steps = 0;

  /** Once `signal` is aborted, the next pause throws its reason. */
  constructor(
    private readonly signal?: AbortSignal,
    { sliceMs = SLICE_MS, stepsBetweenSleeps = Infinity } = {},
  ) {
    this.sliceMs = sliceMs;
    this.stepsBetweenSleeps = stepsBetweenSleeps;
    this.sliceEnd = performance.now() + sliceMs;
  }

  get due(): boolean {
    return ++this.steps >= this.stepsBetweenSleeps || performance.now() >= this.sliceEnd;
  }

  /** Call it after a wait, such as for the database, which gave the core away as a sleep does. */
  countAsSleep(): void {
    this.steps = 0;
  }

  async pause(): Promise<void> {
    if (this.steps >= this.stepsBetweenSleeps) {
      this.steps = 0;
      await sleep(1);
    }
    await queue(nextTurn);
    this.signal?.throwIfAborted();
    this.sliceEnd = performance.now() + this.sliceMs;
  }
}
