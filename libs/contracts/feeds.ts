import type { LogEntry } from './log.js';
import type { ToolCallEvent } from './schemas.js';
import type { PageQuery } from './service.js';

export const FEED_STARTS = ['oldest', 'now'] as const;
export type FeedStart = (typeof FEED_STARTS)[number];

export interface FeedQuery extends PageQuery {
  /** Where to start without a cursor. The default is `oldest`. */
  start?: FeedStart;
}

/** Rows in the order in which they reached the database. */
export interface FeedPage<Item> {
  items: Item[];
  /** Asks for what follows, now or at any later time. */
  nextCursor: string;
  /** Whether to ask again at once. A page can be short, or empty, and still have more after it. */
  more: boolean;
}

/** A gate's report of how a call ended, as a row of its own. */
export interface GateEventRow {
  type: 'GATE_EVENT';
  /** The `decisionId` of the call's entry. */
  decisionId: string;
  timestamp: string;
  toolCall: ToolCallEvent;
}

export type LogRow = LogEntry | GateEventRow;
