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

/**
 * Shows the warnings on policies that are about to be enforced, and asks if there are any, or if `worthAsking`.
 * With nobody to ask, only a warning stops the change.
 */
export async function confirm(
  warnings: FileDiagnostic[],
  worthAsking: boolean,
  { yes, dryRun }: ConfirmOptions,
): Promise<boolean> {
  warn(warnings);
  const warned = warnings.length > 0;
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  if (yes || dryRun || !(warned || (worthAsking && canAsk))) return true;
  if (canAsk && (await ask(warned ? 'Enforce it anyway?' : 'Make this change?'))) return true;
  note(
    warned
      ? 'Stopped: a policy with a warning may not do what it says. Nothing was changed. To enforce it anyway, add --yes.'
      : 'Stopped. Nothing was changed.',
  );
  failCheck();
  return false;
}

async function ask(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-D rejects the question.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => {
    process.stderr.write('\n');
    return '';
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
