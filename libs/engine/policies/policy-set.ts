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

const LEVELS = ['action', 'principal', 'resource'] as const;
const SORTED_BY_INSERTION = 16;

/** Where a policy is, or belongs, in a list that is in order. */
function placeOf({ rule }: CompiledPolicy, policies: CompiledPolicy[]): number {
  let [low, high] = [0, policies.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (byPriority(policies[middle]!.rule, rule) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A level of the index. It branches on ids alone: the scope is tested in full afterwards. */
class Branch {
  /** For policies that name no entity at this level. */
  open: Branch | undefined = undefined;
  byId: Map<string, Branch> | undefined = undefined;
  /** Those that name none at this level or any later one, in order. */
  policies: CompiledPolicy[] = [];

  add(policy: CompiledPolicy, depth: number): void {
    if (endsAt(policy, depth)) {
      const at = placeOf(policy, this.policies);
      if (this.policies[at] !== policy) this.policies.splice(at, 0, policy);
      return;
    }
    const { entities } = policy[LEVELS[depth]!];
    if (!entities) (this.open ??= new Branch()).add(policy, depth + 1);
    for (const { id } of entities ?? []) {
      this.byId ??= new Map();
      if (!this.byId.has(id)) this.byId.set(id, new Branch());
      this.byId.get(id)!.add(policy, depth + 1);
    }
  }

  /** Returns whether the branch is now empty. */
  remove(policy: CompiledPolicy, depth: number): boolean {
    if (endsAt(policy, depth)) {
      const at = placeOf(policy, this.policies);
      if (this.policies[at] === policy) this.policies.splice(at, 1);
    } else {
      const { entities } = policy[LEVELS[depth]!];
      if (!entities && this.open?.remove(policy, depth + 1)) this.open = undefined;
      for (const { id } of entities ?? []) if (this.byId?.get(id)?.remove(policy, depth + 1)) this.byId.delete(id);
      if (this.byId?.size === 0) this.byId = undefined;
    }
    return !this.open && !this.byId && this.policies.length === 0;
  }

  collect(query: Query, depth: number, found: CompiledPolicy[]): void {
    for (const policy of this.policies) found.push(policy);
    this.open?.collect(query, depth + 1, found);
    const { byId } = this;
    if (!byId) return;
    const uid = depth === 0 ? query.action : depth === 1 ? query.principal : query.resource;
    const ancestry = uid && query.entities.ancestry(uid);
    if (!ancestry) {
      for (const branch of byId.values()) branch.collect(query, depth + 1, found);
      return;
    }
    if (ancestry[0]?.ids[0] !== uid.id) byId.get(uid.id)?.collect(query, depth + 1, found);
    for (const { ids, typesById } of ancestry) {
      // Walks the smaller of the two, so that neither many policies nor a deep hierarchy is slow.
      if (ids.length <= byId.size) for (const id of ids) byId.get(id)?.collect(query, depth + 1, found);
      else for (const [id, branch] of byId) if (typesById.has(id)) branch.collect(query, depth + 1, found);
    }
  }
}

function endsAt(policy: CompiledPolicy, depth: number): boolean {
  return LEVELS.slice(depth).every((level) => !policy[level].entities);
}

/** Orders by priority, and drops repeats. The few candidates of most calls are not worth a call to `sort`. */
function putInOrder(policies: CompiledPolicy[]): CompiledPolicy[] {
  if (policies.length > SORTED_BY_INSERTION) policies.sort((a, b) => byPriority(a.rule, b.rule));
  let count = 0;
  for (const policy of policies) {
    let at = count;
    while (at > 0 && byPriority(policies[at - 1]!.rule, policy.rule) > 0) at--;
    if (at > 0 && policies[at - 1] === policy) continue;
    for (let moved = count++; moved > at; moved--) policies[moved] = policies[moved - 1]!;
    policies[at] = policy;
  }
  if (count < policies.length) policies.length = count;
  return policies;
}

/** The policies, with the ACTIVE ones indexed by action, principal and resource. Changed in place between decisions. */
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
