import { PdpError, type DecisionRequest } from '#contracts';
import type { DecisionResult } from '#engine';
import type { EncodedOutcome } from './outcomes.js';
import type { EncodedDecision, Recorder } from './recorder.js';

const MIB = 1024 * 1024;
/** AuthZEN's defaults are logged again for each item, so a small request can make far more records than its size. */
const BATCH_BYTES = 16 * MIB;
const ALL_BATCHES_BYTES = 3 * BATCH_BYTES;

/** Holds a batch's records until its last decision is made, so that the spool gets all of them or none. */
export class DecisionBatch {
  /** Of all that has been recorded, also what was then replaced. */
  bytes = 0;
  private readonly outcomes = new Set<EncodedOutcome>();
  /** By the item's position in the batch. */
  private readonly decisions: (EncodedDecision | undefined)[] = [];
  private position = 0;
  private callBytes = 0;

  /** `held` counts the bytes of all the batches that are under way. */
  constructor(
    private readonly recorder: Recorder,
    private readonly held: { bytes: number },
  ) {}

  get empty(): boolean {
    return !this.decisions.some(Boolean);
  }

  /** Forgets what was recorded at this position. The next decision is recorded there. */
  moveTo(position: number): void {
    this.position = position;
    this.decisions[position] = undefined;
  }

  truncate(length: number): void {
    this.decisions.length = length;
  }

  appendDecision(id: string, request: DecisionRequest, outcome: DecisionResult, revision: number, now: number): void {
    const { sharedPart, call } = this.recorder.encode(id, request, outcome, revision, now);
    const callBytes = Buffer.byteLength(call);
    const bytes = callBytes + (this.outcomes.has(sharedPart) ? 0 : sharedPart.record.length);
    this.outcomes.add(sharedPart);
    this.decisions[this.position++] = { sharedPart, call };
    this.callBytes += callBytes;
    this.bytes += bytes;
    this.held.bytes += bytes;
  }

  /** Throws if the batch must not go on. */
  checkSize(): void {
    if (this.callBytes > BATCH_BYTES) {
      throw new PdpError('TOO_LARGE', `what is logged of the batch is over the limit of ${BATCH_BYTES / MIB} MiB`);
    }
    if (this.held.bytes > ALL_BATCHES_BYTES && this.held.bytes > this.bytes) {
      throw new PdpError('OVERLOADED', 'too many large batches are under way; try again shortly');
    }
  }

  append(): void {
    const decisions = this.decisions.filter((decision) => decision !== undefined);
    const calls = decisions.map(({ call }) => call);
    this.recorder.appendBatch(new Set(decisions.map(({ sharedPart }) => sharedPart)), calls);
  }

  release(): void {
    this.held.bytes -= this.bytes;
  }
}
