import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 0.25;

/** Cuts long work into slices, between which live decisions are served: `if (pacer.due) await pacer.rest()`. */
export class Pacer {
  private sliceEnd = 0;

  /** Once `signal` is aborted, the next rest throws its reason. */
  constructor(private readonly signal: AbortSignal) {}

  get due(): boolean {
    return performance.now() >= this.sliceEnd;
  }

  async rest(): Promise<void> {
    await nextTurn();
    this.signal.throwIfAborted();
    this.sliceEnd = performance.now() + SLICE_MS;
  }
}
