import type { Amounts } from '#contracts';
import type { RecordValue } from '../language/values.js';
import type { Action } from '../vocabulary/actions.js';
import { WithheldRecord } from './withheld.js';

/** What the log keeps of a call's arguments. Replay learns of them only through the functions below. */
export interface LoggedArguments {
  /** Their real names, if known: `argKeys` of a tool call whose caller did not send that field. */
  argumentNames?: string[];
  amounts?: Amounts;
  found?: string[];
}

/** `context.input`. Reading a value that the log doesn't have throws WITHHELD. */
export function loggedInput({ argumentNames }: LoggedArguments): RecordValue {
  return new WithheldRecord(argumentNames);
}

/** `context.found`, if the log can tell. */
export function loggedFound({ found, argumentNames }: LoggedArguments): string[] | undefined {
  return found ?? (argumentNames?.length === 0 ? [] : undefined);
}

/** What budgets on the arguments `sums` would read. One that the log can't tell is left out. */
export function loggedAmounts(call: LoggedArguments, { schema }: Action, sums: readonly string[]): Amounts | undefined {
  const { argumentNames, amounts } = call;
  if (sums.length === 0 || !argumentNames) return amounts;
  const missing = sums.filter((name) => !argumentNames.includes(schema.stepsOf(name)[0]!));
  return { ...Object.fromEntries(missing.map((name) => [name, null])), ...amounts };
}
