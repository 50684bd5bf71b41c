import type { StoredOutcome } from '../format.js';
import { CALL_LINE, callRow } from './entry.js';
import type { LogTables } from './log-tables.js';
import type { Selection, Span } from './selection.js';

/** Small enough for the text of a page to die young, where larger ones would bring on full garbage collections. */
const PAGE_CALLS = 400;
const MAX_KNOWN_OUTCOMES = 20_000;

export interface CallPage {
  /** For `callRow`, the newest first. */
  lines: string[];
  /** Has the outcome of each line that has one. */
  outcomes: ReadonlyMap<string, StoredOutcome>;
}

/** Every call in the selection's range, the newest first, in bounded memory and with no transaction between pages. */
export async function* callPages(tables: LogTables, selection: Selection): AsyncGenerator<CallPage> {
  const outcomes = new Map<string, StoredOutcome>();
  for (const span of await tables.days(selection)) {
    // No page is read ahead: the database and this process both at full speed would leave live decisions no core.
    let page = await fetchPage(tables, span);
    while (page) {
      const lines = page.lines.split('\n');
      // The driver's result outlives the page, and would carry its text into the old generation.
      page.lines = '';
      if (outcomes.size > MAX_KNOWN_OUTCOMES) outcomes.clear();
      const unknown = page.outcomeIds.split(',').filter((id) => !outcomes.has(id));
      if (unknown.length > 0)
        for (const [id, outcome] of await tables.outcomes(span.day, unknown)) outcomes.set(id, outcome);
      yield { lines, outcomes };
      page = await fetchPage(tables, { ...span, highId: detached(callRow(lines.at(-1)!)[0]) });
    }
  }
}

/** A copy of a piece of a page. The piece itself keeps the whole page in memory. */
export function detached(piece: string): string {
  return Buffer.from(piece, 'utf16le').toString('utf16le');
}

async function fetchPage(tables: LogTables, span: Span): Promise<{ lines: string; outcomeIds: string } | undefined> {
  const [page] = await tables.query<{ lines: string; outcomeIds: string }>(
    span,
    (sql) => `
      SELECT string_agg(${CALL_LINE}, E'\\n' ORDER BY c.id DESC) AS lines,
        array_to_string(array_agg(DISTINCT c.outcome), ',') AS "outcomeIds"
      FROM (${sql.newest(PAGE_CALLS)}) c HAVING count(*) > 0`,
  );
  return page;
}
