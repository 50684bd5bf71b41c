import { isAction, TYPES, type EntityRef, type Obligation } from '#contracts';
import { maskedFields, OBLIGATION_TYPES } from '#obligations';
import type { ArgumentPath } from '#tool-schema';
import { patternMatcher } from '../language/operators.js';
import {
  conditionOf,
  isVariable,
  pathOf,
  split,
  termsOf,
  type Expr,
  type Operands,
  type PatternElem,
  type PolicyJson,
} from '../language/syntax.js';
import { conditionsIn, obligationsIn } from './annotations.js';
import { actionsInScope, entitiesIn, readsOf, usesVariable, type Polarity, type Reads } from './reads.js';

/** The resources that a policy can hold for. A field that is left out stands for any. */
export interface ResourceFilter {
  type?: string;
  kind?: string;
}

/** All that a policy takes from catalogs and the schema. Plain data, so that policies with the same can share a result. */
export interface Dependencies {
  /** Undefined when `action` is open. */
  actionScope: EntityRef[] | undefined;
  actions: Reads['entities'];
  /** The ids of the tools that it names, other than to exempt them. */
  tools: string[];
  toolPatterns: { pattern: PatternElem[]; polarity: Polarity }[];
  /** Whether it looks a tool's name, or the arguments' names, up in data such as a person's attributes. */
  looksUpTool: boolean;
  looksUpArguments: boolean;
  /** The `enum` values that it refuses: of one argument, or without that, of a target. */
  choices: { argument?: ArgumentPath; value: string }[];
  readOnly: Polarity[];
  destructive: Polarity[];
  readsGroup: boolean;
  readsTargetKind: boolean;
  /** Paths under `context`, such as `['input', 'limit']`, and whether only their presence is tested. */
  fields: { path: string[]; has: boolean }[];
  attributes: string[];
  /** Undefined when it doesn't look at the resource. */
  resource: ResourceFilter | undefined;
  masked: string[];
  /** The argument that its budget adds up. */
  summed: string | undefined;
}

const mandatoryIn = (syntax: PolicyJson): Obligation[] => obligationsIn(syntax).filter(({ mandatory }) => mandatory);

const hides = (obligation: Obligation): boolean =>
  maskedFields(obligation).length > 0 || OBLIGATION_TYPES.get(obligation.type)?.redactedKinds !== undefined;

/** Whether a policy refuses or hides something, so that it would leak if it stopped applying. */
export function isGuard(syntax: PolicyJson): boolean {
  return syntax.effect === 'forbid' || mandatoryIn(syntax).some(hides);
}

/** What one term of a condition says of the resource, if it is a plain test of its type or kind. */
function filterIn(term: Expr): ResourceFilter | undefined {
  const [operator, body] = split(term);
  const { left, right, entity_type: type } = body as Operands;
  if (operator === 'is' && isVariable(left, 'resource')) return { type };
  const tested = operator === 'has' && pathOf(term)?.join('.');
  if (tested === 'resource.kind' || tested === 'resource.value') return { type: TYPES.target };
  if (operator !== '==' || pathOf(left)?.join('.') !== 'resource.kind') return undefined;
  return 'Value' in right && typeof right.Value === 'string' ? { kind: right.Value } : undefined;
}

function resourceFilterOf(syntax: PolicyJson): ResourceFilter | undefined {
  const { resource } = syntax;
  const condition = conditionOf(syntax);
  const terms = condition ? termsOf(condition, '&&').filter((term) => usesVariable(term, 'resource')) : [];
  if (resource.op === 'All' && terms.length === 0) return undefined;
  const only = resource.op === '==' ? entitiesIn(resource)[0] : undefined;
  const filter: ResourceFilter = {
    type: resource.op === 'is' ? resource.entity_type : only?.type,
    kind: only?.type === TYPES.target ? only.id.split(':', 1)[0] : undefined,
  };
  // Only the leading tests count: any other could err, and so refuse, for a resource that a later test rules out.
  for (const found of terms.map(filterIn)) {
    if (!found) break;
    Object.assign(filter, found);
  }
  return filter;
}

const helpsToHold = ({ polarity }: { polarity: Polarity }): boolean => polarity >= 0;

function choicesIn({ comparisons, patterns }: Reads, named: EntityRef[], values: string[]): Dependencies['choices'] {
  const targets = named
    .filter(({ type }) => type === TYPES.target)
    .map(({ id }) => ({ path: ['resource', 'value'], text: id.slice(id.indexOf(':') + 1) }));
  const tests = [
    ...[...comparisons.filter(helpsToHold), ...targets].map(({ path, text }) => ({
      path,
      matches: (value: string): boolean => value === text,
    })),
    ...patterns.filter(helpsToHold).map(({ path, pattern }) => ({ path, matches: patternMatcher(pattern) })),
  ];
  return tests.flatMap(({ path, matches }): Dependencies['choices'] => {
    // A target's rule may put it in lower case.
    if (path.join('.') === 'resource.value')
      return values.filter((value) => matches(value) || matches(value.toLowerCase())).map((value) => ({ value }));
    const isArgument = path.length > 2 && path[0] === 'context' && path[1] === 'input';
    return isArgument
      ? values.filter((value) => matches(value)).map((value) => ({ argument: path.slice(2), value }))
      : [];
  });
}

/** Only the `enum` values in `atRisk` are noted, so that policies which differ in other texts still share a result. */
export function dependenciesOf(syntax: PolicyJson, atRisk: string[]): Dependencies {
  const reads = readsOf(syntax);
  const { paths, attributes, entities, comparisons, patterns, lookups } = reads;
  const isField =
    (name: string) =>
    ({ path }: { path: string[] }): boolean =>
      path.join('.') === `context.mcp.${name}`;
  const readsField = (name: string): boolean =>
    paths.some(({ path, has }) => !has && `context.mcp.${name}.`.startsWith(`${path.join('.')}.`));
  const actionScope = actionsInScope(syntax);
  const named = [
    ...(actionScope ?? []),
    ...entitiesIn(syntax.resource),
    ...entities.filter(helpsToHold).map(({ uid }) => uid),
  ];
  const readOnly = paths.filter(({ path }) => path.at(-1) === 'readOnly' && path[1] !== 'input');
  const isRead = attributes.has('readOnly') || readsField('readOnly');
  const destructive = paths.filter(isField('destructive')).filter(({ has }) => !has);
  const readsWholeMcp = paths.some(({ path, has }) => !has && ['context', 'context.mcp'].includes(path.join('.')));
  return {
    actionScope,
    actions: entities.filter(({ uid }) => isAction(uid)),
    tools: [
      ...named.filter(({ type }) => type === TYPES.toolAction || type === TYPES.tool).map(({ id }) => id),
      ...comparisons
        .filter(isField('toolName'))
        .filter(helpsToHold)
        .map(({ text }) => text),
    ],
    toolPatterns: patterns.filter(isField('toolName')).map(({ pattern, polarity }) => ({ pattern, polarity })),
    looksUpTool: lookups.filter(isField('toolName')).some(helpsToHold),
    looksUpArguments: lookups.filter(isField('argKeys')).some(helpsToHold),
    choices: choicesIn(reads, named, atRisk),
    readOnly: isRead && readOnly.length === 0 ? [0] : readOnly.map(({ polarity }) => polarity),
    destructive: readsWholeMcp ? [0] : destructive.map(({ polarity }) => polarity),
    readsGroup: readsField('toolScope') || attributes.has('scope') || attributes.has('group'),
    readsTargetKind: readsField('targetKind'),
    fields: [
      ...paths
        .filter(({ path }) => path[0] === 'context' && path[1] !== 'mcp')
        .map(({ path, has }) => ({ path: path.slice(1), has })),
      ...comparisons.filter(isField('argKeys')).map(({ text }) => ({ path: ['input', text], has: true })),
    ],
    attributes: [...attributes],
    resource: resourceFilterOf(syntax),
    masked: mandatoryIn(syntax).flatMap(maskedFields),
    summed: conditionsIn(syntax).limit?.sum,
  };
}
