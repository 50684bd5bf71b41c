import { PdpError, type Amounts, type Json, type JsonObject } from '#contracts';
import { visitNested } from '../calls/arguments.js';
import type { ContextParts } from '../calls/context.js';
import type { PolicyFinding } from '../decision-result.js';
import type { Action } from '../vocabulary/actions.js';
import { fromUnits, toUnits } from './counter.js';

const DECIMAL_TEXT = /^(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?$/;

/** What each budget among the safeguards that hold would count, also one in shadow. Undefined when there is none. */
export function amountsOf(held: PolicyFinding[], { action, arguments: args }: ContextParts): Amounts | undefined {
  let amounts: Map<string, number | null> | undefined;
  for (const { rule } of held) {
    const name = rule.safeguard!.limit?.sum;
    if (name !== undefined && !amounts?.has(name)) (amounts ??= new Map()).set(name, readAmount(action, args!, name));
  }
  return amounts && Object.fromEntries(amounts);
}

/** The sum of an argument, which may be nested and inside lists. Null unless each place has one readable amount. */
export function readAmount({ schema }: Action, args: JsonObject, name: string): number | null {
  // Text counts only where the tool asks for text: another server might read it in another way.
  const takesText = schema.argument(name)?.hasType('string') ?? false;
  const values: (Json | undefined)[] = [];
  try {
    visitNested(name, args, schema.stepsOf(name), schema, (value) => {
      if (Array.isArray(value)) for (const item of value) values.push(item);
      else values.push(value);
    });
  } catch (error) {
    if (error instanceof PdpError) return null;
    throw error;
  }
  let units = 0;
  for (const value of values) {
    const amount = takesText && typeof value === 'string' && DECIMAL_TEXT.test(value) ? Number(value) : value;
    if (typeof amount !== 'number' || amount < 0) return null;
    units += toUnits(amount);
  }
  // A server may take an empty list to mean everything.
  return values.length > 0 && Number.isFinite(units) ? fromUnits(units) : null;
}
