const [ASCII, SPACE] = [128, 0x20];

/** Letters lose their case, each digit is 0, and what may part words or digits is a space. */
const FOLDED = Array.from({ length: ASCII }, (_, code) =>
  String.fromCharCode(code)
    .toLowerCase()
    .replace(/\d/, '0')
    .replace(/[.+_-]/, ' ')
    .charCodeAt(0),
);

/**
 * Finds where any of many keywords may stand, in one pass over a text (Aho and Corasick). That is four times as fast as
 * a pass for each detector's regular expression, or one for all of them. It compares loosely, as `FOLDED` has it.
 */
export class Keywords<Owner> {
  /** For each state, a row that gives the next state's row by character. It is negative where a keyword ends. */
  private readonly moves: Int32Array;
  private readonly endings: { owner: Owner; length: number }[][] = [[]];

  constructor(keywords: [string, Owner][]) {
    const children = [new Map<number, number>()];
    for (const [keyword, owner] of keywords) {
      let state = 0;
      for (let at = 0; at < keyword.length; at++) {
        const code = FOLDED[keyword.charCodeAt(at)]!;
        if (!children[state]!.has(code)) {
          children[state]!.set(code, children.push(new Map()) - 1);
          this.endings.push([]);
        }
        state = children[state]!.get(code)!;
      }
      if (!this.endings[state]!.some((other) => other.owner === owner))
        this.endings[state]!.push({ owner, length: keyword.length });
    }

    // Breadth first. Where a state has no child, it moves as the state of its longest suffix does.
    const moves = new Int32Array(children.length * ASCII);
    const queue = [{ state: 0, suffix: 0 }];
    for (const { state, suffix } of queue) {
      moves.copyWithin(state * ASCII, suffix * ASCII, (suffix + 1) * ASCII);
      if (state > 0) this.endings[state]!.push(...this.endings[suffix]!);
      for (const [code, child] of children[state]!) {
        queue.push({ state: child, suffix: moves[state * ASCII + code]! });
        moves[state * ASCII + code] = child;
      }
    }
    this.moves = moves.map((_, index) => {
      const next = moves[index - (index % ASCII) + FOLDED[index % ASCII]!]!;
      return this.endings[next]!.length > 0 ? -next * ASCII : next * ASCII;
    });
  }

  /** The position of the last character of the first keyword that starts at `from` or later, or else the text's length. */
  next(text: string, from: number): number {
    const { moves } = this;
    for (let at = from, row = 0; at < text.length; at++) {
      row = move(moves, row, text.charCodeAt(at));
      if (row < 0) return at;
    }
    return text.length;
  }

  /** Visits each keyword's owner and start, in the order in which the keywords end. */
  scan(text: string, visit: (owner: Owner, start: number) => void): void {
    const { moves, endings } = this;
    for (let at = 0, row = 0; at < text.length; at++) {
      row = move(moves, row, text.charCodeAt(at));
      if (row >= 0) continue;
      row = -row;
      for (const { owner, length } of endings[row / ASCII]!) visit(owner, at + 1 - length);
    }
  }
}

function move(moves: Int32Array, row: number, code: number): number {
  return moves[row + (code < ASCII ? code : SPACE)]!;
}
