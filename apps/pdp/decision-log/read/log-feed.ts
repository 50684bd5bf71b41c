import { Injectable } from '@nestjs/common';
import { isUUID } from 'class-validator';
import {
  PdpError,
  type FeedPage,
  type FeedQuery,
  type GateEventRow,
  type LogRow,
  type ToolCallEvent,
} from '#contracts';
import { Database } from '../../database/database.js';
import { anotherStore, restoredStore } from '../../http/feed-errors.js';
import { decodeCursor, encodeCursor } from '../../http/paging.js';
import { malformed } from '../../http/validation.js';
import { dateOf, dayOf, firstIdAt, partitionOf, timeOf, type Day } from '../days.js';
import { numberArrivals } from '../write/arrivals.js';
import { FIRST_KEY, earlierRows, type EarlierTable, type RowKey } from './earlier-rows.js';
import { LogTables } from './log-tables.js';
import { rangeOf, sliceOf, type CallSelection, type DaySlice, type SliceSql } from './selection.js';

/** A place in the order of arrival. */
interface Place {
  position: number;
  token: string;
  /** How many of the arrival's rows have been passed. */
  offset: number;
  /** The last row passed, inside an arrival that stands for earlier rows. Its offset is 0 until all are passed. */
  after?: RowKey;
}

interface Cursor extends Place {
  store: string;
  /** Days that were dropped up to this expiry held nothing that the cursor has missed. */
  expiry: number;
}

/** The part of an arrival that is on a page. */
interface ArrivalPart extends Place {
  size: number;
  newest: number;
  calls: string[];
  events: string[] | null;
  earlier: EarlierTable | null;
}

const START = `
  SELECT position::float8, token, size AS offset, (SELECT token FROM log_arrivals WHERE position = 0) AS store,
    (SELECT max(expiry) FROM log_arrivals) AS expiry
  FROM log_arrivals a WHERE position < coalesce(
    (SELECT min(position + 0) FROM log_arrivals WHERE newest >= $1), (SELECT max(position) + 1 FROM log_arrivals))
  ORDER BY a.position DESC LIMIT 1`;

/** The $3 rows after offset $2 of position $1. `before` counts the rows of the page that precede an arrival. */
const PARTS = `
  SELECT position::float8, token, size, newest::float8, earlier, least(size, $3 - before) AS offset,
    array_to_json(calls[1 - before : $3 - before]) AS calls, array_to_json(events[1 - before : $3 - before]) AS events
  FROM (
    SELECT *, (sum(size) OVER (ORDER BY position) - size - $2 * (min(position) OVER () = $1)::int)::int AS before
    FROM (SELECT * FROM log_arrivals WHERE position >= $1 ORDER BY position LIMIT $3::int + 1) next
  ) a WHERE before < $3 ORDER BY a.position`;

const STATE = `
  SELECT (SELECT token FROM log_arrivals WHERE position = 0) AS store,
    (SELECT token FROM log_arrivals WHERE position = $1) AS token,
    (SELECT max(position)::float8 FROM log_arrivals) AS last,
    (SELECT max(expiry) FROM log_arrivals) AS expiry,
    ARRAY(SELECT newest::float8 FROM log_arrivals WHERE expiry > $3::bigint AND (position, size) > ($1, $2::bigint)) AS dropped`;

/** Reads the log in the order in which it reached the database. */
@Injectable()
export class LogFeed {
  constructor(
    private readonly database: Database,
    private readonly tables: LogTables,
  ) {}

  /** Looks at `limit` rows, and returns those that the selection has. With `events`, gates' events are rows too. */
  async page(selection: CallSelection, limit: number, query: FeedQuery, events: boolean): Promise<FeedPage<LogRow>> {
    const given = query.cursor === undefined ? undefined : parseCursor(query.cursor);
    await numberArrivals(this.database);
    const from = timeOf(selection.lowId);
    const cursor = given ?? (await this.start(query.start === 'now' ? Number.MAX_SAFE_INTEGER : from));
    const parts = await this.partsAfter(cursor, selection, limit);

    const items: LogRow[] = [];
    for (const day of new Set(parts.filter(({ calls }) => calls.length > 0).map(({ newest }) => dayOf(newest)))) {
      const ofDay = parts.filter(({ newest }) => dayOf(newest) === day);
      items.push(...(await this.rowsOf(sliceOf(selection, day), ofDay, events)));
    }
    // Checked last, so that it also covers a day that was dropped while it was read.
    const { last, expiry } = await this.check(cursor, from);
    const end = parts.at(-1) ?? { ...cursor, size: 0 };
    return {
      // The sort is stable, and keeps an entry before its event.
      items: items.sort((a, b) => (a.decisionId < b.decisionId ? -1 : Number(a.decisionId > b.decisionId))),
      nextCursor: encodeCursor([
        cursor.store,
        end.position,
        end.token,
        end.offset,
        expiry,
        ...(end.after ?? FIRST_KEY),
      ]),
      more: end.position < last || end.offset < end.size,
    };
  }

  private async partsAfter(cursor: Cursor, selection: CallSelection, limit: number): Promise<ArrivalPart[]> {
    const parts = await this.database.query<ArrivalPart>(PARTS, [cursor.position, cursor.offset, limit]);
    const index = parts.findIndex(({ earlier, position }) => earlier && (position > cursor.position || !cursor.offset));
    const part = parts[index];
    if (!part?.earlier) return parts;
    const { earlier: table, newest, position } = part;
    const after = (position === cursor.position && cursor.after) || FIRST_KEY;
    const slice = sliceOf(selection, dayOf(newest));
    const { keys, next } = await earlierRows(this.tables, slice, { table, newest, after, limit });
    const [calls, events] = [keys.map(([call]) => call), table === 'log_events' ? keys.map(([, id]) => id) : null];
    // Only emptied or finished arrivals come before such a one.
    return [{ ...part, calls, events, offset: next ? 0 : part.size, after: next }];
  }

  /** Just before the first arrival that has a call from that time on. */
  private async start(time: number): Promise<Cursor> {
    return (await this.database.query<Cursor>(START, [time]))[0]!;
  }

  private async check(cursor: Cursor, from: number): Promise<{ last: number; expiry: number }> {
    type State = { store: string; token: string | null; last: number; expiry: number; dropped: number[] };
    const [state] = await this.database.query<State>(STATE, [cursor.position, cursor.offset, cursor.expiry]);
    const { store, token, dropped } = state!;
    if (store !== cursor.store) throw anotherStore();
    const lost = dropped.map(dayOf).filter((day) => day >= dayOf(from));
    if (lost.length > 0) throw lostDays(lost);
    // The cursor's own arrival may have gone with a day that is before `from`.
    if (token === null ? dropped.length === 0 : token !== cursor.token) throw restoredStore();
    return state!;
  }

  private async rowsOf(slice: DaySlice, parts: ArrivalPart[], withEvents: boolean): Promise<LogRow[]> {
    const ids = parts.flatMap(({ calls, events }) => (events ? [] : calls));
    const entries =
      ids.length === 0 ? [] : await this.tables.entries(narrowed(slice, ids), (sql) => selected(sql, ids));
    if (!withEvents) return entries;
    // Whether a call's event has come by now is chance, and a row must be the same each time that it is read.
    for (const entry of entries) entry.toolCall = undefined;
    const eventParts = parts.filter(({ events }) => events?.length);
    return eventParts.length === 0 ? entries : [...entries, ...(await this.eventsOf(slice, eventParts))];
  }

  /** An event goes with its call. If the call has not arrived, only what the event says itself can rule it out. */
  private async eventsOf(slice: DaySlice, parts: ArrivalPart[]): Promise<GateEventRow[]> {
    const [calls, ids] = [parts.flatMap((part) => part.calls), parts.flatMap((part) => part.events!)];
    const events = await this.tables.query<{ call: string; body: ToolCallEvent | null; hasCall: true | null }>(
      rangeOf(slice),
      (sql) => `
        SELECT call, (SELECT body FROM ${partitionOf('log_events', slice.day)} e WHERE e.call = wanted.call AND e.id = wanted.id),
          (SELECT true FROM ${sql.calls} WHERE c.id = wanted.call) AS "hasCall"
        FROM unnest(${sql.value(calls)}::uuid[], ${sql.value(ids)}::uuid[]) AS wanted (call, id)`,
    );
    // Asked second, so that the filters are prepared with every call that was found.
    const matches = await this.tables.query<{ id: string }>(
      narrowed(slice, calls),
      (sql) => `SELECT id FROM (${selected(sql, calls)}) c`,
    );
    const matched = new Set(matches.map(({ id }) => id));
    return events.flatMap(({ call, body, hasCall }) =>
      body && (hasCall ? matched.has(call) : maySelect(slice, call, body))
        ? { type: 'GATE_EVENT', decisionId: call, timestamp: body.timestamp, toolCall: body }
        : [],
    );
  }
}

/** The part of the slice that the calls span, so that a filter on targets reads no more of its index. */
function narrowed(slice: DaySlice, ids: string[]): DaySlice {
  const sorted = ids.toSorted();
  const [first, end] = [sorted[0]!, firstIdAt(timeOf(sorted.at(-1)!) + 1)];
  return {
    ...slice,
    lowId: first > slice.lowId ? first : slice.lowId,
    highId: end < slice.highId ? end : slice.highId,
  };
}

/** Each call is looked up by its id. Without the limit, the planner could scan the whole range of a filter instead. */
function selected(sql: SliceSql, ids: string[]): string {
  return `SELECT c.* FROM unnest(${sql.value(ids)}::uuid[]) AS wanted (id),
      LATERAL (SELECT * FROM ${sql.calls} WHERE c.id = wanted.id LIMIT 1) c
    WHERE ${sql.isThisCall} AND (SELECT true FROM log_outcomes o WHERE o.id = c.outcome AND ${sql.isOutcome})`;
}

function maySelect(slice: DaySlice, call: string, { principal, agentId, tool, attributes }: ToolCallEvent): boolean {
  const agrees = (wanted: string | undefined, ...values: (string | undefined)[]): boolean =>
    wanted === undefined || values.includes(wanted);
  return (
    call >= slice.lowId &&
    call < slice.highId &&
    (agrees(slice.principal, principal.id) || slice.personId === principal.id) &&
    agrees(slice.agent, agentId, principal.id) &&
    agrees(slice.tool, tool) &&
    agrees(slice.decision, attributes.MCP_POLICY_DECISION)
  );
}

function parseCursor(text: string): Cursor {
  const [store, position, token, offset, expiry, ...after] = decodeCursor(text, ['', 0, '', 0, 0, '', '']);
  if (offset < 0 || offset > 2 ** 30 || !after.every((id) => isUUID(id, 'loose')))
    throw malformed('cursor is not a nextCursor of this list');
  return { store, position, token, offset, expiry, after };
}

function lostDays(days: Day[]): PdpError {
  const [first, last] = [Math.min(...days), Math.max(...days)].map(dateOf);
  const span = first === last ? `of ${first}` : `from ${first} to ${last}`;
  return new PdpError('CONFLICT', `retention has dropped calls ${span} that the cursor had not reached`);
}
