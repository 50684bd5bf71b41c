import { DAY_MS, firstIdAt, partitionOf, timeOf } from '../days.js';
import type { LogTables } from './log-tables.js';
import { rangeOf, type DaySlice } from './selection.js';

export type EarlierTable = 'log_calls' | 'log_events';

/** A call's id and the row's own, which for a call is the same. */
export type RowKey = [call: string, id: string];

export const FIRST_KEY: RowKey = [firstIdAt(0), firstIdAt(0)];

interface EarlierRows {
  keys: RowKey[];
  /** Where the next page starts. Undefined after the last. */
  next?: RowKey;
}

/**
 * A page of the rows that a day had before the log had a feed. No arrival lists them, since making such lists would
 * hold up an upgrade for as long as it takes to read the log. `newest` is the time of the last one.
 */
export async function earlierRows(
  tables: LogTables,
  slice: DaySlice,
  { table, newest, after, limit }: { table: EarlierTable; newest: number; after: RowKey; limit: number },
): Promise<EarlierRows> {
  const call = table === 'log_calls' ? 'id' : 'call';
  const lowId = after[0] > slice.lowId ? after[0] : slice.lowId;
  const highId = [slice.highId, firstIdAt(newest + 1)].sort()[0];
  const rows = await tables.lookUp<{ call: string; id: string }>(
    rangeOf(slice),
    (sql) => `
      SELECT ${call} AS call, id FROM ${partitionOf(table, slice.day)} r
      WHERE ${call} >= ${sql.value(lowId)} AND ${call} < ${sql.value(highId)}
        AND (${call} > ${sql.value(after[0])} OR id > ${sql.value(after[1])})
      ORDER BY r.${call}, r.id LIMIT ${limit}`,
  );
  if (rows.length === 0) return { keys: [] };
  const keys = rows.map(({ call, id }): RowKey => [call, id]);
  const late = await lateRows(tables, slice, table, keys);
  return { keys: keys.filter((key) => !late.has(key.join())), next: keys.length < limit ? undefined : keys.at(-1) };
}

/** The rows in the keys' range that came since. Each is committed with its own arrival, and is delivered with that. */
async function lateRows(tables: LogTables, slice: DaySlice, table: EarlierTable, keys: RowKey[]): Promise<Set<string>> {
  const [first, last] = [keys[0]![0], keys.at(-1)![0]];
  const rows = await tables.lookUp<{ call: string; id: string }>(
    rangeOf(slice),
    (sql) => `
      SELECT listed.* FROM log_arrivals, unnest(calls, coalesce(events, calls)) AS listed (call, id)
      WHERE oldest BETWEEN ${slice.day * DAY_MS} AND ${timeOf(last)} AND newest + 0 >= ${timeOf(first)}
        AND events IS ${table === 'log_calls' ? '' : 'NOT'} NULL AND call BETWEEN ${sql.value(first)} AND ${sql.value(last)}`,
  );
  return new Set(rows.map(({ call, id }) => [call, id].join()));
}
