import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Limits } from '../config/schema.js';
import { overLimit } from '../messages/errors.js';

const REQUEST_BYTES_IN_FLIGHT = 32 * 1024 * 1024;
const UNREAD_RESULTS = 8;
const BURST_SECONDS = 2;
const REMEMBERED_CALLERS = 100_000;
const LOOKUPS = { each: 8, queuedEach: 1024, all: 64, queuedAll: 8192 };

type Release = () => void;

/** Resolves once a slot is free, with the function that frees it again. */
function acquire(limit: LimitFunction): Promise<Release> {
  return new Promise((acquired) => void limit(() => new Promise<void>((release) => acquired(release))));
}

function enqueue<Value>(limit: LimitFunction, maxQueued: number, task: () => Promise<Value>): Promise<Value> {
  if (limit.pendingCount >= maxQueued) throw overLimit('requests in flight');
  return limit(task);
}

/** How much of something one caller holds. */
export class Quota {
  private held = 0;

  constructor(
    private readonly limit: number,
    private readonly name: string,
  ) {}

  get isHalfUsed(): boolean {
    return this.held * 2 >= this.limit;
  }

  take(amount: number): Release {
    if (this.held + amount > this.limit) throw overLimit(this.name);
    return this.takeAnyway(amount);
  }

  takeAnyway(amount: number): Release {
    this.held += amount;
    return () => {
      this.held -= amount;
      amount = 0;
    };
  }
}

/** How much of the gateway one caller may use. */
export class CallerLimits {
  readonly calls: Quota;
  readonly streams: Quota;
  readonly requestBytes = new Quota(REQUEST_BYTES_IN_FLIGHT, 'request bytes in flight');
  readonly resultBytes: Quota;
  private largeRequests: LimitFunction | undefined;
  private tokens = Infinity;
  private filledAt = 0;

  constructor(
    private readonly limits: Limits,
    private readonly allLargeRequests: LimitFunction,
  ) {
    this.calls = new Quota(limits.callsInFlight, 'calls in flight');
    this.streams = new Quota(limits.sessions, 'open streams');
    this.resultBytes = new Quota(
      Math.max(limits.resultBytes * UNREAD_RESULTS, REQUEST_BYTES_IN_FLIGHT),
      'unread results',
    );
  }

  /** Refuses a call before it runs, rather than lose its result afterwards. */
  checkRoomForResult(): void {
    this.resultBytes.take(this.limits.resultBytes)();
  }

  countRequest(): void {
    const { requestsPerSecond } = this.limits;
    const now = performance.now();
    const earned = ((now - this.filledAt) / 1000) * requestsPerSecond;
    this.tokens = Math.min(this.tokens + earned, Math.max(1, requestsPerSecond * BURST_SECONDS));
    this.filledAt = now;
    if (this.tokens < 1) throw overLimit('requests a second');
    this.tokens--;
  }

  /**
   * Large requests are parsed and decided one at a time, with callers taking turns, and each caller then waits for as
   * long as its turn took. So a flood of them can't make ordinary decisions late.
   */
  async takeLargeRequestSlot(): Promise<Release> {
    const releaseOwn = await acquire((this.largeRequests ??= pLimit(1)));
    const releaseShared = await acquire(this.allLargeRequests);
    let released = false;
    const start = performance.now();
    return () => {
      if (released) return;
      released = true;
      setImmediate(releaseShared);
      setTimeout(releaseOwn, performance.now() - start);
    };
  }
}

export class CallerLimitsRegistry {
  private readonly byCaller = new LRUCache<string, CallerLimits>({ max: REMEMBERED_CALLERS });
  private readonly largeRequests = pLimit(1);
  private readonly lookups = pLimit(LOOKUPS.all);
  private readonly lookupsByCredential = new Map<string, LimitFunction>();

  constructor(private readonly limits: Limits) {}

  of(callerKey: string): CallerLimits {
    let limits = this.byCaller.get(callerKey);
    if (!limits) this.byCaller.set(callerKey, (limits = new CallerLimits(this.limits, this.largeRequests)));
    return limits;
  }

  /** Until a caller is identified, its credential is all that tells its flood from other traffic. */
  async limitLookup<Value>(credential: string, lookUp: () => Promise<Value>): Promise<Value> {
    const own = this.lookupsByCredential.get(credential) ?? pLimit(LOOKUPS.each);
    this.lookupsByCredential.set(credential, own);
    try {
      return await enqueue(own, LOOKUPS.queuedEach, () => enqueue(this.lookups, LOOKUPS.queuedAll, lookUp));
    } finally {
      if (own.activeCount === 0) this.lookupsByCredential.delete(credential);
    }
  }
}
