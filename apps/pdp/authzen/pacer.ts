import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 1;

/** All paced work waits in one line, so that a turn of the event loop has one slice however many searches run. */
let line: Promise<unknown> = Promise.resolve();

/** Cuts long work into slices, with decisions answered in between: `if (pacer.due) await pacer.pause()`. */
export class Pacer {
  private deadline = performance.now() + SLICE_MS;

  get due(): boolean {
    return performance.now() > this.deadline;
  }

  async pause(): Promise<void> {
    await (line = line.then(() => nextTurn()));
    this.deadline = performance.now() + SLICE_MS;
  }
}
