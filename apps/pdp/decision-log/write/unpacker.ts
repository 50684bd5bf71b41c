import { messageOf } from '#contracts';
import type { SpoolBatch } from '#spool';
import type { Database } from '../../database/database.js';
import { Pacer } from '../../pacer.js';
import { RECORD, outcomeRecord } from '../format.js';
import { unpackOutcome, unpackParts } from '../packed-outcome.js';

const NEWLINE = 0x0a;
const PACKED_OUTCOME = new RegExp(`^${RECORD.packedOutcome}\t(\\d{1,6})\t(-?\\d{1,19})\t(.+)$`);
const SLICE_MS = 1;

export type OnRefused = (record: string, reason: string) => void;

interface PackedOutcome {
  record: string;
  day: number;
  id: string;
  text: string;
}

/** Turns the spool's packed outcomes into whole ones, for the loader. */
export class Unpacker {
  private segment: { id: string; parts: Map<number, unknown>; isReadWhole: boolean } | undefined;

  constructor(private readonly database: Pick<Database, 'query'>) {}

  /** A record for each outcome of the batch that the database lacks. */
  async *outcomeRecords(batch: Omit<SpoolBatch, 'count'>, onRefused: OnRefused): AsyncGenerator<string> {
    if (this.segment?.id !== batch.segment) this.segment = { id: batch.segment, parts: new Map(), isReadWhole: false };
    this.readParts(batch.lines, onRefused);
    const packed: PackedOutcome[] = [];
    for (const record of new Set(recordsOfKind(batch.lines, RECORD.packedOutcome))) {
      const [, day, id, text] = PACKED_OUTCOME.exec(record) ?? [];
      if (id && BigInt.asIntN(64, BigInt(id)) === BigInt(id))
        packed.push({ record, day: Number(day), id, text: text! });
      else onRefused(record, 'it is not an outcome');
    }

    const pacer = new Pacer(undefined, { sliceMs: SLICE_MS });
    for (const { record, day, id, text } of await this.notStored(packed)) {
      if (pacer.due) await pacer.pause();
      let whole: string;
      try {
        const outcome = unpackOutcome(text, (number) => this.partOf(number, batch));
        whole = outcomeRecord({ day, id, outcome, body: JSON.stringify(outcome) });
      } catch (error) {
        // The disk's fault, and not the record's.
        if (error instanceof Error && 'syscall' in error) throw error;
        onRefused(record, messageOf(error));
        continue;
      }
      yield whole;
    }
  }

  private async notStored(outcomes: PackedOutcome[]): Promise<PackedOutcome[]> {
    if (outcomes.length === 0) return [];
    const rows = await this.database.query<{ position: number }>(
      `SELECT position::int FROM unnest($1::int[], $2::bigint[]) WITH ORDINALITY AS given (day, id, position)
       WHERE (SELECT true FROM log_outcomes o WHERE o.day = DATE 'epoch' + given.day AND o.id = given.id) IS NULL`,
      [outcomes.map(({ day }) => day), outcomes.map(({ id }) => id)],
    );
    return rows.map(({ position }) => outcomes[position - 1]!);
  }

  /** A part is missed if it was loaded before a restart, or if only a later copy is undamaged. */
  private partOf(number: number, batch: Pick<SpoolBatch, 'wholeSegment'>): unknown {
    const segment = this.segment!;
    if (!segment.parts.has(number) && !segment.isReadWhole) {
      for (const lines of batch.wholeSegment()) this.readParts(lines, () => {});
      segment.isReadWhole = true;
    }
    if (!segment.parts.has(number)) throw new Error('a part of its outcome is lost');
    return segment.parts.get(number);
  }

  private readParts(lines: Buffer, onRefused: OnRefused): void {
    for (const record of recordsOfKind(lines, RECORD.parts)) {
      try {
        for (const [number, part] of unpackParts(record.slice(2))) this.segment!.parts.set(number, part);
      } catch (error) {
        onRefused(record, messageOf(error));
      }
    }
  }
}

/** Decodes only those, since most records are calls. */
function* recordsOfKind(lines: Buffer, kind: string): Generator<string> {
  const first = kind.charCodeAt(0);
  for (let start = 0; start < lines.length;) {
    const end = lines.indexOf(NEWLINE, start);
    if (lines[start] === first) yield lines.toString('utf8', start, end);
    start = end + 1;
  }
}
