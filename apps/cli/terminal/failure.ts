import { CommanderError } from 'commander';
import { PdpError, messageOf } from '#contracts';
import { formatDiagnostic, note, oneLine, print, show, type FileDiagnostic, type JsonOption } from './output.js';

export const EXIT_CODES = {
  done: { code: 0, meaning: 'done' },
  checkFailed: { code: 1, meaning: 'a check said no: a test, validation, formatting, a replay limit or --expect' },
  badInput: { code: 2, meaning: 'a bad option, setting, file or request' },
  refused: { code: 3, meaning: 'the key is missing, unknown, or has the wrong role' },
  notFound: { code: 4, meaning: 'no such policy, entity, key, catalog or decision' },
  conflict: { code: 5, meaning: 'it exists already, it changed meanwhile, or the change would disarm a policy' },
  unavailable: { code: 6, meaning: "the service can't be reached or can't answer" },
  internal: { code: 70, meaning: 'an unexpected failure; set PDP_DEBUG=1 to see its stack' },
} as const;

const BY_STATUS: Record<number, keyof typeof EXIT_CODES> = {
  401: 'refused',
  403: 'refused',
  404: 'notFound',
  408: 'unavailable',
  409: 'conflict',
  412: 'conflict',
  500: 'internal',
  503: 'unavailable',
};

const SHOWN_DIAGNOSTICS = 50;

/** The error for a bad option, setting or file. */
export const badInput = (message: string, errors?: FileDiagnostic[]): PdpError =>
  new PdpError('INVALID_SETTING', message, errors);

/** Sets the exit code for a check that ran and failed. */
export function failCheck(): void {
  process.exitCode = EXIT_CODES.checkFailed.code;
}

/** Prints the result of a check that another app made. */
export function showReport(options: JsonOption, report: { ok: boolean; data: unknown; lines: string[] }): void {
  show(options, report.data, () => report.lines.map(oneLine).join('\n'));
  if (!report.ok) failCheck();
}

/** Prints why a command failed, and returns its exit code. */
export function reportFailure(error: unknown, json: boolean): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_CODES.badInput.code;
  const failure = asPdpError(error);
  const diagnostics = (failure.errors ?? []).filter(
    (each) => each.message !== failure.message || each.line || each.help,
  );
  note(`mcp-pdp: ${oneLine(failure.message)}`);
  for (const diagnostic of diagnostics.slice(0, SHOWN_DIAGNOSTICS)) note(formatDiagnostic(diagnostic));
  if (diagnostics.length > SHOWN_DIAGNOSTICS) note(`and ${diagnostics.length - SHOWN_DIAGNOSTICS} more`);
  if (process.env.PDP_DEBUG) console.error(error);
  if (json) print(JSON.stringify({ error: failure.toProblem() }, null, 2));
  return EXIT_CODES[BY_STATUS[failure.status] ?? 'badInput'].code;
}

function asPdpError(error: unknown): PdpError {
  if (error instanceof PdpError) return error;
  // A system call fails on what the user named: a file that can't be read, a port that is taken.
  const fromSystem = error instanceof Error && 'syscall' in error;
  return new PdpError(fromSystem ? 'INVALID_SETTING' : 'INTERNAL', messageOf(error));
}
