import { TYPES, type TargetRule } from '#contracts';
import { looseName, type ValueSchema } from '#tool-schema';
import { own } from '../language/json.js';
import { patternMatcher } from '../language/operators.js';
import { Tool, type Action } from '../vocabulary/actions.js';
import { REPLACEABLE_CONTEXT } from '../vocabulary/built-ins.js';
import { recordOf, type Attributes, type ValueType } from '../vocabulary/types.js';
import type { Dependencies } from './dependencies.js';

/** Something that is true of an action, and that a policy counts on. A change disarms the policy by taking one away. */
export interface Guarantee {
  key: string;
  /** Follows "would no longer". Without it, this only satisfies the same guarantee of another version of the action. */
  claim?: string;
}

export const IN_SCOPE = 'be in its scope';

function guarantee(claim: string, ...details: unknown[]): Guarantee {
  return { key: details.length > 0 ? JSON.stringify([claim, details]) : claim, claim };
}

/** A type as text. Whether a member is required changes nothing that a policy sees of a call. */
export function typeText(type: ValueType): string {
  return JSON.stringify(type, (key, value: unknown) => {
    if (key === 'required' && typeof value === 'boolean') return undefined;
    const isObject = typeof value === 'object' && value !== null;
    return isObject ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  });
}

function* ofIdentity(action: Action, uses: Dependencies): Iterable<Guarantee> {
  if (!uses.actionScope || uses.actionScope.some((uid) => action.ancestorSet.has(uid))) yield guarantee(IN_SCOPE);
  for (const { uid, polarity } of uses.actions) {
    const inside = action.ancestorSet.has(uid);
    if (inside ? polarity >= 0 : polarity <= 0) yield guarantee(`be ${inside ? 'in' : 'outside'} \`${uid.id}\``);
  }
  if (!(action instanceof Tool)) return;
  const { node, readOnly, destructive, scope } = action;
  if (uses.tools.includes(node.id)) yield guarantee('have the name that it uses');
  if (uses.looksUpTool) yield guarantee('have the name that it looks up', node.id);
  for (const { pattern, polarity } of uses.toolPatterns) {
    const matches = patternMatcher(pattern)(node.id);
    if (matches ? polarity >= 0 : polarity <= 0)
      yield guarantee(`${matches ? 'match' : 'fall outside'} its pattern of tool names`, pattern);
  }
  if (uses.readOnly.some((polarity) => (readOnly ? polarity >= 0 : polarity <= 0))) {
    yield guarantee(readOnly ? 'be read-only' : 'count as a tool that writes');
  }
  if (uses.destructive.some((polarity) => (destructive ? polarity >= 0 : polarity <= 0))) {
    yield guarantee(destructive ? 'be destructive' : 'count as a tool that is not destructive');
  }
  if (uses.readsGroup) yield guarantee(`have the group \`${scope}\``);
}

function* ofField(action: Action, { path, has }: Dependencies['fields'][number]): Iterable<Guarantee> {
  const name = path[0] === 'input' ? `the argument \`${path.slice(1).join('.')}\`` : `\`context.${path.join('.')}\``;
  if (own(REPLACEABLE_CONTEXT, path[0]!) && !action.ownFields.includes(path[0]!)) {
    return yield guarantee(`take ${name} from the service${path[0] === 'now' ? "'s clock" : ''}`);
  }
  let type: ValueType | undefined = recordOf({ ...action.context.attributes, input: action.input });
  let schema: ValueSchema | undefined;
  let isDeclared = false;
  for (const step of path) {
    const attributes: Attributes = type?.type === 'Record' ? type.attributes : {};
    const names = [...new Set([...Object.keys(attributes), ...(schema?.names ?? [])])];
    if (type?.type !== 'Record' && names.length === 0) {
      // A value that is no record has no members, and an undeclared one may have any.
      isDeclared = type !== undefined;
      break;
    }
    // Another spelling is unreadable only for as long as it is undeclared.
    const spellings = names.filter((each) => each !== step && looseName(each) === looseName(step));
    const typed = spellings.filter((each) => own(attributes, each));
    yield guarantee(`have only one spelling of ${name}`, step, spellings, typed);
    isDeclared = names.includes(step);
    type = own(attributes, step);
    schema = schema ? schema.member(step) : path[0] === 'input' ? action.schema : undefined;
  }
  if (isDeclared) yield guarantee(`have ${name}`);
  if (has) return;
  const text = type && typeText(type);
  const asSent = guarantee(`read ${name} as it is sent`);
  if (text) yield guarantee(`give ${name} the same type`, text);
  // A declared type turns nothing but a whole number into another value: a decimal.
  if (!text?.includes('"decimal"')) yield text ? { key: asSent.key } : asSent;
}

function* ofArgument(tool: Tool, name: string | undefined): Iterable<Guarantee> {
  if (name && tool.schema.argument(name)) yield guarantee(`have the argument \`${name}\``);
}

/** A call without the amount is refused, but after a rename a caller could send a small one beside the real one. */
function* ofAmount(action: Action, name: string): Iterable<Guarantee> {
  yield* ofField(action, { path: ['input', ...action.schema.stepsOf(name)], has: true });
  if (action instanceof Tool) yield* ofArgument(action, name);
}

function* ofChoice(tool: Tool, { argument, value }: Dependencies['choices'][number]): Iterable<Guarantee> {
  const paths = argument
    ? [argument]
    : tool.targetRules.flatMap((rule) => rule.arguments.map((name) => tool.schema.stepsOf(name)));
  for (const path of paths) {
    const { texts, isComplete } = tool.choicesOf(path);
    const offers = guarantee(`offer ${JSON.stringify(value)} for the argument \`${path.join('.')}\``);
    if (texts.includes(value)) yield offers;
    else if (texts.length === 0 && !isComplete) yield { key: offers.key };
  }
}

/** The types of your own action that a policy singles out. */
function* ofTypes({ resourceTypes }: Action, { resource }: Dependencies): Iterable<Guarantee> {
  for (const type of resource ? resourceTypes : []) {
    if ((resource!.type ?? type) === type) yield guarantee(`apply to ${type}`);
  }
}

function* ofTargets(tool: Tool, rules: TargetRule[]): Iterable<Guarantee> {
  for (const { kind, arguments: names, normalize, root, optional } of rules) {
    for (const name of names) {
      const claim = `take a ${kind} target from \`${name}\``;
      yield guarantee(claim);
      yield guarantee(`${claim} in the same way`, normalize, root, tool.defaultsOf(name));
      yield* ofArgument(tool, name);
      const isNested = tool.schema.stepsOf(name).length > 1 && tool.mayHave(name);
      if (isNested && !optional) yield guarantee(`need a ${kind} target wherever \`${name}\` could be`);
    }
  }
  for (const kind of tool.requiredKinds.filter((each) => rules.some((rule) => rule.kind === each))) {
    const names = rules.filter((rule) => rule.kind === kind).flatMap((rule) => rule.arguments);
    yield guarantee(`need a ${kind} target`);
    // Another argument of the kind would let a call leave all of these out, unless one can't be left out.
    const always = names.some((name) => own(tool.input.attributes, name)?.required ?? false);
    const needsOne = guarantee(`need its ${kind} target in \`${names.toSorted().join('`, `')}\``);
    yield always ? { key: needsOne.key } : needsOne;
  }
}

function* ofResources(tool: Tool, { resource, readsTargetKind }: Dependencies): Iterable<Guarantee> {
  const admits = (type: string): boolean => resource !== undefined && (resource.type ?? type) === type;
  const { target = '', targetKindArgument } = tool.listing ?? {};
  const { namedTypes, targetArgument, targets } = tool;
  const naming = namedTypes.length > 0 ? [target.toUpperCase(), targetArgument, targetKindArgument] : [];
  const mayBeCaller = namedTypes.includes(TYPES.human) && admits(TYPES.agent);
  if (readsTargetKind || mayBeCaller || namedTypes.some(admits)) {
    yield guarantee('find its resource in the same way', naming);
    if (naming.length > 0) for (const name of [targetArgument, targetKindArgument]) yield* ofArgument(tool, name);
  }
  if (admits(TYPES.tool) && tool.declaredResourceTypes().includes(TYPES.tool)) {
    yield guarantee(
      'be its own resource',
      naming,
      targets.flatMap((rule) => rule.arguments),
    );
  }
  if (admits(TYPES.target))
    yield* ofTargets(
      tool,
      targets.filter(({ kind }) => (resource!.kind ?? kind) === kind),
    );
}

/** What a policy with these dependencies counts on in an action. */
export function* guaranteesOf(action: Action, uses: Dependencies): Iterable<Guarantee> {
  yield* ofIdentity(action, uses);
  for (const field of uses.fields) yield* ofField(action, field);
  if (uses.summed !== undefined) yield* ofAmount(action, uses.summed);
  if (!(action instanceof Tool)) return yield* ofTypes(action, uses);
  yield* ofResources(action, uses);
  for (const choice of uses.choices) yield* ofChoice(action, choice);
  if (uses.looksUpArguments) for (const name of action.schema.names) yield* ofArgument(action, name);
  for (const field of uses.masked) {
    if (action.listing?.resultFields?.includes(field)) yield guarantee(`list the result field \`${field}\``);
  }
}
