/** Percent-encoding of alphabets, JSON's and HTML's escapes, and a terminal's colours, which stand for nothing. */
const ESCAPE =
  // oxlint-disable-next-line no-control-regex
  /%[0-7][\dA-F]|%(?:C[2-9A-F]|D[\dA-F])%[89AB][\dA-F]|\\{1,4}(?:u[\dA-F]{4}|\/)|&(?:quot|#34|#39|#64);|\u001b\[[\d;]{0,16}[mK]/gi;
export const ESCAPE_KEYWORDS = ['%', '\\u', '\\/', '&#', '&quot', '\u001b'];
const NAMED: Record<string, string> = { '&quot;': '"', '&#34;': '"', '&#39;': "'", '&#64;': '@' };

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
      line += text.slice(starts[starts.length - 1], escape.index) + decode(escape[0]);
      decodedStarts.push(line.length);
      starts.push(escape.index + escape[0].length);
    }
    const place = (at: number): number => {
      const run = lastAtMost(decodedStarts, at);
      return starts[run]! + at - decodedStarts[run]!;
    };
    // The visitor may use the pattern too.
    const { lastIndex } = ESCAPE;
    visit(line + text.slice(starts.at(-1), lineEnd), place);
    ESCAPE.lastIndex = lastIndex;
  }
}

function decode(escape: string): string {
  if (escape[0] === '%')
    return escape.length === 3 ? String.fromCharCode(parseInt(escape.slice(1), 16)) : decodeURIComponent(escape);
  if (escape[0] !== '\\') return NAMED[escape.toLowerCase()] ?? '';
  return escape.endsWith('/') ? '/' : String.fromCharCode(parseInt(escape.slice(-4), 16));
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
