export interface Token {
  kind: 'comment' | 'string' | 'word' | 'integer' | 'symbol';
  text: string;
  /** Offsets in UTF-16 code units. */
  start: number;
  end: number;
}

const TOKEN = /(\/\/[^\r\n]*)|("[^"\\]*(?:\\[^][^"\\]*)*"?)|([A-Za-z_]\w*)|(\d+)|::|\S/gu;

/** Enough of Cedar's lexer to tell code from strings and comments. It accepts any text. */
export function* tokensOf(text: string): Generator<Token> {
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[1] ? 'comment' : match[2] ? 'string' : match[3] ? 'word' : match[4] ? 'integer' : 'symbol';
    yield { kind, text: match[0], start: match.index, end: match.index + match[0].length };
  }
}

export function codeTokensOf(text: string): Token[] {
  return [...tokensOf(text)].filter((token) => token.kind !== 'comment');
}

/** How a token changes the depth of brackets. */
export function nestingOf({ kind, text }: Token): -1 | 0 | 1 {
  if (kind !== 'symbol') return 0;
  return '([{'.includes(text) ? 1 : ')]}'.includes(text) ? -1 : 0;
}

/** Editors add a byte order mark and don't show it, so it doesn't count as a column either. */
export function withoutBom(text: string): string {
  return text.replace(/^\uFEFF/, '');
}
