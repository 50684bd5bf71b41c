import type { Catalog, CatalogTool, TargetRule } from '#contracts';
import { nearest } from '#engine';
import { ValueSchema } from '#tool-schema';
import type { ServerConfig } from '../config/schema.js';
import { declaredArguments } from './declared-arguments.js';

const PROBLEMS = {
  UNKNOWN_ARGUMENT: ['argument', 'which no tool declares'],
  ARGUMENT_OF_OTHER_TOOLS: ['argument', "which none of that rule's tools declares"],
  UNKNOWN_TOOL: ['tool', "which the server doesn't offer"],
  TOOL_WITHOUT_ARGUMENTS: ['tool', "which declares none of that rule's arguments"],
} as const;

/** A name in a rule that matches nothing: most likely misspelt, and then the rule guards nothing there. */
interface Unmatched {
  problem: keyof typeof PROBLEMS;
  name: string;
  nearest: string | null;
}

export interface UnmatchedTargets {
  unmatched: Unmatched[];
  /** The arguments among those. */
  unmatchedTargets: string[];
  /** For each of those, the declared argument that it may be a misspelling of. */
  nearestArguments: (string | null)[];
}

export function unmatchedTargets({ targets }: ServerConfig, { tools }: Catalog): UnmatchedTargets {
  const unmatched = targets.flatMap((rule) => unmatchedIn(rule, tools));
  const ofArguments = unmatched.filter(({ problem }) => PROBLEMS[problem][0] === 'argument');
  return {
    unmatched,
    unmatchedTargets: ofArguments.map(({ name }) => name),
    nearestArguments: ofArguments.map((each) => each.nearest),
  };
}

function unmatchedIn(rule: TargetRule, all: CatalogTool[]): Unmatched[] {
  const found: Unmatched[] = [];
  const report = (problem: Unmatched['problem'], name: string, candidates: string[] = []): void => {
    found.push({ problem, name, nearest: nearest(name, candidates) ?? null });
  };
  const toolNames = all.map(({ name }) => name);
  for (const name of rule.tools ?? []) if (!toolNames.includes(name)) report('UNKNOWN_TOOL', name, toolNames);

  const listed = all.filter(({ name }) => rule.tools?.includes(name));
  // A misspelt tool may be the one that declares an argument.
  const reached = rule.tools && found.length === 0 ? listed : all;
  const missing = rule.arguments.filter((name) => !reached.some((tool) => declares(tool, name)));
  for (const name of missing) {
    const problem = all.some((tool) => declares(tool, name)) ? 'ARGUMENT_OF_OTHER_TOOLS' : 'UNKNOWN_ARGUMENT';
    const declared = reached.flatMap(declaredArguments).map((argument) => argument.name);
    report(problem, name, declared);
  }
  if (missing.length > 0) return found;
  for (const tool of listed) {
    if (!rule.arguments.some((name) => declares(tool, name))) report('TOOL_WITHOUT_ARGUMENTS', tool.name);
  }
  return found;
}

function declares({ inputSchema }: CatalogTool, argument: string): boolean {
  return ValueSchema.of(inputSchema).argument(argument) !== undefined;
}

export function describeUnmatched({ problem, name, nearest: meant }: Unmatched): string {
  const [what, why] = PROBLEMS[problem];
  return `targets names the ${what} ${name}, ${why}${meant ? `; did you mean ${meant}?` : ''}`;
}
