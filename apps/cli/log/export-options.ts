import { Option } from 'commander';
import { badInput } from '../terminal/failure.js';

export const cursorFileOption = (): Option =>
  new Option(
    '--cursor-file <file>',
    'export the rows that this file has not seen yet, and keep the place in it',
  ).conflicts(['to', 'limit', 'summary']);

/** An export is added to across runs, so it has no heading and one JSON object a line. */
export function checkExportFormat(format: string | undefined): void {
  if (format === 'table' || format === 'csv') throw badInput(`--cursor-file writes jsonl or ocsf, not ${format}`);
}
