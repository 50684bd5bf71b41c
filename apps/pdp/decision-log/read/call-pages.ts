import { CALL_LINE, parseCallLine, type StoredOutcome } from '../format.js';
import { escapeText } from '../text.js';
import type { LogTables } from './log-tables.js';
import type { CallSelection, DaySlice } from './selection.js';

/** The calls of a stretch are counted by outcome first, so that only the wanted ones leave the database. */
const STRETCH_CALLS = 10_000;
/** Larger pages outlive the young generation, and cause full garbage collections. */
const PAGE_CALLS = 400;
const OUTCOMES_PER_QUERY = 200;
const MAX_KNOWN_OUTCOMES = 20_000;

export interface CallPage {
  /** For `parseCallLine`, the oldest first. */
  lines: string[];
  /** The wanted outcomes. A line that has none of them is to be passed over. */
  outcomes: ReadonlyMap<string, StoredOutcome | undefined>;
  /** How many more of the range's decisions have been gone through, wanted or not. */
  passed: number;
}

export interface WantedCalls {
  /** Gives back those of the outcomes whose calls are wanted. */
  pick?: (outcomes: StoredOutcome[]) => Promise<StoredOutcome[]>;
  principalIds?: string[];
}

/** The wanted calls in the selection's range, the oldest first, in bounded memory and with no transaction between pages. */
export async function* callPages(
  tables: LogTables,
  selection: CallSelection,
  { pick, principalIds }: WantedCalls = {},
): AsyncGenerator<CallPage> {
  const outcomes = new Map<string, StoredOutcome | undefined>();
  for await (const stretch of stretchesOf(tables, selection)) {
    const groups = await countByOutcome(tables, stretch);
    if (outcomes.size > MAX_KNOWN_OUTCOMES) outcomes.clear();
    const unknown = groups.flatMap(({ id }) => (outcomes.has(id) ? [] : id));
    for (let start = 0; start < unknown.length; start += OUTCOMES_PER_QUERY) {
      const loaded = await tables.outcomes(stretch.day, unknown.slice(start, start + OUTCOMES_PER_QUERY));
      const picked = new Set(pick ? await pick([...loaded.values()]) : loaded.values());
      for (const [id, outcome] of loaded) outcomes.set(id, picked.has(outcome) ? outcome : undefined);
    }

    const wanted = groups.filter(({ id }) => outcomes.get(id));
    // A list of nearly all outcomes costs more to send with each page than it saves.
    const outcomeIds = callsIn(wanted) < 0.8 * callsIn(groups) ? wanted.map(({ id }) => id) : undefined;
    let afterId: string | undefined;
    for (let isFull = wanted.length > 0; isFull;) {
      // No page is read ahead: the database and this process both at full speed would leave live decisions no core.
      const lines = await fetchLines(tables, stretch, { afterId, outcomeIds, principalIds });
      yield { lines, outcomes, passed: 0 };
      isFull = lines.length === PAGE_CALLS;
      if (isFull) afterId = copyString(parseCallLine(lines.at(-1)!).id);
    }
    yield { lines: [], outcomes, passed: callsIn(groups) };
  }
}

/** A substring keeps its whole page in memory, and a copy doesn't. */
export function copyString(piece: string): string {
  return Buffer.from(piece, 'utf16le').toString('utf16le');
}

async function* stretchesOf(tables: LogTables, selection: CallSelection): AsyncGenerator<DaySlice> {
  for (const day of (await tables.days(selection)).toReversed()) {
    for (let lowId: string | undefined = day.lowId; lowId !== undefined;) {
      const [edge]: { id: string }[] = await tables.query(
        { ...day, lowId },
        (sql) => `SELECT id FROM ${sql.calls} WHERE ${sql.isInRange} ORDER BY id OFFSET ${STRETCH_CALLS} LIMIT 1`,
      );
      yield { ...day, lowId, highId: edge?.id ?? day.highId };
      lowId = edge?.id;
    }
  }
}

interface OutcomeGroup {
  id: string;
  calls: number;
}

const callsIn = (groups: OutcomeGroup[]): number => groups.reduce((sum, { calls }) => sum + calls, 0);

function countByOutcome(tables: LogTables, stretch: DaySlice): Promise<OutcomeGroup[]> {
  // The limit is never reached. With the order, it holds the planner to the primary key when statistics are stale.
  return tables.query(
    stretch,
    (sql) => `
      SELECT g.outcome AS id, g.calls::float8 FROM (
        SELECT outcome, count(*) AS calls
        FROM (SELECT outcome FROM ${sql.calls} WHERE ${sql.isInRange} ORDER BY id LIMIT ${100 * STRETCH_CALLS}) c GROUP BY 1
      ) g WHERE (SELECT true FROM log_outcomes o WHERE o.id = g.outcome AND ${sql.isOutcome})`,
  );
}

async function fetchLines(
  tables: LogTables,
  stretch: DaySlice,
  { afterId, outcomeIds, principalIds }: { afterId?: string; outcomeIds?: string[]; principalIds?: string[] },
): Promise<string[]> {
  const [page] = await tables.query<{ lines: string }>(stretch, (sql) => {
    const conditions = [
      sql.isInRange,
      afterId && `c.id > ${sql.value(afterId)}`,
      // The sum keeps the planner from an index that would need a sort for each page.
      outcomeIds && `c.outcome + 0 = ANY(${sql.value(outcomeIds)}::bigint[])`,
      principalIds && `c.principal = ANY(${sql.value(principalIds.map(escapeText))}::text[])`,
    ];
    return `
      SELECT string_agg(${CALL_LINE}, E'\\n' ORDER BY c.id) AS lines
      FROM (SELECT c.* FROM ${sql.calls} WHERE ${conditions.filter(Boolean).join(' AND ')} ORDER BY c.id LIMIT ${PAGE_CALLS}) c
      HAVING count(*) > 0`;
  });
  if (!page) return [];
  const lines = page.lines.split('\n');
  // The driver's result outlives the page, and would carry its text into the old generation.
  page.lines = '';
  return lines;
}
