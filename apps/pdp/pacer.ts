import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 0.16;
const REST_MS = 0.01;
const NEVER_WOKEN = new Int32Array(new SharedArrayBuffer(4));

/** All paced work waits in one line, so that a turn of the event loop has one slice however many jobs run. */
let line: Promise<unknown> = Promise.resolve();

/** Cuts long work into slices, with decisions answered in between: `if (pacer.due) await pacer.pause()`. */
export class Pacer {
  private sliceEnd = performance.now() + SLICE_MS;

  /**
   * Once `signal` is aborted, the next pause throws its reason. Work that goes on for many seconds should `rest`: a thread
   * that never sleeps keeps its core for milliseconds, also from a gate on the same host that waits for an answer.
   */
  constructor(
    private readonly signal?: AbortSignal,
    private readonly options: { rest?: boolean } = {},
  ) {}

  get due(): boolean {
    return performance.now() >= this.sliceEnd;
  }

  async pause(): Promise<void> {
    await (line = line.then(() => nextTurn()));
    // No timer is this short.
    if (this.options.rest) Atomics.wait(NEVER_WOKEN, 0, 0, REST_MS);
    this.signal?.throwIfAborted();
    this.sliceEnd = performance.now() + SLICE_MS;
  }
}
