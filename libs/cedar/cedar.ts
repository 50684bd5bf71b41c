import { once } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { PdpError, messageOf } from '#contracts';
import type { Vocabulary } from '#engine';
import { validatorInput } from './schema/validator-input.js';
import type { Jobs, Reply } from './worker/main.js';

type Input<Job extends keyof Jobs> = Parameters<Jobs[Job]>[0];
type Output<Job extends keyof Jobs> = ReturnType<Jobs[Job]>;

export interface CedarOptions {
  /** The longest that one job may take. */
  timeLimitMs?: number;
  /** The worker stops after this long without a job, because WebAssembly never gives memory back. */
  idleMs?: number;
}

export class CedarTimeout extends PdpError {
  constructor(limitMs: number) {
    super('LIMIT_EXCEEDED', `Cedar did not finish within ${limitMs / 1000} s: the input is too long or too deep`);
  }
}

/** cedar-wasm in a worker thread, one job at a time and in order. The worker starts when it is needed. */
export class Cedar {
  private readonly timeLimitMs: number;
  private readonly idleMs: number;
  private worker: Worker | undefined;
  /** The vocabulary that the worker has been given. */
  private known = new WeakSet<Vocabulary>();
  private readonly enqueue = pLimit(1);
  private idleTimer: NodeJS.Timeout | undefined;

  constructor({ timeLimitMs = 30_000, idleMs = 30_000 }: CedarOptions = {}) {
    this.timeLimitMs = timeLimitMs;
    this.idleMs = idleMs;
  }

  run<Job extends keyof Jobs>(job: Job, input: Input<Job>, vocabulary?: Vocabulary): Promise<Output<Job>> {
    return this.enqueue(async () => {
      if (vocabulary && !this.known.has(vocabulary)) {
        await this.send('useVocabulary', validatorInput(vocabulary));
        this.known = new WeakSet([vocabulary]);
      }
      return this.send(job, input);
    });
  }

  /** Stops the worker, after the jobs that are waiting. A later job starts another. */
  close(): Promise<void> {
    return this.enqueue(() => this.stop());
  }

  private async send<Job extends keyof Jobs>(job: Job, input: Input<Job>): Promise<Output<Job>> {
    clearTimeout(this.idleTimer);
    const worker = (this.worker ??= startWorker());
    const deadline = new AbortController();
    // Unlike the worker, this timer keeps the process alive until the reply has come.
    const timer = setTimeout(() => deadline.abort(), this.timeLimitMs);
    try {
      worker.postMessage({ job, input });
      const [reply] = (await once(worker, 'message', { signal: deadline.signal })) as [Reply];
      if ('code' in reply) throw new PdpError(reply.code, reply.message, reply.errors);
      worker.unref();
      this.idleTimer = setTimeout(() => void this.close(), this.idleMs).unref();
      return reply.output as Output<Job>;
    } catch (cause) {
      await this.stop();
      if (cause instanceof PdpError) throw cause;
      if (deadline.signal.aborted) throw new CedarTimeout(this.timeLimitMs);
      throw new PdpError('INTERNAL', `Cedar's worker failed: ${messageOf(cause)}`, undefined, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  private async stop(): Promise<void> {
    clearTimeout(this.idleTimer);
    const { worker } = this;
    this.worker = undefined;
    this.known = new WeakSet();
    await worker?.terminate();
  }
}

function startWorker(): Worker {
  // Node 20's V8 aborts the whole process when it deoptimizes a function into which it inlined a call of cedar-wasm.
  setFlagsFromString('--no-turbo-inline-js-wasm-calls');
  // By default V8 optimizes code that runs only at the start, which takes a third of a short command's processor time.
  setFlagsFromString('--wasm-tiering-budget=100000000');
  // With a large native stack, only WebAssembly's own overflows, and at the same depth on every platform.
  const options = { execArgv: [], resourceLimits: { stackSizeMb: 32 } };
  // A job that is waiting gets an error through `once`. One that comes later must not end the process.
  return new Worker(new URL('./worker/main.js', import.meta.url), options).on('error', () => undefined);
}
