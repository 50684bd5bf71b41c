import { createHash } from 'node:crypto';

/** Repeatable random choices: the same seed gives the same sequence on every platform. */
export class Dice {
  private bytes = Buffer.alloc(0);
  private offset = 0;
  private blocks = 0;

  constructor(private readonly seed: string | number) {}

  /** A whole number from 0 to `bound` - 1. */
  below(bound: number): number {
    if (this.offset === this.bytes.length) {
      this.bytes = createHash('shake128', { outputLength: 4096 }).update(`${this.seed}/${this.blocks++}`).digest();
      this.offset = 0;
    }
    this.offset += 4;
    return this.bytes.readUInt32LE(this.offset - 4) % bound;
  }

  percent(share: number): boolean {
    return this.below(100) < share;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }

  /** Up to `most` items. */
  list<Item>(most: number, make: () => Item): Item[] {
    return Array.from({ length: this.below(most + 1) }, make);
  }
}
