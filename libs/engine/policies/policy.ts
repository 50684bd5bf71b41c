import type { Obligation, PolicyStatus } from '#contracts';
import { failsClosed } from '../combine.js';
import { compile, type Environment, type Evaluator } from '../language/compiler.js';
import { uidOf } from '../language/json.js';
import type { Entities } from '../language/operators.js';
import { CAN_HOLD, compilePartial, type PartialEvaluator } from '../language/partial-compiler.js';
import { conditionOf, type PolicyJson } from '../language/syntax.js';
import { intern } from '../language/text.js';
import { asBoolean, EvaluationError, sameUid, WITHHELD, type Uid } from '../language/values.js';
import type { PolicyFinding, Rule } from '../decision-result.js';
import { parseSafeguard } from '../safeguards/annotations.js';
import { forMissingTarget, type TargetView } from './missing-target.js';
import { parseObligations } from './obligations.js';

export interface PolicySource extends Omit<Rule, 'effect' | 'obligations' | 'message' | 'safeguard'> {
  status: PolicyStatus;
  syntax: PolicyJson;
}

/** What a policy's scope asks of the principal, the action or the resource. */
export class ScopeConstraint {
  readonly type: string | undefined;
  /** It must be one of these, or with `inherits`, in one. */
  readonly entities: readonly Uid[] | undefined;
  readonly inherits: boolean;

  constructor(json: PolicyJson['principal' | 'action']) {
    const named = json.op === 'is' ? json.in : json.op === 'All' ? undefined : json;
    if (named && 'slot' in named) throw new Error('a template cannot be evaluated');
    this.type = json.op === 'is' ? intern(json.entity_type) : undefined;
    this.entities = named && ('entities' in named ? named.entities : [named.entity]).map(uidOf);
    this.inherits = json.op !== '==';
  }

  admitsType(type: string): boolean {
    return this.type === undefined || this.type === type;
  }

  admits(uid: Uid, entities: Entities): boolean {
    if (!this.admitsType(uid.type)) return false;
    if (!this.entities) return true;
    for (const named of this.entities) if (this.inherits ? entities.isIn(uid, named) : sameUid(uid, named)) return true;
    return false;
  }
}

const ALWAYS: Evaluator = () => true;
const MAX_SHARED = 4096;
const shared = new Map<string, ScopeConstraint>();

/** Most scopes repeat a few constraints. One object for each stays in the processor's cache. */
function constraintOf(json: PolicyJson['principal' | 'action']): ScopeConstraint {
  const key = JSON.stringify(json);
  if (shared.size >= MAX_SHARED) shared.clear();
  if (!shared.has(key)) shared.set(key, new ScopeConstraint(json));
  return shared.get(key)!;
}

function permitTerms({ id, syntax }: PolicySource): Pick<Rule, 'obligations' | 'message' | 'safeguard'> {
  const { obligations, errors } = parseObligations(id, syntax.annotations);
  // Saving refuses these. Should one get here, no gate can meet it, so the call is refused.
  const malformed: Obligation = { type: 'MALFORMED', params: {}, mandatory: true, policyId: id };
  return { obligations: errors.length === 0 ? obligations : [malformed] };
}

function forbidTerms({ id, version, syntax }: PolicySource): Pick<Rule, 'obligations' | 'message' | 'safeguard'> {
  const message = syntax.annotations?.message?.trim() || undefined;
  const { conditions, obligations, errors } = parseSafeguard(id, syntax.annotations);
  // Saving refuses errors. Should one get here, the policy stays the plain forbid that Cedar reads.
  if (!conditions || errors.length > 0) return { obligations: [], message };
  return { obligations, message, safeguard: { policyId: id, version, message, ...conditions } };
}

function ruleOf(source: PolicySource): Rule {
  const { id, version, priority, enforcementMode, percentage } = source;
  const { effect } = source.syntax;
  const { obligations, message, safeguard } = effect === 'permit' ? permitTerms(source) : forbidTerms(source);
  return { id, version, effect, priority, enforcementMode, percentage, obligations, message, safeguard };
}

/** A policy ready to evaluate. Its condition is compiled on first use, so a large store loads quickly. */
export class CompiledPolicy {
  readonly rule: Rule;
  readonly principal: ScopeConstraint;
  readonly action: ScopeConstraint;
  readonly resource: ScopeConstraint;
  private condition: Evaluator | undefined = undefined;
  private partialCondition: PartialEvaluator | undefined = undefined;
  private forUnknown: (TargetView & { isTruncated: boolean; policy: CompiledPolicy }) | undefined = undefined;

  /** `rule` is given for another form of the same policy, so that its obligations and conditions stay the same objects. */
  constructor(
    readonly source: PolicySource,
    rule?: Rule,
  ) {
    const { syntax } = source;
    this.rule = rule ?? ruleOf(source);
    this.principal = constraintOf(syntax.principal);
    this.action = constraintOf(syntax.action);
    this.resource = constraintOf(syntax.resource);
  }

  /** The form of this policy that decides a target which the call left out, or whose value the log didn't keep. */
  forUnknownTarget(view: TargetView, isTruncated: boolean): CompiledPolicy {
    const { hasStoredTargets, targetSlots } = view;
    const known = this.forUnknown;
    const isCurrent = known?.targetSlots === targetSlots && known.hasStoredTargets === hasStoredTargets;
    if (isCurrent && known.isTruncated === isTruncated) return known.policy;
    // The scope stays for a truncated target: partial evaluation allows that it may or may not match.
    const syntax = forMissingTarget(this.source.syntax, view, failsClosed(this.rule) && !isTruncated);
    const policy = new CompiledPolicy({ ...this.source, syntax }, this.rule);
    this.forUnknown = { hasStoredTargets, targetSlots, isTruncated, policy };
    return policy;
  }

  inScope({ principal, action, resource, entities }: Environment): boolean {
    return (
      this.principal.admits(principal, entities) &&
      this.resource.admits(resource!, entities) &&
      this.action.admits(action, entities)
    );
  }

  /** The result of the conditions, for a call that is in scope. */
  evaluate(environment: Environment): PolicyFinding['result'] {
    if (!this.condition) {
      const condition = conditionOf(this.source.syntax);
      this.condition = condition ? compile(condition) : ALWAYS;
    }
    try {
      return asBoolean(this.condition(environment)) ? 'HELD' : 'NOT_HELD';
    } catch (failure) {
      if (failure instanceof EvaluationError) return failure === WITHHELD ? 'UNKNOWN' : 'ERROR';
      throw failure;
    }
  }

  /** The same where data is withheld: the bits of each result that the conditions could have. */
  evaluatePartially(environment: Environment): number {
    if (!this.partialCondition) {
      const condition = conditionOf(this.source.syntax);
      this.partialCondition = condition ? compilePartial(condition) : () => CAN_HOLD;
    }
    return this.partialCondition(environment);
  }
}
