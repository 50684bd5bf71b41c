import { PdpError, type Diagnostic } from '#contracts';
import type { Vocabulary } from '#engine';
import { inBatches } from './batches.js';
import type { Cedar } from './cedar.js';
import { START, advance, placeInFile, type Position } from './text/positions.js';
import { tokensOf, withoutBom } from './text/tokens.js';
import type { PolicyCheck } from './worker/checker.js';

/** `line` and `column` are where `cedar` begins in the file, its leading comments included. */
export interface PolicyStatement extends Position {
  /** From `@id`. */
  id?: string;
  cedar: string;
  annotations: Record<string, string>;
}

type Piece = Position & { cedar: string };

/** Parses each text as one statement and validates it strictly. Bad text is an answer, never a throw. */
export function checkPolicies(cedar: Cedar, vocabulary: Vocabulary, texts: readonly string[]): Promise<PolicyCheck[]> {
  return inBatches<PolicyCheck>(
    texts.map(withoutBom),
    (batch) => cedar.run('check', batch, vocabulary),
    (error) => ({ errors: [error], warnings: [] }),
  );
}

/** The statements of a file, with LF line ends. Throws INVALID_POLICY, with positions in the file. */
export async function splitPolicies(cedar: Cedar, fileText: string): Promise<PolicyStatement[]> {
  const pieces = cut(normalize(fileText));
  const parsed = await acceptAll(pieces, (batch) => cedar.run('parse', batch));
  return pieces.map((piece, index) => {
    const annotations = parsed[index]!.syntax!.annotations ?? {};
    return { ...piece, annotations, ...(annotations.id !== undefined && { id: annotations.id }) };
  });
}

/** A file in Cedar's own style, comments kept. Throws as `splitPolicies` does. */
export async function formatPolicies(cedar: Cedar, fileText: string): Promise<string> {
  const text = normalize(fileText);
  const pieces = cut(text);
  if (pieces.length === 0) return text;
  const results = await acceptAll(pieces, (batch) => cedar.run('format', batch));
  return results.map(({ formatted }) => `${formatted!.trim()}\n`).join('\n');
}

function normalize(fileText: string): string {
  return withoutBom(fileText).replace(/\r\n?/g, '\n');
}

/** Cuts after each semicolon. A comment goes with the statement below it, unless it shares a line with one or is last. */
function cut(text: string): Piece[] {
  const spans: { start: number; end: number; hasCode: boolean; closed: boolean }[] = [];
  for (const { kind, text: token, start, end } of tokensOf(text)) {
    let span = spans.at(-1);
    const trails = span?.closed && kind === 'comment' && !text.slice(span.end, start).includes('\n');
    if (!span || (span.closed && !trails)) spans.push((span = { start, end, hasCode: false, closed: false }));
    span.end = end;
    span.hasCode ||= kind !== 'comment';
    span.closed ||= token === ';';
  }
  if (spans.at(-1)?.hasCode === false) {
    const { end } = spans.pop()!;
    if (spans.length > 0) spans.at(-1)!.end = end;
  }
  let position = START;
  return spans.map(({ start, end }, index) => {
    position = advance(position, text.slice(spans[index - 1]?.start ?? 0, start));
    return { cedar: text.slice(start, end), ...position };
  });
}

async function acceptAll<Result extends { errors: Diagnostic[] }>(
  pieces: Piece[],
  run: (batch: string[]) => Promise<Result[]>,
): Promise<Result[]> {
  const texts = pieces.map(({ cedar }) => cedar);
  const results = await inBatches(texts, run, (error) => ({ errors: [error] }) as Result);
  const errors = results.flatMap((result, index) => result.errors.map((error) => placeInFile(error, pieces[index]!)));
  const [first] = errors;
  if (first)
    throw new PdpError('INVALID_POLICY', `line ${first.line}, column ${first.column}: ${first.message}`, errors);
  return results;
}
