import type { DetailedError } from '@cedar-policy/cedar-wasm/nodejs';
import { LIMITS, type Diagnostic } from '#contracts';

/** Offsets in UTF-16 code units. */
export interface Span {
  start: number;
  end: number;
}

export interface Position {
  line: number;
  column: number;
}

/** The position after `text`, which begins at `from`. Columns count Unicode code points. */
export function advance(from: Position, text: string): Position {
  const lines = text.split(/\r\n|\r|\n/);
  const width = Array.from(lines.at(-1)!).length;
  return { line: from.line + lines.length - 1, column: (lines.length === 1 ? from.column : 1) + width };
}

export const START: Position = { line: 1, column: 1 };

export function place(text: string, { start, end }: Span): Position & { endLine: number; endColumn: number } {
  const from = advance(START, text.slice(0, start));
  const to = advance(from, text.slice(start, end));
  return { ...from, endLine: to.line, endColumn: to.column };
}

/** Moves a diagnostic about a statement of a file to its place in the file, given where the statement begins. */
export function placeInFile(diagnostic: Diagnostic, origin: Position): Diagnostic {
  const { line = 1, column = 1, endLine = line, endColumn = column } = diagnostic;
  return {
    ...diagnostic,
    line: origin.line + line - 1,
    column: line === 1 ? origin.column + column - 1 : column,
    endLine: origin.line + endLine - 1,
    endColumn: endLine === 1 ? origin.column + endColumn - 1 : endColumn,
  };
}

/** Cedar counts UTF-8 bytes. */
export function spanOf(text: string, error: DetailedError): Span | undefined {
  const location = error.sourceLocations?.[0];
  if (!location) return undefined;
  const bytes = Buffer.from(text);
  return {
    start: bytes.toString('utf8', 0, location.start).length,
    end: bytes.toString('utf8', 0, location.end).length,
  };
}

const PREAMBLE = /^(?:failed to parse \w+ from string: |error parsing schema: |for policy `\d+`, )+/;

export function diagnosticOf(text: string, error: DetailedError, span = spanOf(text, error)): Diagnostic {
  const help = (error.help ?? error.sourceLocations?.[0]?.label)?.replace(PREAMBLE, '');
  return { message: error.message.replace(PREAMBLE, ''), ...(span && place(text, span)), ...(help && { help }) };
}

/** Cedar attaches further parse errors to the first. The cap bounds the answer to a text that is wrong throughout. */
export function flatten(errors: readonly DetailedError[]): DetailedError[] {
  return errors.flatMap((error) => [error, ...(error.related ?? [])]).slice(0, LIMITS.diagnostics);
}
