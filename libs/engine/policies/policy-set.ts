import type { EntityView } from '../directory/entity-view.js';
import { isMissingTarget, TruncatedTarget } from '../directory/target-node.js';
import type { Environment } from '../language/compiler.js';
import { indexKey } from '../language/text.js';
import { byPriority } from '../combine.js';
import type { Rule } from '../decision-result.js';
import { FilteredMap } from './filtered-map.js';
import { CompiledPolicy, type PolicySource } from './policy.js';

/** The call that the index is searched for. */
type IndexQuery = Omit<Environment, 'context'> & { readonly entities: EntityView };

const LEVELS = ['action', 'principal', 'resource'] as const;
const SORTED_BY_INSERTION = 16;
/** Up to this size, an ancestor set is always walked, whatever the size of the branch. */
const FEW_ANCESTORS = 16;

function inOrder(a: CompiledPolicy, b: CompiledPolicy): number {
  return byPriority(a.rule, b.rule);
}

/** A level of the index. It branches on a hash of the id alone: the scope is tested in full afterwards. */
class IndexNode {
  /** For policies that name no entity at this level. */
  private open: IndexNode | undefined = undefined;
  private byKey: FilteredMap<IndexNode> | undefined = undefined;
  /** Those that name none at this level or any later one. */
  private policies: Set<CompiledPolicy> | undefined = undefined;
  /** The same in order, until they change. */
  private ordered: CompiledPolicy[] | undefined = undefined;

  add(policy: CompiledPolicy, depth: number): void {
    if (endsAt(policy, depth)) {
      (this.policies ??= new Set()).add(policy);
      this.ordered = undefined;
      return;
    }
    const keys = keysAt(policy, depth);
    if (!keys) (this.open ??= new IndexNode()).add(policy, depth + 1);
    for (const key of keys ?? []) {
      this.byKey ??= new FilteredMap();
      (this.byKey.get(key) ?? this.byKey.add(key, new IndexNode())).add(policy, depth + 1);
    }
  }

  /** Returns whether the branch is now empty. */
  remove(policy: CompiledPolicy, depth: number): boolean {
    if (endsAt(policy, depth)) {
      if (this.policies?.delete(policy) && this.policies.size === 0) this.policies = undefined;
      this.ordered = undefined;
    } else {
      const keys = keysAt(policy, depth);
      if (!keys && this.open?.remove(policy, depth + 1)) this.open = undefined;
      for (const key of keys ?? []) if (this.byKey?.get(key)?.remove(policy, depth + 1)) this.byKey.delete(key);
      if (this.byKey?.size === 0) this.byKey = undefined;
    }
    return !this.open && !this.byKey && !this.policies;
  }

  collect(query: IndexQuery, depth: number, found: CompiledPolicy[]): void {
    if (this.policies) {
      this.ordered ??= [...this.policies].sort(inOrder);
      for (const policy of this.ordered) found.push(policy);
    }
    this.open?.collect(query, depth + 1, found);
    const { byKey } = this;
    if (!byKey) return;
    const uid = depth === 0 ? query.action : depth === 1 ? query.principal : query.resource;
    const ancestorSetsOf = uid && query.entities.ancestorSetsOf(uid);
    if (!ancestorSetsOf) {
      for (const branch of byKey.values()) branch.collect(query, depth + 1, found);
      return;
    }
    if (ancestorSetsOf[0]?.start !== uid) byKey.find(indexKey(uid.id))?.collect(query, depth + 1, found);
    for (const ancestorSet of ancestorSetsOf) {
      // Walks the smaller of the two, so that neither many policies nor a deep hierarchy is slow.
      if (ancestorSet.keys.length <= Math.max(byKey.size, FEW_ANCESTORS)) {
        for (const key of ancestorSet.keys) byKey.find(key)?.collect(query, depth + 1, found);
      } else {
        for (const [key, branch] of byKey) if (ancestorSet.hasKey(key)) branch.collect(query, depth + 1, found);
      }
    }
  }
}

function keysAt(policy: CompiledPolicy, depth: number): number[] | undefined {
  return policy[LEVELS[depth]!].entities?.map(({ id }) => indexKey(id));
}

function endsAt(policy: CompiledPolicy, depth: number): boolean {
  return LEVELS.slice(depth).every((level) => !policy[level].entities);
}

/** Orders by priority, and drops repeats. The few candidates of most calls are not worth a call to `sort`. */
function putInOrder(policies: CompiledPolicy[]): CompiledPolicy[] {
  if (policies.length > SORTED_BY_INSERTION) policies.sort(inOrder);
  let count = 0;
  for (const policy of policies) {
    let at = count;
    while (at > 0 && inOrder(policies[at - 1]!, policy) > 0) at--;
    if (at > 0 && policies[at - 1] === policy) continue;
    for (let moved = count++; moved > at; moved--) policies[moved] = policies[moved - 1]!;
    policies[at] = policy;
  }
  return count < policies.length ? policies.slice(0, count) : policies;
}

/** The policies, with the ACTIVE ones indexed by action, principal and resource. Changed in place between decisions. */
export class PolicySet {
  private readonly byId = new Map<string, CompiledPolicy>();
  private readonly index = new IndexNode();

  get size(): number {
    return this.byId.size;
  }

  put(source: PolicySource): void {
    this.insert(new CompiledPolicy(source));
  }

  delete(id: string): void {
    const policy = this.byId.get(id);
    if (policy?.source.status === 'ACTIVE') this.index.remove(policy, 0);
    this.byId.delete(id);
  }

  get(id: string): PolicySource | undefined {
    return this.byId.get(id)?.source;
  }

  ruleOf(id: string): Rule | undefined {
    return this.byId.get(id)?.rule;
  }

  /** A copy to change without touching this one. The compiled policies are shared. */
  fork(): PolicySet {
    const copy = new PolicySet();
    for (const policy of this.byId.values()) copy.insert(policy);
    return copy;
  }

  *active(): Iterable<CompiledPolicy> {
    for (const policy of this.byId.values()) if (policy.source.status === 'ACTIVE') yield policy;
  }

  /** The ACTIVE policies whose scope may match, by priority and then id. None whose scope matches is left out. */
  candidates(query: IndexQuery): CompiledPolicy[] {
    const isTruncated = query.resource instanceof TruncatedTarget;
    if (isTruncated || isMissingTarget(query.resource)) {
      const { hasStoredTargets, targetSlots } = query.entities;
      const view = { hasStoredTargets, targetSlots };
      return this.candidates({ ...query, resource: undefined }).map((each) => each.forUnknownTarget(view, isTruncated));
    }
    const found: CompiledPolicy[] = [];
    this.index.collect(query, 0, found);
    return found.length < 2 ? found : putInOrder(found);
  }

  private insert(policy: CompiledPolicy): void {
    this.delete(policy.rule.id);
    this.byId.set(policy.rule.id, policy);
    if (policy.source.status === 'ACTIVE') this.index.add(policy, 0);
  }
}
