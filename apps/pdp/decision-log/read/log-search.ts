import { Injectable } from '@nestjs/common';
import type { LogEntry } from '#contracts';
import { dayOf, firstIdAt, timeOf } from '../days.js';
import { LogTables } from './log-tables.js';
import {
  filtersOutcomes,
  ofAnyCall,
  rangeOf,
  sliceOf,
  type CallSelection,
  type DaySlice,
  type SliceSql,
} from './selection.js';

/** As many calls as can be looked through in a few milliseconds. */
const FEW_CALLS = 3000;

/** Finds log entries. */
@Injectable()
export class LogSearch {
  constructor(private readonly tables: LogTables) {}

  /** `id` must match UUID_V7. */
  async byId(id: string): Promise<LogEntry | undefined> {
    const time = timeOf(id);
    const slice = sliceOf({ lowId: id, highId: firstIdAt(time + 1) }, dayOf(time));
    return (await this.tables.entries(slice, (sql) => `SELECT * FROM ${sql.calls} WHERE id = ${sql.value(id)}`))[0];
  }

  async newest(selection: CallSelection, limit: number): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    for (const slice of await this.tables.days(selection)) {
      entries.push(...(await this.newestOfDay(await this.planned(slice), limit - entries.length)));
      if (entries.length === limit) break;
    }
    return entries;
  }

  /** The slice's newest entries that have one of the outcomes. */
  newestWith(slice: DaySlice, outcomeIds: string[], limit: number): Promise<LogEntry[]> {
    const outcomes = (sql: SliceSql): string => `SELECT unnest(${sql.value(outcomeIds)}::bigint[]) AS id`;
    return this.tables.entries(slice, (sql) => newestByOutcome(sql, outcomes(sql), limit));
  }

  /** A caller's calls are looked through for a target, unless the target has few calls itself. */
  private async planned(day: DaySlice): Promise<DaySlice> {
    const slice = await this.tables.prepare(day);
    const { principal, agent, target, prepared } = slice;
    if (target === undefined || (principal ?? agent) === undefined) return slice;
    const beyondFew = await this.tables.lookUp(
      { ...rangeOf(slice), target, prepared },
      (sql) => `SELECT FROM ${sql.targetRows()} ORDER BY t.key, t.call OFFSET ${FEW_CALLS} LIMIT 1`,
    );
    return { ...slice, byTarget: beyondFew.length === 0 };
  }

  // Common outcomes fill a page from the newest calls. Rare ones are found through their own index.
  private async newestOfDay(slice: DaySlice, limit: number): Promise<LogEntry[]> {
    const { tables } = this;
    if (slice.prepared?.outcomeIds?.length === 0) return [];
    const matches = (sql: SliceSql): string =>
      `(SELECT true FROM log_outcomes o WHERE o.id = c.outcome AND ${sql.isOutcome})`;
    // A call whose outcome was damaged makes no entry, and must not take the place of one that does.
    if (!filtersOutcomes(slice)) return tables.entries(slice, (sql) => sql.newest(limit, matches(sql)));
    const outcomes = (sql: SliceSql): string => `SELECT o.id FROM log_outcomes o WHERE ${sql.isOutcome}`;

    if ((slice.principal ?? slice.agent ?? slice.target) === undefined) {
      const recent = await tables.entries(
        slice,
        (sql) =>
          `SELECT * FROM (${sql.newest(FEW_CALLS + 10 * limit)}) c WHERE ${matches(sql)} ORDER BY id DESC LIMIT ${limit}`,
      );
      if (recent.length === limit) return recent;
    } else if (await this.hasManyCalls(ofAnyCall(slice), outcomes)) {
      return tables.entries(slice, (sql) => sql.newest(limit, matches(sql)));
    }
    return tables.entries(slice, (sql) => newestByOutcome(sql, outcomes(sql), limit));
  }

  private async hasManyCalls(slice: DaySlice, outcomes: (sql: SliceSql) => string): Promise<boolean> {
    const beyondFew = await this.tables.lookUp(
      slice,
      (sql) => `SELECT FROM (${outcomes(sql)}) o, LATERAL (${sql.newestBy('c.outcome', 'o.id', FEW_CALLS + 1)}) c
        OFFSET ${FEW_CALLS} LIMIT 1`,
    );
    return beyondFew.length > 0;
  }
}

function newestByOutcome(sql: SliceSql, outcomes: string, limit: number): string {
  return `SELECT c.* FROM (${outcomes}) o, LATERAL (${sql.newestBy('c.outcome', 'o.id', limit)}) c
    ORDER BY c.id DESC LIMIT ${limit}`;
}
