import { createInterface } from 'node:readline/promises';
import type { Diagnostic, Policy } from '#contracts';
import { failCheck } from '../terminal/failure.js';
import { note, warn, type FileDiagnostic } from '../terminal/output.js';

export interface ConfirmOptions {
  yes?: boolean;
  dryRun?: boolean;
}

export const warningsOf = ({ id, flags, warnings }: Policy): Diagnostic[] =>
  [...flags, ...warnings].map((warning) => ({ ...warning, policyId: id }));

/** Shows the warnings on policies that are about to be enforced, and asks. With nobody to ask, the answer is no. */
export async function confirmWarnings(warnings: FileDiagnostic[], { yes, dryRun }: ConfirmOptions): Promise<boolean> {
  warn(warnings);
  if (warnings.length === 0 || yes || dryRun) return true;
  if (process.stdin.isTTY && process.stderr.isTTY) {
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    // Ctrl-D rejects the question.
    const answer = await terminal.question('Enforce it anyway? [y/N] ').catch(() => {
      process.stderr.write('\n');
      return '';
    });
    terminal.close();
    if (/^y(es)?$/i.test(answer.trim())) return true;
  }
  note(
    'Stopped: a policy with a warning may not do what it says. Nothing was changed. To enforce it anyway, add --yes.',
  );
  failCheck();
  return false;
}
