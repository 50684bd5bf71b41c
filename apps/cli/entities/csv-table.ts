import { CsvError, parse, type Options } from 'csv-parse/sync';
import { badInput } from '../terminal/failure.js';

export interface CsvTable {
  headers: string[];
  headerRow: number;
  /** `number` is the row's number in a spreadsheet. */
  rows: { number: number; cells: string[] }[];
}

const DELIMITERS = [',', ';', '\t', '|'];
const HEADER_WITHIN_ROWS = 30;
const BASICS: Options = { relax_column_count: true, trim: true, record_delimiter: '\n' };

/** Finds the header: the row, under any delimiter, in which `recognised` counts the most known names. */
export function readTable(text: string, file: string, recognised: (cells: string[]) => number): CsvTable | undefined {
  let best = { score: 0, delimiter: ',', index: 0, width: 0 };
  for (const delimiter of DELIMITERS) {
    for (const [index, cells] of firstRows(text, delimiter).entries()) {
      const score = recognised(cells);
      // A title such as "Users" comes before a header and is narrower; a cell of data comes after it.
      const width = cells.filter(Boolean).length;
      if (score > best.score || (score > 0 && score === best.score && width > best.width))
        best = { score, delimiter, index, width };
    }
  }
  if (best.score === 0) return undefined;

  const records = allRows(text, file, best.delimiter);
  const headers = records[best.index]!;
  const rows = records
    .map((cells, index) => ({ number: index + 1, cells }))
    .filter(
      ({ cells }, index) => index > best.index && cells.some(Boolean) && cells.some((cell, at) => cell !== headers[at]),
    );
  return { headers, headerRow: best.index + 1, rows };
}

/** As many as can be read: under the wrong delimiter, quotes may make no sense. */
function firstRows(text: string, delimiter: string): string[][] {
  const rows: string[][] = [];
  try {
    parse(text, {
      ...BASICS,
      delimiter,
      relax_quotes: true,
      to: HEADER_WITHIN_ROWS,
      on_record: (cells) => {
        rows.push(cells);
        return cells;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
  }
  return rows;
}

function allRows(text: string, file: string, delimiter: string, relax_quotes = false): string[][] {
  try {
    return parse(text, { ...BASICS, delimiter, relax_quotes }).map((cells) => cells.map((cell) => cell.trim()));
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // A quote inside a bare cell, as in `Robert "Bob" Lee`, is only text. One left open would swallow rows.
    if (error.code === 'INVALID_OPENING_QUOTE' && !relax_quotes) return allRows(text, file, delimiter, true);
    const line = Number(error.records) + 1;
    throw badInput(`${file} is not well-formed CSV`, [
      { file, line, message: `row ${line}: a quoted cell is not closed properly` },
    ]);
  }
}
