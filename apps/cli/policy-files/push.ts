import {
  PdpError,
  isEnforced,
  type Diagnostic,
  type ForceOption,
  type PdpClient,
  type PolicyApplyResult,
  type Replay,
  type TimeRange,
} from '#client';
import { confirmWarnings, warningsOf, type ConfirmOptions } from '../rollout/confirmation.js';
import { describeReplay, overLimit, refusalsOf, runReplay } from '../rollout/reports.js';
import { connect } from '../service.js';
import { badInput } from '../terminal/failure.js';
import { print, show, warn, type FileDiagnostic, type JsonOption } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { describePlan, planJson } from './diff.js';
import { draftOf } from './drafts.js';
import { inPolicyFiles, locateAllInFiles } from './folder.js';
import { planPush, stateAfter, type PlannedChange, type PushPlan, type PushPlanOptions } from './push-plan.js';

type PushOptions = JsonOption &
  PushPlanOptions &
  TimeRange &
  ForceOption &
  ConfirmOptions & { maxNewlyRefused?: number };

export async function pushPolicies(paths: string[], options: PushOptions): Promise<void> {
  const { json, dryRun, maxNewlyRefused } = options;
  if ((options.from ?? options.to) && maxNewlyRefused === undefined) {
    throw badInput('--from and --to limit a replay: add --max-newly-refused');
  }
  const client = connect({ noTimeLimit: true });
  const plan = await withProgress('Comparing policies', () => planPush(client, paths, options));
  if (!json) print(describePlan(plan));

  let replay: Replay | undefined;
  let result: PolicyApplyResult | undefined;
  const toConfirm = await checkEnforced(client, plan, options);
  if (plan.changes.length > 0 && (await confirmWarnings(toConfirm, options))) {
    if (maxNewlyRefused !== undefined) replay = await worstReplay(client, plan, options);
    if (replay && !json) print(`\n${describeReplay(replay)}\n`);
    if (!replay || !overLimit(replay, maxNewlyRefused!)) result = await apply(client, plan, options);
  }
  if (!result && !json) return;
  const warnings = result ? locateAllInFiles(plan.local, result.warnings) : toConfirm;
  const pushed = result !== undefined && !dryRun;
  const revision = result?.revision ?? plan.revision;
  const shown = new Set(toConfirm.map(keyOf));
  warn(warnings.filter((warning) => !shown.has(keyOf(warning))));
  show(options, json && { pushed, ...planJson(plan), revision, replay, warnings }, () =>
    pushed ? `Pushed as revision ${revision}.` : 'The service would accept this. Nothing was changed.',
  );
}

const keyOf = ({ policyId, message }: Diagnostic): string => `${policyId} ${message}`;

/** Has the service try a push that touches enforced policies. Returns the warnings that nobody has accepted yet. */
async function checkEnforced(client: PdpClient, plan: PushPlan, { force }: ForceOption): Promise<FileDiagnostic[]> {
  const wasEnforced = ({ stored }: PlannedChange): boolean => stored !== undefined && isEnforced(stored);
  const enforced = plan.changes.filter((change) => change.action !== 'delete' && isEnforced(stateAfter(change)));
  if (enforced.length === 0 && !plan.changes.some(wasEnforced)) return [];
  const { warnings } = await apply(client, plan, { dryRun: true, force });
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

async function apply(
  client: PdpClient,
  plan: PushPlan,
  { dryRun, force }: Pick<PushOptions, 'dryRun' | 'force'>,
): Promise<PolicyApplyResult> {
  const inputs = new Map(plan.changes.map(({ input }) => [input.id, input]));
  const prune = plan.changes.some(({ action }) => action === 'delete');
  // Pruning deletes whatever is not listed, so it lists the unchanged policies too.
  const policies = prune ? plan.local.map(({ id }) => inputs.get(id) ?? { id }) : [...inputs.values()];
  const request = client.applyPolicies({ policies, prune, force, dryRun }, { ifRevision: plan.revision });
  return withProgress('Pushing policies', () => request.catch(inPolicyFiles(plan.local)).catch(explainStale));
}

function explainStale(error: unknown): never {
  if (!(error instanceof PdpError) || error.code !== 'STALE_WRITE') throw error;
  throw new PdpError(
    error.code,
    'a stored policy changed after this diff was made; nothing was pushed, so run it again',
  );
}

const REPLAYED_MODES = [['FULL', 'PARTIAL', 'SHADOW'], ['FULL', 'PARTIAL'], ['FULL']];

/**
 * A replay takes every draft as FULL, so a new permit that stays in shadow could hide the refusals that an edit to a
 * live policy causes at once. Such a push is also replayed with only what governs, and the worst result counts.
 */
async function worstReplay(client: PdpClient, { changes, local }: PushPlan, { from, to }: TimeRange): Promise<Replay> {
  const editsLive = changes.some(({ stored }) => stored && isEnforced(stored));
  let worst: Replay | undefined;
  let lastActive: number | undefined;
  for (const modes of REPLAYED_MODES) {
    const policies = changes.map((change) => {
      const { status, enforcementMode } = stateAfter(change);
      return draftOf(
        change,
        status !== 'DEPRECATED' && modes.includes(status === 'DRAFT' ? 'SHADOW' : enforcementMode),
      );
    });
    const active = policies.filter(({ status }) => status === 'ACTIVE').length;
    if (active === lastActive || (worst && active === 0 && !editsLive)) continue;
    lastActive = active;
    const replay = await runReplay(client, { policies, from, to }).catch(inPolicyFiles(local));
    if (!worst || (refusalsOf(replay) - refusalsOf(worst) || replay.newlyAllowed - worst.newlyAllowed) > 0)
      worst = replay;
  }
  return worst!;
}
