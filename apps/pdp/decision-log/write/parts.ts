import type { Spool } from '#spool';
import { RECORD } from '../format.js';
import { packParts } from '../packed-outcome.js';

/** A rule, or the head of an outcome. */
export class Part {
  /** The spool's epoch and frame when an outcome last named it, and how many frames of that epoch have. */
  private epoch = -1;
  private frame = -1;
  private frames = 0;

  constructor(
    readonly number: number,
    readonly json: string,
  ) {}

  /**
   * The first two frames that name a part both hold it, so one damaged frame loses only its own calls. Later copies
   * are for wider damage, and get rarer: in the 32nd frame, the 1,024th, and so on.
   */
  isDue({ epoch, frame }: SpoolPosition): boolean {
    if (epoch !== this.epoch) return true;
    return frame !== this.frame && (this.frames === 1 || Math.log2(this.frames + 1) % 5 === 0);
  }

  markNamed({ epoch, frame }: SpoolPosition): void {
    if (epoch !== this.epoch) this.frames = 1;
    else if (frame !== this.frame) this.frames++;
    this.epoch = epoch;
    this.frame = frame;
  }
}

type SpoolPosition = Pick<Spool, 'epoch' | 'frame'>;

/** The record of the parts that have to go before these outcomes, if there are any. */
export function partsRecords(outcomes: { parts: Part[] }[], position: SpoolPosition): string[] {
  const due = new Set(outcomes.flatMap(({ parts }) => parts.filter((part) => part.isDue(position))));
  return due.size === 0 ? [] : [`${RECORD.parts}\t${packParts([...due])}`];
}
