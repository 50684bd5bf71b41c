import { TYPES } from '#contracts';
import { entitiesIn, readsOf } from '../analysis/reads.js';
import type { Rule } from '../decision-result.js';
import type { Directory } from '../directory/directory.js';
import { UidMap, withAncestors, type EntityNode } from '../directory/entity-node.js';
import { toJson } from '../language/json.js';
import { childrenOf, conditionOf, entityLiteral, isVariable, itemsOf, split, type Expr } from '../language/syntax.js';
import { MapRecord } from '../language/values.js';
import type { CompiledPolicy } from '../policies/policy.js';
import { governs } from '../policies/rollout.js';
import type { Tool } from '../vocabulary/actions.js';

const READS = ['.', 'has', 'hasTag', 'getTag'];
const COMPARISONS = ['==', '!=', 'contains'];

/** All that some policies can see of a person. People with the same profile have the same access to the tools. */
export class PersonProfiles {
  private readonly actions = new UidMap<true>();
  /** The entities that a policy names, each with a number. */
  private readonly named = new UidMap<number>();
  private namedCount = 0;
  private readonly namedAncestors = new WeakMap<EntityNode, string>();
  private readonly attributes = new Set(['disabled']);
  private readonly partial: Rule[] = [];
  private readsTags = false;
  /** Set when a policy looks for the person in data, such as a list of owners. Then nobody is like anybody else. */
  private readsIdentity = false;

  constructor(
    private readonly directory: Directory,
    tools: Tool[],
  ) {
    for (const { node } of tools) for (const uid of withAncestors(node)) this.actions.set(uid, true);
  }

  /** Add every policy before the first profile is made. */
  add({ rule, source: { syntax }, principal, action }: CompiledPolicy): void {
    if (!principal.admitsType(TYPES.human) || action.entities?.every((uid) => !this.actions.get(uid))) return;
    const { entities, attributes } = readsOf(syntax);
    const inScope = [...entitiesIn(syntax.principal), ...entitiesIn(syntax.resource)];
    for (const uid of [...inScope, ...entities.map((each) => each.uid)]) {
      if (this.named.get(uid) === undefined) this.named.set(uid, this.namedCount++);
    }
    for (const name of attributes) this.attributes.add(name);
    if (rule.enforcementMode === 'PARTIAL') this.partial.push(rule);
    const condition = conditionOf(syntax);
    if (condition) this.visit(condition);
  }

  /** Undefined for a person whose access has to be worked out alone. */
  of(person: EntityNode): string | undefined {
    if (this.readsIdentity || this.named.get(person) !== undefined) return undefined;
    const groups = new Set(person.parents.map((parent) => this.namedAncestorsOf(parent)));
    groups.delete('');
    const values = [...this.attributes].map((name) => person.stored(name));
    if (this.readsTags) values.push(person.tags && new MapRecord(person.tags));
    return JSON.stringify([
      [...groups].sort(),
      values.map((value) => (value === undefined ? null : toJson(value))),
      this.partial.map((rule) => governs(rule, person)),
    ]);
  }

  private namedAncestorsOf(parent: EntityNode): string {
    let numbers = this.namedAncestors.get(parent);
    if (numbers === undefined) {
      const lineage = withAncestors(this.directory.findNamed(parent) ?? parent);
      this.namedAncestors.set(parent, (numbers = lineage.flatMap((uid) => this.named.get(uid) ?? []).join()));
    }
    return numbers;
  }

  /** In a tool list the resource can be the caller, so both variables stand for the person. */
  private visit(expr: Expr): void {
    const isPerson = (each: Expr): boolean => isVariable(each, 'principal') || isVariable(each, 'resource');
    const isLiteral = (each: Expr): boolean => itemsOf(each).every((item) => entityLiteral(item));
    this.readsIdentity ||= isPerson(expr);
    const [operator] = split(expr);
    this.readsTags ||= operator === 'hasTag' || operator === 'getTag';
    const operands = childrenOf(expr);
    if (COMPARISONS.includes(operator) && operands.every((each) => isPerson(each) || isLiteral(each))) return;
    const [first, ...rest] = operands;
    const isTest = READS.includes(operator) || ((operator === 'in' || operator === 'is') && rest.every(isLiteral));
    for (const operand of isTest && isPerson(first!) ? rest : operands) this.visit(operand);
  }
}
