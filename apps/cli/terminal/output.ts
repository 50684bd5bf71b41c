import { pipeline } from 'node:stream/promises';
import type { Diagnostic } from '#contracts';

export interface JsonOption {
  json?: boolean;
}

/** A finding, with the file that its position is in. */
export interface FileDiagnostic extends Diagnostic {
  file?: string;
}

export type FilePosition = Pick<FileDiagnostic, 'file' | 'line' | 'column'>;

type Cell = string | number | boolean | null | undefined;
type Columns<Item> = Record<string, (item: Item) => Cell>;

// Control characters and the marks that reorder text, which could rewrite what a terminal shows.
const UNSAFE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Escapes control characters, so that a terminal doesn't act on them. Escaped JSON keeps its meaning. */
export const inert = (text: string): string => text.replace(UNSAFE, escapeCharacter);

/** The same, kept to one line, so that it can't pose as another row or message. */
export const oneLine = (text: string): string => inert(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');

/** Writes a result to standard output. */
export function print(text: string): void {
  process.stdout.write(`${inert(text.replaceAll('\r\n', '\n'))}\n`);
}

/** Writes a remark to standard error, where it doesn't mix with results. */
export function note(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Prints `data` for programs under `--json`, and otherwise what `asText` returns. */
export function show(options: JsonOption, data: unknown, asText: () => string): void {
  print(options.json ? JSON.stringify(data, null, 2) : asText());
}

function cellText(cell: Cell): string {
  if (typeof cell === 'number') return cell.toLocaleString('en-US');
  if (typeof cell === 'boolean') return cell ? 'yes' : 'no';
  return oneLine(cell || '-');
}

// One very long cell shouldn't push every other row off the screen.
const WIDEST_COLUMN = 48;

export function align(rows: Cell[][]): string {
  const texts = rows.map((row) => row.map(cellText));
  const widths: number[] = [];
  for (const row of texts) {
    for (const [column, { length }] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, length);
  }
  const padded = (text: string, column: number): string => text.padEnd(Math.min(widths[column]!, WIDEST_COLUMN));
  return texts.map((row) => row.map(padded).join('  ').trimEnd()).join('\n');
}

/** `table(keys, { ID: (key) => key.id })`: a heading and a row for each item, or `empty`. */
export function table<Item>(items: Item[], columns: Columns<Item>, empty = 'None.'): string {
  if (items.length === 0) return empty;
  const cells = Object.values(columns);
  return align([Object.keys(columns), ...items.map((item) => cells.map((cell) => cell(item)))]);
}

/** Prints a list: as it is under `--json`, and otherwise as a table. */
export function showTable<Item>(options: JsonOption, items: Item[], columns: Columns<Item>): void {
  show(options, items, () => table(items, columns));
}

/** Labels beside their values. Undefined values are left out. */
export function fields(values: Record<string, Cell>): string {
  return align(Object.entries(values).filter(([, value]) => value !== undefined));
}

/** Joins the parts that aren't empty, with a blank line between them. */
export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${amount.toLocaleString('en-US')} ${amount === 1 ? singular : plural}`;
}

/** `file:line:column: severity: message`, as editors and CI systems read it. */
export function formatDiagnostic(diagnostic: FileDiagnostic, severity: 'error' | 'warning' = 'error'): string {
  const { file, policyId, line, column, message, help } = diagnostic;
  const place = [file ?? policyId, line, line === undefined ? undefined : column].filter((part) => part !== undefined);
  const subject = file && policyId ? `${policyId}: ` : '';
  const first = oneLine(`${place.length > 0 ? `${place.join(':')}: ` : ''}${severity}: ${subject}${message}`);
  return help ? `${first}\n  help: ${oneLine(help)}` : first;
}

export function warn(warnings: FileDiagnostic[] = []): void {
  for (const warning of warnings) note(formatDiagnostic(warning, 'warning'));
}

const LISTED_ITEMS = 10;

/** `a, b, c and 20 more` */
export function shortList(items: string[]): string {
  const more = items.length > LISTED_ITEMS ? ` and ${items.length - LISTED_ITEMS} more` : '';
  return oneLine(items.slice(0, LISTED_ITEMS).join(', ') + more);
}

/** Writes to standard output no faster than it is read, and stops when its reader goes away. */
export async function stream(chunks: AsyncIterable<string>): Promise<void> {
  await pipeline(chunks, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

export function jsonLinesOf(items: unknown[]): string {
  return inert(items.map((item) => `${JSON.stringify(item)}\n`).join(''));
}

export async function* jsonLines<Item>(
  batches: AsyncIterable<Item[]>,
  convert?: (item: Item) => unknown,
): AsyncGenerator<string> {
  for await (const batch of batches) yield jsonLinesOf(convert ? batch.map(convert) : batch);
}

/** A JSON array with one item a line. It is closed only once every batch has arrived. */
export async function* jsonArray(batches: AsyncIterable<unknown[]>): AsyncGenerator<string> {
  let separator = '[\n';
  for await (const batch of batches) {
    if (batch.length === 0) continue;
    yield inert(separator + batch.map((item) => JSON.stringify(item)).join(',\n'));
    separator = ',\n';
  }
  yield separator === '[\n' ? '[]\n' : '\n]\n';
}
