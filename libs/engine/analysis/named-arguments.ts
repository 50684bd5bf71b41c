import { isAction } from '#contracts';
import type { ValueSchema } from '#tool-schema';
import type { Tool } from '../vocabulary/actions.js';
import { nearest } from './nearest.js';
import type { Reads } from './reads.js';

/** Text counts, since a tool may take an amount as `"12.50"`. */
const AMOUNT_TYPES = ['number', 'integer', 'string'];
const TOOL_FIELDS = new Set(['toolName', 'toolScope', 'readOnly', 'destructive', 'argKeys']);

function canBeAmount(schema: ValueSchema): boolean {
  return schema.keyword('type').length === 0 || AMOUNT_TYPES.some((type) => schema.hasType(type));
}

/** Whether the conditions may leave some tools of the scope out, as `context.input has amount` does. */
export function picksTools({ paths, entities }: Reads): boolean {
  const picks = ({ path: [variable, record, field], has }: Reads['paths'][number]): boolean =>
    variable === 'context' && (record === 'input' ? has : record === 'mcp' && TOOL_FIELDS.has(field!));
  return paths.some(picks) || entities.some(({ uid }) => isAction(uid));
}

function faultIn({ node, listing, schema }: Tool, name: string): string | undefined {
  if (!listing?.inputSchema) return undefined;
  const argument = schema.argument(name);
  if (!argument) return `\`${node.id}\` has no argument \`${name}\` to add up`;
  const isAmount = canBeAmount(argument) || (argument.hasType('array') && canBeAmount(argument.items));
  return isAmount ? undefined : `the argument \`${name}\` of \`${node.id}\` can't be a number`;
}

/** The arguments that a tool declares at the depth where `name` goes wrong, each written out as `name` is. */
function alternativesTo(name: string, { schema }: Tool): string[] {
  const parts = name.split('.');
  const depth = parts.findIndex((_, at) => !schema.argument(parts.slice(0, at + 1).join('.')));
  if (depth < 0) return [];
  const parent = depth === 0 ? schema : schema.argument(parts.slice(0, depth).join('.'))!;
  return [...parent.names, ...parent.items.names].map((each) => parts.with(depth, each).join('.'));
}

function nearestArgument(tools: Tool[], name: string): string | undefined {
  return nearest(name, new Set(tools.flatMap((tool) => alternativesTo(name, tool))));
}

/** One safeguard may log several tools, so one that has the argument is enough. A tool with no schema may have any. */
export function logWarning(tools: Tool[], name: string): { message: string; help: string } | undefined {
  const mayHave = ({ listing, schema }: Tool): boolean => !listing?.inputSchema || schema.argument(name) !== undefined;
  if (tools.length === 0 || tools.some(mayHave)) return undefined;
  const match = nearestArgument(tools, name);
  return {
    message: `no tool in scope has an argument \`${name}\` to log`,
    help: match ? `did you mean \`${match}\`?` : 'check the spelling, or log them all with `arguments=*`',
  };
}

/** A budget refuses each call whose amount it can't read. With `someSuffice`, one tool that has the amount is enough. */
export function sumWarning(
  tools: Tool[],
  name: string,
  someSuffice: boolean,
): { message: string; help: string } | undefined {
  const faults = tools.flatMap((tool) => faultIn(tool, name) ?? []);
  if (faults.length === 0 || (someSuffice && faults.length < tools.length)) return undefined;
  const isKnown = tools.some(({ schema }) => schema.argument(name));
  const match = isKnown ? undefined : nearestArgument(tools, name);
  return {
    message: faults[0]!,
    help: match
      ? `did you mean \`${match}\`?`
      : 'a call with no amount is refused: name a numeric argument, and only the tools that have it',
  };
}
