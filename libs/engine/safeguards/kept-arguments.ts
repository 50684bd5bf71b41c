import { isDeepStrictEqual } from 'node:util';
import { isObject, LIMITS, type DecisionRequest, type Json, type JsonObject, type LoggedArguments } from '#contracts';
import { cutJson, withLargeIntegersAsText } from '#json';
import { redactArguments } from '#sensitive';
import { looseName, type ValueSchema } from '#tool-schema';
import type { ArgumentSelection, PolicyFinding, ResolvedCall } from '../decision-result.js';

/** What the log stores for `@unless_logged`: the entry's two fields, and what else replay needs to trust the values. */
export interface KeptArguments extends LoggedArguments {
  arguments: JsonObject;
  /** The names of all the call's arguments, where `mcp.argKeys` isn't made from them. */
  names?: string[];
  /** The arguments to which `otherReadings` gave other values. */
  rereadNames?: string[];
  /** The request gave a resource of its own, which a truncated target may look like. */
  hadResource?: true;
}

/** A text this short may say that the next argument is a secret, as `name` does in `{name, value}`. */
const NAME_LENGTH = 256;

/** What the enforced ones of these safeguards log together. Undefined if none logs anything. */
export function selectionOf(held: PolicyFinding[], schema: ValueSchema): ArgumentSelection | undefined {
  let selection: ArgumentSelection | undefined;
  for (const { rule, governs } of held) {
    for (const name of (governs && rule.safeguard!.log?.arguments) || []) {
      // The second is for an undeclared argument that has a dot in its own name.
      for (const steps of name === '*' ? [[]] : [schema.stepsOf(name), [name]]) selection = withPath(selection, steps);
    }
  }
  return selection;
}

function withPath(selection: ArgumentSelection | undefined, [step, ...rest]: string[]): ArgumentSelection {
  if (selection === true || step === undefined) return true;
  const members = selection ?? new Map<string, ArgumentSelection>();
  return members.set(looseName(step), withPath(members.get(looseName(step)), rest));
}

/** A server may take a look-alike for the name, so that is kept too. */
function memberOf(selection: ArgumentSelection, name: string): ArgumentSelection | undefined {
  return selection === true || selection.get(looseName(name));
}

/** The value itself if all of it is selected. Text where an object should be is kept, since a server may parse it. */
function select(value: Json, selection: ArgumentSelection): Json {
  if (selection === true) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => select(item, selection));
    return items.every((item, at) => item === value[at]) ? value : items;
  }
  if (!isObject(value)) return value;
  const members = Object.entries(value).flatMap(([name, member]): [string, Json][] => {
    const inner = memberOf(selection, name);
    return inner ? [[name, select(member, inner)]] : [];
  });
  const isWhole = members.length === Object.keys(value).length && members.every(([name, it]) => it === value[name]);
  return isWhole ? value : Object.fromEntries(members);
}

function hasLargeInteger(value: Json): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLargeInteger);
}

/** Undefined unless an enforced `@unless_logged` holds for the call. */
export function keptArguments(
  { argumentsToLog, actionType }: Pick<ResolvedCall, 'argumentsToLog' | 'actionType'>,
  request: Pick<DecisionRequest, 'arguments' | 'otherReadings' | 'mcp' | 'resource'>,
): KeptArguments | undefined {
  if (!argumentsToLog || !request.arguments) return undefined;
  const { arguments: args, otherReadings, mcp, resource } = request;
  const rereadNames = otherReadings && [...new Set(otherReadings.flatMap(Object.keys))];
  return {
    ...valuesToLog(args, argumentsToLog),
    names: actionType === 'MCP_TOOL' && !mcp?.argKeys ? undefined : Object.keys(args),
    rereadNames,
    hadResource: resource && true,
  };
}

/** The values are redacted whole, so that a cut never leaves part of a secret. */
function valuesToLog(args: JsonObject, selection: ArgumentSelection): KeptArguments {
  const isNeeded = ([name, value]: [string, Json]): boolean =>
    memberOf(selection, name) !== undefined || (typeof value === 'string' && value.length <= NAME_LENGTH);
  const sent = Object.entries(args).filter(isNeeded);
  const exact = sent.some(([, value]) => hasLargeInteger(value)) ? withLargeIntegersAsText(args) : args;
  const scanned = Object.fromEntries(sent.map(([name]) => [name, exact[name]!]));
  // Redaction can change a name, and keeps the order.
  const redacted = Object.entries(redactArguments(scanned));

  const inexact: NonNullable<LoggedArguments['inexactArguments']> = {};
  const chosen: [string, Json][] = [];
  for (const [at, [sentName, sentValue]] of sent.entries()) {
    const inner = memberOf(selection, sentName);
    if (!inner) continue;
    const [name, whole] = redacted[at]!;
    const value = select(whole, inner);
    const unredacted = scanned[sentName]!;
    const isRedacted = whole !== unredacted && !isDeepStrictEqual(value, select(unredacted, inner));
    if (isRedacted || name !== sentName) (inexact.redacted ??= []).push(name);
    if (value !== whole) (inexact.partial ??= []).push(name);
    if (hasLargeInteger(select(sentValue, inner))) (inexact.largeIntegers ??= []).push(name);
    chosen.push([name, value]);
  }
  const kept = cutJson(Object.fromEntries(chosen), LIMITS.loggedArgumentBytes);
  for (const [name, value] of chosen) {
    if (!Object.hasOwn(kept, name)) (inexact.omitted ??= []).push(name);
    else if (kept[name] !== value) (inexact.cut ??= []).push(name);
  }
  return { arguments: kept, inexactArguments: Object.keys(inexact).length > 0 ? inexact : undefined };
}
