import { messageOf } from '#contracts';
import type { SpoolBatch } from '#spool';
import type { Database } from '../../database/database.js';
import { DAY_MS, UUID_V7, dateOf, dayOf, firstIdAt, timeOf, type Day } from '../days.js';
import { RECORD } from '../format.js';
import type { Partitions } from './partitions.js';

/** SQLSTATE classes that blame a record: bad data, a broken constraint (also a missing partition), a size limit. */
const REFUSED_RECORD = /^(22|23|54)/;

const CALL = `f[2]::uuid, to_timestamp(f[3]::float8 / 1000), f[4]::bigint, f[5]::bigint,
  f[6], f[7], f[8], f[9], f[10], f[11], f[12], f[13], f[14], f[15], f[16]`;

// A record with no id, or of an unknown kind, has to fail an insert: it must not just be passed over.
const IS_KEPT = '(f[2]::uuid >= $3) IS NOT FALSE';

/** $1 is the records, and $2 and $3 are the first date and id that are kept. Nothing is loaded unless `claim` has a row. */
function loadStatement(claim: string, onRepeatedDecision: string): string {
  return `
    WITH claim AS (${claim}),
    records AS MATERIALIZED (
      SELECT ascii(line) AS kind, string_to_array(line, E'\\t') AS f
      FROM string_to_table($1::text COLLATE "C", E'\\n') AS line
      WHERE line <> '' AND EXISTS (SELECT FROM claim)
    ),
    outcomes AS (
      INSERT INTO log_outcomes
      SELECT f[2]::date, f[3]::bigint, f[4]::boolean, f[5]::boolean, f[6], nullif(f[7], ''), f[8], f[9], f[10],
        f[11]::jsonb, f[12]::json
      FROM records WHERE kind = ascii('${RECORD.outcome}') AND (f[2]::date >= $2) IS NOT FALSE
      ORDER BY 1, 2 -- so that nodes wait for each other in one order, and never deadlock
      ON CONFLICT DO NOTHING
    ),
    decisions AS (
      INSERT INTO log_calls SELECT ${CALL} FROM records
      WHERE kind NOT IN (ascii('${RECORD.outcome}'), ascii('${RECORD.undecided}'), ascii('${RECORD.event}')) AND ${IS_KEPT}
      ${onRepeatedDecision}
    ),
    undecided AS (
      INSERT INTO log_calls SELECT ${CALL} FROM records WHERE kind = ascii('${RECORD.undecided}') AND ${IS_KEPT}
      ON CONFLICT DO NOTHING
    ),
    events AS (
      INSERT INTO log_events SELECT f[2]::uuid, f[3]::uuid, f[4]::json FROM records
      WHERE kind = ascii('${RECORD.event}') AND ${IS_KEPT}
      ON CONFLICT DO NOTHING
    )
    SELECT FROM claim`;
}

/** Moves segment $4 from offset $5 to $6, only if that is where the database has it, and in the same transaction. */
const LOAD_ONCE = loadStatement(
  `INSERT INTO log_positions AS stored (segment, loaded)
   SELECT $4::uuid, $6::bigint WHERE $5::bigint = 0 OR EXISTS (SELECT FROM log_positions WHERE segment = $4)
   ON CONFLICT (segment) DO UPDATE SET loaded = $6, loaded_at = now() WHERE stored.loaded = $5
   RETURNING true`,
  '',
);

/** Slower, and safe to repeat without a position. */
const LOAD_MISSING = loadStatement('SELECT', 'ON CONFLICT DO NOTHING');

type OnRefused = (record: string, reason: string) => void;

/** Loads spool records exactly once. The database splits them: in the usual case they are not even decoded here. */
export class Loader {
  constructor(
    private readonly database: Pick<Database, 'query'>,
    private readonly partitions: Partitions,
  ) {}

  /**
   * Returns the offset up to which the database has the batch's segment. That is `batch.end` unless the batch didn't
   * start where the database stands: after a restart, a lost acknowledgement or a restore. Nothing is loaded then.
   */
  async load(batch: Omit<SpoolBatch, 'count'>, firstKept: Day, onRefused: OnRefused): Promise<number> {
    const claim = (lines: Buffer | string): Promise<unknown[]> =>
      this.database.query(LOAD_ONCE, [lines, ...keptFrom(firstKept), batch.segment, batch.start, batch.end]);
    const claimed = await claim(batch.lines).catch(async (error: unknown) => {
      if (!blamesRecord(error)) throw error;
      const records = batch.records();
      for (const day of daysOf(records)) if (day >= firstKept) await this.partitions.create(day);
      await this.loadWhatFits(records, firstKept, onRefused);
      return claim('');
    });
    if (claimed.length > 0) return batch.end;
    const [stored] = await this.database.query<{ loaded: string }>(
      'SELECT loaded FROM log_positions WHERE segment = $1',
      [batch.segment],
    );
    return Number(stored?.loaded ?? 0);
  }

  private async loadWhatFits(records: string[], firstKept: Day, onRefused: OnRefused): Promise<void> {
    try {
      await this.database.query(LOAD_MISSING, [records.join('\n'), ...keptFrom(firstKept)]);
    } catch (error) {
      if (!blamesRecord(error)) throw error;
      if (records.length === 1) return onRefused(records[0]!, messageOf(error));
      const half = records.length >> 1;
      await this.loadWhatFits(records.slice(0, half), firstKept, onRefused);
      await this.loadWhatFits(records.slice(half), firstKept, onRefused);
    }
  }
}

function keptFrom(day: Day): string[] {
  return [dateOf(day), firstIdAt(day * DAY_MS)];
}

function blamesRecord(error: unknown): boolean {
  return REFUSED_RECORD.test((error as { code?: string }).code ?? '');
}

function daysOf(records: string[]): Set<Day> {
  const ids = records.map((record) => record.split('\t', 2)[1] ?? '').filter((id) => UUID_V7.test(id));
  return new Set(ids.map((id) => dayOf(timeOf(id))));
}
