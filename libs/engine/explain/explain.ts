import type { DecisionRequest, Entity, EntityRef, Json, JsonObject, PolicyResult } from '#contracts';
import { prepare, type EvaluationContext } from '../calls/prepare.js';
import { decidePrepared } from '../decide.js';
import { refOf } from '../language/json.js';
import { conditionOf, type Expr, type PolicyJson } from '../language/syntax.js';
import { EvaluationError, Unreadable } from '../language/values.js';
import type { PolicyFinding, DecisionResult } from '../decision-result.js';
import type { PolicySet } from '../policies/policy-set.js';
import type { Snapshot } from '../snapshot.js';
import { decidingTerm } from './deciding-term.js';
import { describeValue, RecordingEntityView } from './recording-view.js';

/** How many policies out of scope are also checked against cedar-wasm. All would be too slow in a large store. */
const MAX_OUT_OF_SCOPE = 100;

export interface ExplainedFinding extends PolicyFinding {
  result: PolicyResult;
  /** Absent when the policy has no condition. */
  decidedBy?: { expr: Expr; value?: boolean; operands: { expr: Expr; value: Json }[] };
  error?: string;
}

interface EngineResult {
  id: string;
  syntax: PolicyJson;
  result: PolicyResult;
}

/** One resource of a call. */
export interface ExplainedResource {
  resource: EntityRef;
  findings: ExplainedFinding[];
  /** The same question in plain Cedar, and the engine's answers. Policies that read something unreadable are left out. */
  request: { principal: EntityRef; action: EntityRef; resource: EntityRef; context: JsonObject; entities: Entity[] };
  results: EngineResult[];
}

export interface Explanation {
  outcome: DecisionResult;
  context: JsonObject;
  evaluations: ExplainedResource[];
}

type Rename = (name: string) => string;

function explainResource(
  evaluation: EvaluationContext,
  found: PolicyFinding[],
  policies: PolicySet,
): Pick<ExplainedResource, 'findings' | 'results'> {
  const results: EngineResult[] = [];
  const sources = new Map(policies.candidates(evaluation).map(({ source }) => [source.id, source]));
  const findings = found.map((finding) => {
    const explained = { ...finding } as ExplainedFinding;
    const { id, syntax } = sources.get(finding.rule.id)!;
    const condition = conditionOf(syntax);
    const deciding = condition && decidingTerm(condition, evaluation);
    if (!(deciding?.result instanceof Unreadable)) results.push({ id, syntax, result: explained.result });
    if (!deciding) return explained;
    const { expr, result } = deciding;
    const operands = deciding.operands.map(({ expr, value }) => ({ expr, value: describeValue(value) }));
    if (result instanceof EvaluationError)
      return { ...explained, decidedBy: { expr, operands }, error: result.message };
    return { ...explained, decidedBy: { expr, value: result, operands } };
  });

  return { findings, results };
}

/** Found without the index, so that a policy which the index missed is checked as well. */
function* unmatchedResults(
  evaluation: EvaluationContext,
  found: PolicyFinding[],
  policies: PolicySet,
): Iterable<EngineResult> {
  const ids = new Set(found.map(({ rule }) => rule.id));
  let outOfScope = 0;
  for (const policy of policies.active()) {
    const { id, syntax } = policy.source;
    if (ids.has(id)) continue;
    if (policy.inScope(evaluation) || outOfScope++ < MAX_OUT_OF_SCOPE) yield { id, syntax, result: 'NOT_HELD' };
  }
}

/** Decides a request as `decide` does, and says why. `rename` gives the keys of the records in each `request`. */
export function explain(
  snapshot: Snapshot,
  request: DecisionRequest,
  now: number,
  remembered: string[],
  rename: Rename,
): Explanation {
  const view = new RecordingEntityView(snapshot.directory, snapshot.vocabulary, now);
  const prepared = prepare(snapshot, request, now, remembered, view);
  const outcome = decidePrepared(snapshot.policies, prepared);
  const { principal, action, context } = prepared.evaluations[0]!;
  const plainContext = describeValue(context, rename) as JsonObject;
  view.takeEntities(rename);
  const evaluations = prepared.evaluations.map((evaluation, at) => {
    const resource = refOf(evaluation.resource!);
    for (const uid of [principal, action, evaluation.resource!]) view.find(uid);
    const explained = explainResource(evaluation, outcome.findings[at]!, snapshot.policies);
    if (at === 0) explained.results.push(...unmatchedResults(evaluation, outcome.findings[0]!, snapshot.policies));
    const plain = { principal: refOf(principal), action: refOf(action), resource, context: plainContext };
    return { ...explained, resource, request: { ...plain, entities: view.takeEntities(rename) } };
  });
  return { outcome, context: describeValue(context) as JsonObject, evaluations };
}
