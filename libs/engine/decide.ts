import type { DecisionRequest, ShadowOutcome } from '#contracts';
import { prepare, type PreparedCall, type Scene } from './calls/prepare.js';
import { combine } from './combine.js';
import type { Finding, Outcome } from './outcome.js';
import type { PolicySet } from './policies/policy-set.js';
import { governs } from './policies/rollout.js';
import type { Snapshot } from './snapshot.js';

export const asRolledOut = (finding: Finding): boolean => finding.governs;
const asIfFull = (): boolean => true;

function findingsIn(scene: Scene, policies: PolicySet): Finding[] {
  const findings: Finding[] = [];
  for (const policy of policies.candidates(scene)) {
    if (!policy.inScope(scene)) continue;
    const { rule } = policy;
    findings.push({ rule, governs: governs(rule, scene.principal), result: policy.evaluate(scene) });
  }
  return findings;
}

/** Each policy is evaluated once, for both the real outcome and the shadow one. */
export function decidePrepared(policies: PolicySet, { call, scenes }: PreparedCall): Outcome {
  const findings = scenes.map((scene) => findingsIn(scene, policies));
  let shadow: ShadowOutcome | undefined;
  if (!findings.every((list) => list.every(asRolledOut))) {
    const { decision, reason, policyIds } = combine(call, findings, asIfFull);
    shadow = { decision, reason, policyIds };
  }
  const { decision, allowed, reason, policyIds, obligations } = combine(call, findings, asRolledOut);
  return { decision, allowed, reason, policyIds, obligations, shadow, call, findings };
}

/** Decides a request whose shape has been checked, at the instant `now`. Throws a PdpError for a bad one. */
export function decide(snapshot: Snapshot, request: DecisionRequest, now: number): Outcome {
  return decidePrepared(snapshot.policies, prepare(snapshot, request, now));
}
