import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS, PdpError, type CallOptions, type FeedPage, type FeedQuery } from '#client';
import { note, oneLine } from '../terminal/output.js';

const POLL_MS = 250;
const RETRY_MS = 1000;
const OUTAGE_STATUSES = [408, 503];

export type Feed<Item> = (query: FeedQuery, options?: CallOptions) => Promise<FeedPage<Item>>;

interface ReadOptions {
  cursor?: string;
  /** Waits for new rows, and through outages, where it would otherwise end. */
  follow?: boolean;
  /** Ends it between two pages. */
  signal?: AbortSignal;
}

/** The pages of a feed, from its cursor or else from its oldest row. */
export async function* feedPages<Item>(
  feed: Feed<Item>,
  { cursor, follow, signal }: ReadOptions,
): AsyncGenerator<FeedPage<Item>> {
  const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal }).catch(() => {});
  let down = false;
  while (!signal?.aborted) {
    let page: FeedPage<Item>;
    try {
      page = await feed({ cursor, limit: LIMITS.pageItems }, { signal });
    } catch (error) {
      if (signal?.aborted) return;
      if (!follow || !(error instanceof PdpError) || !OUTAGE_STATUSES.includes(error.status)) throw error;
      if (!down) note(`${oneLine(error.message)}; still trying`);
      down = true;
      await pause(RETRY_MS);
      continue;
    }
    if (down) note('The service answers again.');
    down = false;
    yield page;
    cursor = page.nextCursor;
    if (page.more) continue;
    if (!follow) return;
    await pause(POLL_MS);
  }
}

interface Tail<Item> {
  /** The rows to begin with, the newest first. */
  newest: () => Promise<Item[]>;
  idOf: (item: Item) => unknown;
}

/** Each row once, for ever: the whole feed, or with `tail` its newest rows and those that arrive from now on. */
export async function* followFeed<Item>(feed: Feed<Item>, tail?: Tail<Item>): AsyncGenerator<Item[]> {
  // The cursor is taken first, so a row that arrives meanwhile can be in both, but not in neither.
  const start = tail && (await feed({ start: 'now', limit: 1 }));
  const first = tail ? (await tail.newest()).toReversed() : [];
  const shown = new Set(first.map((item) => tail!.idOf(item)));
  const isNew = (item: Item): boolean => !shown.has(tail?.idOf(item));
  yield [...first, ...(start?.items.filter(isNew) ?? [])];
  for await (const { items } of feedPages(feed, { cursor: start?.nextCursor, follow: true })) {
    if (items.length > 0) yield items.filter(isNew);
  }
}
