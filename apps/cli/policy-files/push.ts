import { isDeepStrictEqual } from 'node:util';
import { codeTokensOf } from '#cedar-text';
import {
  enforcementRank,
  isEnforced,
  type Diagnostic,
  type ForceOption,
  type PdpClient,
  type PolicyApplyResult,
} from '#client';
import { hasBound, mostRefused } from '../rollout/bounds.js';
import { explainStale, listChange, makeChange } from '../rollout/change.js';
import type { Change, ChangeOptions, ChangePlan } from '../rollout/change.js';
import { warningsOf } from '../rollout/confirmation.js';
import { connect } from '../service.js';
import { print, show, warn, type FileDiagnostic } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { describePlan, planJson } from './diff.js';
import { inPolicyFiles, locateAllInFiles } from './folder.js';
import { planPush, stateAfter, type PlannedChange, type PushPlan, type PushPlanOptions } from './push-plan.js';
import { fileForm } from './statement-text.js';

type PushOptions = PushPlanOptions & ForceOption & ChangeOptions;

export async function pushPolicies(paths: string[], options: PushOptions): Promise<void> {
  const { json, dryRun } = options;
  const client = connect({ noTimeLimit: true });
  const plan = await withProgress('Comparing policies', () => planPush(client, paths, options));
  const push: ChangePlan<PolicyApplyResult> = {
    change: changeOf(plan),
    touched: plan.changes.flatMap(({ stored }) => stored ?? []),
    notYetFull: plan.changes
      .filter((change) => isNotYetFull(change) && bringsNewRule(change))
      .map(({ input }) => input.id),
    // A new policy starts in shadow, where it changes no call.
    boundsOnceFull: true,
    store: (change) => apply(client, plan, change, options),
  };
  const inFiles = inPolicyFiles(plan.local);
  if (options.list) return listChange(client, push, options).catch(inFiles);
  const isNeeded = plan.changes.length > 0;
  if (!json) print(describePlan(plan) + (isNeeded ? '\n' : ''));

  const toConfirm = await checkEnforced(client, plan, options).catch(explainStale).catch(inFiles);
  const { result, preview, onceFull } = isNeeded
    ? await makeChange(client, { ...push, warnings: toConfirm }, options).catch(inFiles)
    : {};
  if (!result && !json) return;
  const warnings = result ? locateAllInFiles(plan.local, result.warnings) : toConfirm;
  const pushed = result !== undefined && !dryRun;
  const revision = result?.revision ?? plan.revision;
  const worse = preview && onceFull && mostRefused(onceFull) >= mostRefused(preview) ? onceFull : preview;
  const replay = hasBound(options) ? worse : undefined;
  const shown = new Set(toConfirm.map(keyOf));
  warn(warnings.filter((warning) => !shown.has(keyOf(warning))));
  show(options, json && { pushed, ...planJson(plan), revision, replay, preview, onceFull, warnings }, () =>
    pushed ? `Pushed as revision ${revision}.` : 'The service would accept this. Nothing was changed.',
  );
}

function changeOf({ changes, local }: PushPlan): Change {
  const inputs = new Map(changes.map(({ input }) => [input.id, input]));
  const prune = changes.some(({ action }) => action === 'delete');
  // Pruning deletes whatever is not listed, so it lists the unchanged policies too.
  return { policies: prune ? local.map(({ id }) => inputs.get(id) ?? { id }) : [...inputs.values()], prune };
}

function isNotYetFull(change: PlannedChange): boolean {
  const { status, enforcementMode } = stateAfter(change);
  return change.action !== 'delete' && status !== 'DEPRECATED' && (status === 'DRAFT' || enforcementMode !== 'FULL');
}

/** False if the policy keeps its code and moves no closer to FULL, as with a new comment or layout. */
function bringsNewRule(change: PlannedChange): boolean {
  const { input, stored } = change;
  if (!stored || enforcementRank(stateAfter(change)) > enforcementRank(stored)) return true;
  const [before, after] = [stored.cedar, input.cedar ?? stored.cedar].map((text) =>
    codeTokensOf(fileForm(input.id, text)).map((token) => token.text),
  );
  return !isDeepStrictEqual(before, after);
}

const keyOf = ({ policyId, message }: Diagnostic): string => `${policyId} ${message}`;

/** Has the service try a push that touches enforced policies. Returns the warnings that nobody has accepted yet. */
async function checkEnforced(client: PdpClient, plan: PushPlan, { force }: ForceOption): Promise<FileDiagnostic[]> {
  const wasEnforced = ({ stored }: PlannedChange): boolean => stored !== undefined && isEnforced(stored);
  const enforced = plan.changes.filter((change) => change.action !== 'delete' && isEnforced(stateAfter(change)));
  if (enforced.length === 0 && !plan.changes.some(wasEnforced)) return [];
  const { warnings } = await apply(client, plan, changeOf(plan), { dryRun: true, force });
  const ids = new Set(enforced.map(({ input }) => input.id));
  const storedWarnings = ({ stored }: PlannedChange): Diagnostic[] => (stored ? warningsOf(stored) : []);
  const accepted = new Set(enforced.filter(wasEnforced).flatMap(storedWarnings).map(keyOf));
  const found = [
    ...warnings.filter(({ policyId }) => ids.has(policyId!)),
    ...enforced.filter(({ input }) => input.cedar === undefined).flatMap(storedWarnings),
  ];
  return locateAllInFiles(
    plan.local,
    found.filter((warning) => !accepted.has(keyOf(warning))),
  );
}

function apply(
  client: PdpClient,
  { revision }: PushPlan,
  change: Change,
  { dryRun, force }: Pick<PushOptions, 'dryRun' | 'force'>,
): Promise<PolicyApplyResult> {
  return withProgress('Pushing policies', () =>
    client.applyPolicies({ ...change, force, dryRun }, { ifRevision: revision }),
  );
}
