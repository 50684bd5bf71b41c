import type { Lineage } from '../directory/node.js';
import type { World } from '../directory/world.js';
import type { Uid } from '../language/values.js';
import { byPriority } from '../combine.js';
import { CompiledPolicy, type PolicySource } from './policy.js';

/** The call that the index is searched for. */
export interface Query {
  readonly principal: Uid;
  readonly action: Uid;
  readonly resource: Uid | undefined;
  readonly entities: World;
}

const LEVELS = ['principal', 'resource', 'action'] as const;
const SORTED_BY_INSERTION = 16;

/** A level of the index. It branches on ids alone: the scope is tested in full afterwards. */
class Branch {
  /** For policies that name no entity at this level. */
  open: Branch | undefined = undefined;
  byId: Map<string, Branch> | undefined = undefined;
  /** At the last level. */
  policies: Set<CompiledPolicy> | undefined = undefined;

  add(policy: CompiledPolicy, depth: number): void {
    const level = LEVELS[depth];
    if (!level) return void (this.policies ??= new Set()).add(policy);
    const { entities } = policy[level];
    if (!entities) return (this.open ??= new Branch()).add(policy, depth + 1);
    for (const { id } of entities) {
      this.byId ??= new Map();
      if (!this.byId.has(id)) this.byId.set(id, new Branch());
      this.byId.get(id)!.add(policy, depth + 1);
    }
  }

  /** Returns whether the branch is now empty. */
  remove(policy: CompiledPolicy, depth: number): boolean {
    const level = LEVELS[depth];
    if (!level) return this.policies!.delete(policy) && this.policies!.size === 0;
    const { entities } = policy[level];
    if (!entities && this.open?.remove(policy, depth + 1)) this.open = undefined;
    for (const { id } of entities ?? []) if (this.byId?.get(id)?.remove(policy, depth + 1)) this.byId.delete(id);
    if (this.byId?.size === 0) this.byId = undefined;
    return !this.open && !this.byId;
  }

  collect(query: Query, depth: number, found: CompiledPolicy[]): void {
    if (this.policies) {
      for (const policy of this.policies) found.push(policy);
      return;
    }
    this.open?.collect(query, depth + 1, found);
    const { byId } = this;
    if (!byId) return;
    const uid = depth === 0 ? query.principal : depth === 1 ? query.resource : query.action;
    const ancestry = uid && query.entities.ancestry(uid);
    if (!ancestry) {
      for (const branch of byId.values()) branch.collect(query, depth + 1, found);
      return;
    }
    byId.get(uid.id)?.collect(query, depth + 1, found);
    for (const lineage of ancestry) this.collectWithin(lineage, uid, query, depth + 1, found);
  }

  /** Walks whichever is smaller, so that neither many policies nor a deep hierarchy is slow. */
  private collectWithin({ typesById }: Lineage, uid: Uid, query: Query, depth: number, found: CompiledPolicy[]): void {
    const byId = this.byId!;
    for (const id of (typesById.size < byId.size ? typesById : byId).keys()) {
      if (id !== uid.id && typesById.has(id)) byId.get(id)?.collect(query, depth, found);
    }
  }
}

/** Orders by priority and drops repeats, in place. The few candidates of most calls are not worth a call to `sort`. */
function putInOrder(policies: CompiledPolicy[]): CompiledPolicy[] {
  if (policies.length > SORTED_BY_INSERTION) return [...new Set(policies)].sort((a, b) => byPriority(a.rule, b.rule));
  const ordered: CompiledPolicy[] = [];
  for (const policy of policies) {
    if (ordered.includes(policy)) continue;
    let at = ordered.length;
    for (; at > 0 && byPriority(ordered[at - 1]!.rule, policy.rule) > 0; at--) ordered[at] = ordered[at - 1]!;
    ordered[at] = policy;
  }
  return ordered;
}

/** The policies, with the ACTIVE ones indexed by principal, resource and action. Changed in place between decisions. */
export class PolicySet {
  private readonly byId = new Map<string, CompiledPolicy>();
  private readonly index = new Branch();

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
  candidates(query: Query): CompiledPolicy[] {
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
