import { isEnforced, MCP_DEFAULTS, type EntityRef, type McpContext } from '#contracts';
import { findAction } from '../calls/prepare.js';
import { failsClosed } from '../combine.js';
import type { Admission, Rule } from '../decision-result.js';
import { UidMap, withAncestors } from '../directory/entity-node.js';
import { CAN_ERR, CAN_HOLD } from '../language/partial-compiler.js';
import { RecordValue, WITHHELD, type Uid, type Value } from '../language/values.js';
import { conditionKey, readsRemembered } from '../partial-evaluation/policy-traits.js';
import type { PossibleResults } from '../partial-evaluation/possible-results.js';
import { PartlyWithheldMcp, WithheldEntityView } from '../partial-evaluation/withheld.js';
import { PolicySet } from '../policies/policy-set.js';
import type { CompiledPolicy } from '../policies/policy.js';
import type { Snapshot } from '../snapshot.js';
import { Tool } from '../vocabulary/actions.js';

/** Something before a change, and after it. */
export type Pair<Item> = readonly [before: Item, after: Item];

export function mapPair<From, To>([before, after]: Pair<From>, map: (item: From, side: 0 | 1) => To): Pair<To> {
  return [map(before, 0), map(after, 1)];
}

/** What many logged calls have in common. */
export interface CallShape {
  actionType: string;
  action: string;
  principalType: string;
  /** Undefined when a resource could be of any type. */
  resourceTypes?: string[];
  /** The fields of `mcp` that the caller sent, as far as they are known. */
  mcp: Partial<McpContext>;
}

/** Two sets of policies, and what follows from their difference for any call. */
export class PolicyChange {
  /** On each side, the enforced policies that the other side lacks, or has in a form that can decide differently. */
  readonly differing: Pair<PolicySet>;
  readonly changed: CompiledPolicy[];
  /** The enforced policies of both sides. */
  readonly enforced: CompiledPolicy[];
  /** The longest time for which a call leaves state that bears on the change. 0 when no state does. */
  readonly stateWindowMs: number;
  /** Whether calls have to be given the names that earlier ones left. */
  readonly tracksNames: boolean;
  /** The names that the changed policies remember. */
  readonly changedNames: ReadonlySet<string>;
  /** The arguments that budgets add up. */
  readonly sums: string[];
  /** The changed policies, and those that carry the change on to other calls through state. */
  private readonly watched: CompiledPolicy[];

  constructor(
    readonly snapshot: Omit<Snapshot, 'policies'>,
    readonly policies: Pair<PolicySet>,
  ) {
    const enforced = mapPair(policies, (set) => [...set.active()].filter(({ source }) => isEnforced(source)));
    const byId = mapPair(enforced, (list) => new Map(list.map((policy) => [policy.rule.id, policy])));
    this.differing = mapPair(enforced, (list, side) => {
      const set = new PolicySet();
      for (const policy of list) if (!decidesAlike(policy, byId[1 - side]!.get(policy.rule.id))) set.put(policy.source);
      return set;
    });
    this.changed = this.differing.flatMap((set) => [...set.active()]);
    this.enforced = [...enforced[0], ...enforced[1].filter((policy) => policy !== byId[0].get(policy.rule.id))];
    this.changedNames = new Set(this.changed.flatMap(({ rule }) => rule.safeguard?.memory?.name ?? []));

    const limits = this.enforced.filter(({ rule }) => rule.safeguard?.limit);
    const writers = this.enforced.filter(({ rule }) => rule.safeguard?.memory);
    const readers = writers.length > 0 ? this.enforced.filter(({ source }) => readsRemembered(source.syntax)) : [];
    const stateful = readers.length > 0 ? [...limits, ...writers, ...readers] : limits;
    const inPlay = this.shareAnAction(this.changed, stateful) ? stateful : [];
    this.stateWindowMs = inPlay.reduce((longest, { rule }) => Math.max(longest, windowOf(rule)), 0);
    this.tracksNames = inPlay.length > 0 && readers.length > 0;
    this.sums = [...new Set(limits.flatMap(({ rule }) => rule.safeguard!.limit!.sum ?? []))];
    this.watched = [...this.changed, ...inPlay];
  }

  /** The only principals whose calls need deciding again, if the policies' scopes name them all. */
  get principalIds(): string[] | undefined {
    const scopes = this.watched.map(({ principal }) => principal);
    if (scopes.some(({ entities, inherits }) => !entities || inherits)) return undefined;
    return [...new Set(scopes.map(({ entities }) => entities![0]!.id))];
  }

  /** False if no call of this shape needs deciding again. */
  concerns({ actionType, action: id, principalType, resourceTypes, mcp }: CallShape): boolean {
    const { directory, vocabulary } = this.snapshot;
    const action = findAction(vocabulary, actionType, id);
    const entities = new WithheldEntityView(directory, vocabulary, 0);
    const environment = {
      get principal(): Uid {
        throw WITHHELD;
      },
      action: action.uid,
      resource: undefined,
      context: new McpOnlyContext(action instanceof Tool ? { ...factsOf(action), ...mcp } : mcp),
      entities,
    };
    return this.watched.some(
      (policy) =>
        policy.action.admits(action.uid, entities) &&
        policy.principal.admitsType(principalType) &&
        (resourceTypes?.some((type) => policy.resource.admitsType(type)) ?? true) &&
        (policy.rule.effect === 'permit' || (policy.evaluatePartially(environment) & (CAN_HOLD | CAN_ERR)) !== 0),
    );
  }

  /**
   * Whether the changed policies themselves can make a call's verdicts differ. `resultsIn` gives the call's possible
   * results under some policies of one side.
   */
  touches(call: Admission, resultsIn: (policies: PolicySet, side: 0 | 1) => PossibleResults[][]): boolean {
    if (call.refusal) return false;
    const [before, after] = mapPair(this.differing, (set, side) => (set.size === 0 ? NONE : resultsIn(set, side)));
    const counts = (possible: PossibleResults): boolean => canCount(possible, call);
    for (let index = 0; index < Math.max(before.length, after.length); index++) {
      const [was, is] = [before[index]?.filter(counts) ?? [], after[index]?.filter(counts) ?? []];
      if (was.length !== is.length || was.some(({ rule }, at) => !this.hasSameMeaning(rule, is[at]!.rule))) return true;
    }
    return false;
  }

  private hasSameMeaning(before: Rule, after: Rule): boolean {
    const [was, is] = mapPair([before, after], ({ id }, side) => conditionKey(this.policies[side].get(id)!.syntax));
    return was === is && termsOf(before) === termsOf(after);
  }

  private shareAnAction(some: CompiledPolicy[], others: CompiledPolicy[]): boolean {
    if (some.length === 0 || others.length === 0) return false;
    const named = mapPair([some, others], actionsNamedBy);
    const [first, second] = named;
    if (!first || !second || [...first.values()].some((uid) => second.get(uid))) return true;
    return [...this.snapshot.vocabulary.allActions()].some(({ node }) => {
      const lineage = withAncestors(node);
      return named.every((uids) => lineage.some((uid) => uids!.get(uid)));
    });
  }
}

const NONE: PossibleResults[][] = [];

/** The actions and groups in the policies' scopes. Undefined if one of them is for every action. */
export function actionsNamedBy(policies: CompiledPolicy[]): UidMap<EntityRef> | undefined {
  const named = new UidMap<EntityRef>();
  for (const { action } of policies) {
    if (!action.entities) return undefined;
    for (const uid of action.entities) named.set(uid, uid);
  }
  return named;
}

/** A permit that doesn't hold still takes away what is allowed by default. */
function canCount({ rule, results }: PossibleResults, { allowedByDefault }: Admission): boolean {
  if (results & CAN_HOLD || (results & CAN_ERR && failsClosed(rule))) return true;
  return rule.effect === 'permit' && allowedByDefault;
}

function windowOf({ safeguard }: Rule): number {
  return Math.max(safeguard?.limit?.perMs ?? 0, safeguard?.memory?.forMs ?? 0);
}

const terms = new WeakMap<Rule, string>();

/** What the policy does to a call for which it holds. */
function termsOf(rule: Rule): string {
  const { id, effect, obligations, safeguard } = rule;
  const conditions = safeguard && [safeguard.limit, safeguard.approval, safeguard.memory];
  if (!terms.has(rule)) terms.set(rule, JSON.stringify([id, effect, obligations, conditions]));
  return terms.get(rule)!;
}

export function shareOf({ enforcementMode, percentage }: Rule): number {
  return enforcementMode === 'FULL' ? 100 : (percentage ?? 0);
}

function decidesAlike(policy: CompiledPolicy, other: CompiledPolicy | undefined): boolean {
  if (!other || other === policy) return other === policy;
  return (
    shareOf(policy.rule) === shareOf(other.rule) &&
    termsOf(policy.rule) === termsOf(other.rule) &&
    conditionKey(policy.source.syntax) === conditionKey(other.source.syntax)
  );
}

export function factsOf({ node, scope, readOnly, destructive }: Tool): Partial<McpContext> {
  return { toolName: node.id, toolScope: scope, readOnly, destructive };
}

/** A context of which only some fields of `mcp` are known. */
export class McpOnlyContext extends RecordValue {
  private readonly mcp: RecordValue;

  constructor(known: Partial<McpContext>) {
    super();
    const withheld = Object.keys(MCP_DEFAULTS).filter((name) => known[name as keyof McpContext] === undefined);
    this.mcp = new PartlyWithheldMcp({ ...MCP_DEFAULTS, ...known }, withheld);
  }

  get(name: string): Value {
    if (name === 'mcp') return this.mcp;
    throw WITHHELD;
  }

  names(): never {
    throw WITHHELD;
  }
}
