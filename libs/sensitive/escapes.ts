/** Percent-encoding, once or twice; JSON's and HTML's escapes for ASCII; and a terminal's colours, which stand for nothing. */
export const ESCAPE =
  // oxlint-disable-next-line no-control-regex
  /%(?:25)?([0-7][\dA-Fa-f])|\\u00([\dA-Fa-f]{2})|\\\/|&(?:quot|#34|#39|#64);|(?:\u001b|\\u001b)\[[\d;]{0,16}[mK]/g;
const NAMED: Record<string, string> = { '\\/': '/', '&quot;': '"', '&#34;': '"', '&#39;': "'", '&#64;': '@' };

/** Visits the decoded form of each line that has escapes. `place` turns a position in it into one in `text`. */
export function forEachDecodedLine(text: string, visit: (line: string, place: (at: number) => number) => void): void {
  ESCAPE.lastIndex = 0;
  for (let escape = ESCAPE.exec(text); escape;) {
    const lineStart = text.lastIndexOf('\n', escape.index) + 1;
    const lineBreak = text.indexOf('\n', escape.index);
    const lineEnd = lineBreak < 0 ? text.length : lineBreak;
    // Where each run of unchanged characters starts, in the decoded line and in the text.
    const decodedStarts = [0];
    const starts = [lineStart];
    let line = '';
    for (; escape && escape.index < lineEnd; escape = ESCAPE.exec(text)) {
      const hex = escape[1] ?? escape[2];
      line += text.slice(starts.at(-1), escape.index);
      line += hex ? String.fromCharCode(parseInt(hex, 16)) : (NAMED[escape[0]] ?? '');
      decodedStarts.push(line.length);
      starts.push(ESCAPE.lastIndex);
    }
    const place = (at: number): number => {
      const run = lastAtMost(decodedStarts, at);
      return starts[run]! + at - decodedStarts[run]!;
    };
    visit(line + text.slice(starts.at(-1), lineEnd), place);
  }
}

function lastAtMost(sorted: number[], limit: number): number {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (sorted[middle]! <= limit) low = middle;
    else high = middle - 1;
  }
  return low;
}
