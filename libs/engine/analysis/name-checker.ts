import { SENSITIVE_KINDS, TYPES, formatRef, type EntityRef, type TargetRule } from '#contracts';
import type { ArgumentPath } from '#tool-schema';
import type { Directory } from '../directory/directory.js';
import { own } from '../language/json.js';
import {
  childrenOf,
  conditionOf,
  isVariable,
  pathOf,
  split,
  termsOf,
  type Expr,
  type Operands,
  type PolicyJson,
} from '../language/syntax.js';
import { Tool, type Action } from '../vocabulary/actions.js';
import { AGENT_CHOICES, TARGET_TYPES } from '../vocabulary/built-ins.js';
import type { Vocabulary } from '../vocabulary/vocabulary.js';
import { conditionsIn, rememberedIn } from './annotations.js';
import { nearest } from './nearest.js';
import { actionsInScope, entitiesIn, readsOf, type Reads } from './reads.js';
import { referencesOf } from './references.js';
import { logWarning, picksTools, sumWarning } from './named-arguments.js';
import { operationsOf, whyNoTargetHas } from './target-texts.js';
import { unionWarning } from './union-arguments.js';

/** A text in a policy that matches nothing, or the name of an argument that it can't always read. */
export interface NameWarning {
  text: string;
  isArgument?: boolean;
  /** The annotation that the text is in, if it is not in the statement. */
  annotation?: string;
  message: string;
  help: string;
}

/** How many stored ids one checker looks through for near matches, so that a large directory stalls nothing. */
const SEARCH_BUDGET = 200_000;
const LISTED_CHOICES = 8;

const FIXED_CHOICES = new Map([
  ['context.mcp.agentStatus', ['', ...AGENT_CHOICES.status!]],
  ['context.mcp.principalKind', ['HUMAN', 'NHI']],
  ['context.mcp.targetKind', ['', ...TARGET_TYPES.keys()]],
]);

const APPROVER_TYPES = new Map([
  ['group', TYPES.group],
  ['role', TYPES.role],
  ['person', TYPES.human],
]);

const didYouMean = (match: string | undefined): string | undefined => match && `did you mean \`${match}\`?`;

/** What must all be true for the policy to hold. */
function requiredTerms(syntax: PolicyJson): Expr[] {
  const condition = conditionOf(syntax);
  return condition ? termsOf(condition, '&&') : [];
}

function isOnlyFor(syntax: PolicyJson, variable: 'principal' | 'resource', type: string): boolean {
  const scope = syntax[variable];
  if (scope.op === 'is') return scope.entity_type === type;
  if (scope.op === '==') return entitiesIn(scope)[0]!.type === type;
  return requiredTerms(syntax).some((term) => {
    const [operator, body] = split(term);
    const operands = body as Operands;
    return operator === 'is' && isVariable(operands.left, variable) && operands.entity_type === type;
  });
}

/** People have a `status` too, and theirs is free text. */
const isOnlyForAgents = (syntax: PolicyJson): boolean => isOnlyFor(syntax, 'principal', TYPES.agent);

/** The kind that the policy asks for with `resource.kind == "…"`. */
function requiredKind(syntax: PolicyJson): unknown {
  const operands = requiredTerms(syntax)
    .filter((term) => '==' in term)
    .map(childrenOf)
    .find((sides) => sides.some((side) => pathOf(side)?.join('.') === 'resource.kind'));
  return operands?.map(split).find(([operator]) => operator === 'Value')?.[1];
}

function cached<Answer>(answers: Map<string, Answer>, key: unknown, find: () => Answer): Answer {
  const text = JSON.stringify(key);
  if (!answers.has(text)) answers.set(text, find());
  return answers.get(text)!;
}

/** The values that every one of these tools with that argument allows, or undefined if any allows free text. */
function enumOf(tools: Tool[], path: ArgumentPath): string[] | undefined {
  const lists = tools.filter(({ schema }) => schema.declares(path[0]!)).map((tool) => tool.choicesOf(path));
  return lists.length > 0 && lists.every(({ isComplete }) => isComplete)
    ? lists.flatMap(({ texts }) => texts)
    : undefined;
}

/** Finds the names and values in policies that match nothing. It caches its answers, so make one for each request. */
export class NameChecker {
  private budget = SEARCH_BUDGET;
  private readonly entities = new Map<string, NameWarning | undefined>();
  private readonly choices = new Map<string, string[] | undefined>();
  private readonly unions = new Map<string, NameWarning | undefined>();
  private readonly rules = new Map<string, TargetRule[]>();
  private readonly argumentWarnings = new Map<string, ReturnType<typeof sumWarning>>();
  private names: Set<string> | undefined;
  private withOwnFields: Action[] | undefined;

  /** Without a directory, as offline, entities aren't checked. `findRemembered` gives the names that policies remember. */
  constructor(
    private readonly vocabulary: Vocabulary,
    private readonly directory?: Directory,
    private readonly findRemembered: () => string[] = () => [],
  ) {}

  check(syntax: PolicyJson): NameWarning[] {
    const reads = readsOf(syntax);
    const { limit, approval, log } = conditionsIn(syntax);
    const found = [
      ...(approval?.by ?? []).map((approver) => this.checkApprover(approver)),
      limit?.sum === undefined ? undefined : this.checkSum(syntax, reads, limit.sum),
      ...(log?.arguments ?? []).map((name) => (name === '*' ? undefined : this.checkLogged(syntax, name))),
      ...referencesOf(syntax, reads).map(({ uid }) => this.checkEntity(uid)),
      ...reads.comparisons.map(({ path, text }) => this.checkValue(syntax, path, text)),
      ...reads.paths.map(({ path, has }) => this.checkArgument(syntax, has ? path.slice(0, -1) : path)),
    ];
    return [...new Map(found.filter((each) => each !== undefined).map((each) => [each.message, each])).values()];
  }

  private checkEntity(uid: EntityRef): NameWarning | undefined {
    const isTool = uid.type === TYPES.toolAction || uid.type === TYPES.tool;
    return cached(this.entities, formatRef(uid), () => (isTool ? this.checkTool(uid.id) : this.checkStored(uid)));
  }

  private checkTool(id: string): NameWarning | undefined {
    // MCP allows no colon in a tool's name, so that is a group, and Cedar reports an unknown group as an error.
    if (id.includes(':') || this.vocabulary.action({ type: TYPES.toolAction, id })) return undefined;
    const ids = [...this.vocabulary.actionsOf(TYPES.toolAction)!.keys()];
    const match = ids.find((each) => each.endsWith(`/${id}`)) ?? nearest(id, this.withinBudget(ids));
    const help = didYouMean(match) ?? 'check the spelling: the policy applies to calls of exactly this name';
    return { text: id, message: `the tool \`${id}\` is in no catalog`, help };
  }

  private checkStored(uid: EntityRef): NameWarning | undefined {
    const { directory, vocabulary } = this;
    const type = vocabulary.entityTypes.get(uid.type);
    if (!directory || !type || type.enum || uid.type === TYPES.target || directory.findNamed(uid)) return undefined;
    // With none of a type stored, they come from tokens or requests, or aren't imported yet. An agent must be stored.
    if (uid.type !== TYPES.agent && directory.namedIds(uid.type).next().done) return undefined;
    return this.notStored(uid, directory);
  }

  private notStored(uid: EntityRef, directory: Directory): NameWarning {
    const match = nearest(uid.id, this.withinBudget(directory.namedIds(uid.type)));
    const help = didYouMean(match) ?? 'ids match exactly, in letter case too; check the spelling, or import it';
    return { text: uid.id, message: `${formatRef(uid)} is not in the directory`, help };
  }

  private checkApprover(approver: string): NameWarning | undefined {
    const { directory } = this;
    const [, kind = '', id = ''] = /^(\w+):(.*)$/s.exec(approver) ?? [];
    const type = APPROVER_TYPES.get(kind);
    if (!directory || !type || directory.findNamed({ type, id })) return undefined;
    // Unlike a caller, an approver must be stored.
    const warning = cached(this.entities, approver, () => this.notStored({ type, id }, directory))!;
    return { ...warning, annotation: 'unless_approved', message: `the approver ${warning.message}` };
  }

  private checkSum(syntax: PolicyJson, reads: Reads, name: string): NameWarning | undefined {
    const someSuffice = picksTools(reads);
    const warning = cached(this.argumentWarnings, [syntax.action, name, someSuffice], () =>
      sumWarning(this.toolsInScope(syntax), name, someSuffice),
    );
    return warning && { ...warning, text: name, annotation: 'unless_within' };
  }

  private checkLogged(syntax: PolicyJson, name: string): NameWarning | undefined {
    const warning = cached(this.argumentWarnings, [syntax.action, name], () =>
      logWarning(this.toolsInScope(syntax), name),
    );
    return warning && { ...warning, text: name, annotation: 'unless_logged' };
  }

  private checkRemembered(syntax: PolicyJson, text: string): NameWarning | undefined {
    const names = (this.names ??= new Set(this.findRemembered()));
    if (names.has(text) || rememberedIn([syntax]).includes(text) || this.hasOwn(syntax, 'remembered')) return undefined;
    const help =
      didYouMean(nearest(text, this.withinBudget(names))) ??
      'add a forbid with @unless_remembered("as=…;for=…") for the calls to remember';
    return { text, message: `no active policy remembers ${JSON.stringify(text)}`, help };
  }

  /** Whether an action in scope declares this context field itself, so that its callers send it. */
  private hasOwn(syntax: PolicyJson, field: string): boolean {
    const actionScope = actionsInScope(syntax);
    this.withOwnFields ??= [...this.vocabulary.allActions()].filter(({ ownFields }) => ownFields.length > 0);
    return this.withOwnFields.some(
      ({ ownFields, ancestorSet }) =>
        ownFields.includes(field) && (actionScope?.some((uid) => ancestorSet.has(uid)) ?? true),
    );
  }

  private checkValue(syntax: PolicyJson, path: string[], text: string): NameWarning | undefined {
    const field = path.join('.');
    if (field === 'context.remembered') return this.checkRemembered(syntax, text);
    const message = `\`${field}\` never matches ${JSON.stringify(text)}`;
    if (field === 'resource.name' || field === 'resource.within') {
      const rules = text === '' ? [] : this.targetRules(syntax, path[1]!);
      const why = rules.length > 0 ? whyNoTargetHas(rules, path[1] as 'name' | 'within', text) : undefined;
      return why && { text, message: why.exception ? `${message}, unless ${why.exception}` : message, help: why.help };
    }
    const key = [field, syntax.action, field === 'principal.status' && isOnlyForAgents(syntax)];
    const choices =
      field === 'resource.operation'
        ? this.operations(syntax)
        : cached(this.choices, key, () => this.choicesFor(syntax, path));
    if (!choices || choices.includes(text)) return undefined;
    const shown = choices.filter(Boolean);
    const list = `${shown.slice(0, LISTED_CHOICES).join(', ')}${shown.length > LISTED_CHOICES ? ', …' : ''}`;
    const help =
      didYouMean(nearest(text, shown)) ?? (shown.length > 0 ? `it can be ${list}` : 'no tool in scope has any');
    return { text, message, help };
  }

  private checkArgument(syntax: PolicyJson, [variable, field, ...path]: string[]): NameWarning | undefined {
    if (variable !== 'context' || field !== 'input' || path.length === 0) return undefined;
    return cached(this.unions, [syntax.action, path], () => {
      for (const tool of this.toolsInScope(syntax)) {
        const warning = unionWarning(tool, path);
        if (warning) return { ...warning, isArgument: true };
      }
      return undefined;
    });
  }

  private operations(syntax: PolicyJson): string[] | undefined {
    const rules = this.targetRules(syntax, 'operation');
    return rules.length > 0 ? operationsOf(rules) : undefined;
  }

  /** The rules of the targets whose attribute a policy reads. None if it may read that of another type of resource. */
  private targetRules(syntax: PolicyJson, attribute: string): TargetRule[] {
    // The user's schema may have taken the attribute for its own values.
    if (!this.vocabulary.targetSlots.has(attribute)) return [];
    const isOfTarget = isOnlyFor(syntax, 'resource', TYPES.target) || this.belongsOnlyTo(TYPES.target, attribute);
    const kind = requiredKind(syntax);
    return cached(this.rules, [syntax.action, isOfTarget, kind], () => {
      const tools = this.toolsInScope(syntax);
      const isOnlyTools = actionsInScope(syntax)?.every(({ type }) => type === TYPES.toolAction);
      if (!isOfTarget && !(isOnlyTools && tools.every(({ namedTypes }) => namedTypes.length === 0))) return [];
      const rules = tools.flatMap(({ targetRules }) => targetRules);
      return rules.filter((rule) => kind === undefined || rule.kind === kind);
    });
  }

  private belongsOnlyTo(type: string, attribute: string): boolean {
    return [...this.vocabulary.entityTypes].every(
      ([name, { attributes }]) => name === type || !own(attributes, attribute),
    );
  }

  /** Every text that a field can have or hold. Undefined when that is open. */
  private choicesFor(syntax: PolicyJson, path: string[]): string[] | undefined {
    const field = path.join('.');
    const fromTools = (read: (tools: Tool[]) => string[] | undefined): string[] | undefined => {
      const tools = this.toolsInScope(syntax);
      const texts = tools.length > 0 ? read(tools) : undefined;
      return texts && [...new Set(texts)];
    };
    switch (field) {
      case 'principal.status':
        return isOnlyForAgents(syntax) ? AGENT_CHOICES.status : undefined;
      case 'principal.riskClassification':
      case 'resource.riskClassification':
        return this.belongsOnlyTo(TYPES.agent, path[1]!) ? AGENT_CHOICES.riskClassification : undefined;
      case 'resource.kind':
        if (!this.belongsOnlyTo(TYPES.target, 'kind')) return undefined;
        return fromTools((tools) => tools.flatMap(({ targets }) => targets).map(({ kind }) => kind));
      case 'context.found':
        return this.hasOwn(syntax, 'found') ? undefined : [...SENSITIVE_KINDS];
      case 'context.mcp.toolScope':
        return fromTools((tools) => ['', ...tools.map(({ scope }) => scope)]);
      case 'context.mcp.argKeys':
        return fromTools((tools) =>
          tools.every(({ listing }) => listing?.inputSchema) ? tools.flatMap(({ schema }) => schema.names) : undefined,
        );
    }
    if (field.startsWith('context.input.')) return fromTools((tools) => enumOf(tools, path.slice(2)));
    return FIXED_CHOICES.get(field);
  }

  private toolsInScope(syntax: PolicyJson): Tool[] {
    const actionScope = actionsInScope(syntax);
    const named = actionScope?.map((uid) => this.vocabulary.action(uid));
    if (named?.every((each) => each instanceof Tool)) return named;
    return this.vocabulary.tools.filter((tool) => !actionScope || actionScope.some((uid) => tool.ancestorSet.has(uid)));
  }

  private *withinBudget(ids: Iterable<string>): Iterable<string> {
    for (const id of ids) {
      if (this.budget-- <= 0) return;
      yield id;
    }
  }
}
