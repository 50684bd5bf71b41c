import { InvalidArgumentError, Option, type Command } from 'commander';
import { isObject, messageOf, type JsonObject } from '#contracts';

/** Adds a command with its help examples, each written without the leading `mcp-pdp`. */
export function define(parent: Command, usage: string, description: string, examples: string[]): Command {
  return parent
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  mcp-pdp ${example}`).join('\n')}`);
}

/** The same, for a command with a result: it takes `--json`. */
export function defineWithJson(parent: Command, usage: string, description: string, examples: string[]): Command {
  return define(parent, usage, description, examples).option('--json', 'print JSON');
}

/** An action whose module is loaded only when its command runs. */
export function lazy<Args extends unknown[]>(load: () => Promise<(...args: Args) => Promise<void>>) {
  return async (...args: Args): Promise<void> => (await load())(...args);
}

export const force = (): Option => new Option('--force', 'do it even if that disarms an enforced forbid or mask');

export const byName = (): Option => new Option('--by-name', "take a person's login or address if nobody has that id");

export function integer(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^-?\d+$/.test(text) ? Number(text) : NaN;
    if (value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `${min} or more` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`It must be a whole number, ${range}.`);
  };
}

export function jsonObject(text: string): JsonObject {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
  if (isObject(value)) return value;
  throw new InvalidArgumentError('It must be a JSON object, such as {"query":"jane"}.');
}

export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** An option that takes one of `values`, in any letter case. */
export function choice(flags: string, description: string, values: readonly string[]): Option {
  return new Option(flags, description).choices(values).argParser((text) => {
    const value = values.find((each) => each.toLowerCase() === text.toLowerCase());
    if (value === undefined) throw new InvalidArgumentError(`It must be one of ${values.join(', ')}.`);
    return value;
  });
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const ISO_INSTANT = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d))?$/;

/** A date (midnight UTC), or an instant with its zone, in milliseconds. `NaN` for anything else. */
export function parseInstant(text: string): number {
  const day = ISO_INSTANT.exec(text)?.[1];
  // Date.parse turns 30 February into a day in March.
  return day && new Date(day).toJSON()?.startsWith(day) ? Date.parse(text) : NaN;
}

function instant(direction: 1 | -1): (text: string) => string {
  return (text) => {
    const [, amount, unit] = /^(\d+)([smhdw])$/.exec(text) ?? [];
    const time = new Date(unit ? Date.now() + direction * Number(amount) * UNIT_MS[unit]! : parseInstant(text));
    if (!Number.isNaN(time.getTime())) return time.toISOString();
    throw new InvalidArgumentError('It must be like 2026-03-01, 2026-03-01T09:30:00Z, or a span: 30m, 12h, 7d.');
  };
}

/** An instant, or a span before now. */
export const pastInstant = instant(-1);
/** An instant, or a span after now. */
export const futureInstant = instant(1);

export function withTimeRange(command: Command): Command {
  return command
    .option('--from <time>', 'calls from this date, instant, or time ago (30m, 12h, 7d)', pastInstant)
    .option('--to <time>', 'calls before this date, instant, or time ago', pastInstant);
}
