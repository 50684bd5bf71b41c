import { PdpError, enforcementRank, isEnforced, type PdpClient, type Policy, type RolloutState } from '#client';
import { mapRequests } from '../paging.js';
import { connect } from '../service.js';
import { rolloutText } from '../terminal/decisions.js';
import { print, show, warn } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { listChange, makeChange, type ChangeOptions, type ChangePlan, type Previews } from './change.js';
import { warningsOf } from './confirmation.js';
import { findVersion, previousVersion } from './versions.js';

type StepOptions = ChangeOptions & { percent?: number };

/** Some stored policies, and the service's revision from before they were read. */
interface Stored {
  client: PdpClient;
  revision: number;
  policies: Policy[];
}

interface Step extends Omit<ChangePlan<unknown>, 'store'>, Partial<Pick<ChangePlan<unknown>, 'store'>> {
  /** What the step does to one policy. */
  describe(before: Policy): string;
  /** The fields that come first under `--json`. */
  json?(outcome: Outcome): object | Promise<object>;
}

interface Outcome extends Previews {
  changed: boolean;
  /** As they are afterwards; deleted ones as they were. */
  policies: Policy[];
}

export function stage(
  enforcementMode: RolloutState['enforcementMode'],
  percentage: number | null = null,
): RolloutState {
  return { status: 'ACTIVE', enforcementMode, percentage };
}

async function read(ids: string[]): Promise<Stored> {
  const client = connect();
  const { revision } = await client.getStatus();
  const policies = await mapRequests([...new Set(ids)], (id) => client.getPolicy(id));
  return { client: connect({ noTimeLimit: true }), revision, policies };
}

async function takeStep({ client, revision, policies }: Stored, step: Step, options: ChangeOptions): Promise<void> {
  const { dryRun, json } = options;
  const plan: ChangePlan<unknown> = {
    store: (change) => client.applyPolicies({ ...change, dryRun }, { ifRevision: revision }),
    needsPreview: dryRun,
    ...step,
  };
  if (options.list) return listChange(client, plan, options);
  const isNeeded = step.touched.length > 0;
  const { result, ...previews } = isNeeded ? await makeChange(client, plan, options) : { result: undefined };
  if (!json) {
    if (isNeeded && !result) return;
    const lines = policies.map((policy) => step.describe(policy) + (dryRun ? ' (dry run: not done)' : ''));
    return print(lines.join('\n'));
  }
  const changed = result !== undefined && !dryRun;
  const isStored = changed && !step.change.delete;
  const after = isStored ? await mapRequests(policies, ({ id }) => client.getPolicy(id)) : policies;
  const outcome = { changed, policies: after, ...previews };
  show(options, { ...(await (step.json ?? onlyPolicy)(outcome)), ...outcome }, () => '');
}

const onlyPolicy = ({ policies }: Outcome): object => (policies.length === 1 ? policies[0]! : {});

/** Takes each policy to `target`, which may not lie the other way from `direction`. */
function moveTo(policies: Policy[], target: RolloutState, direction: 1 | -1): Step {
  const distance = (policy: Policy): number => direction * (enforcementRank(target) - enforcementRank(policy));
  const wrong = policies.find((policy) => distance(policy) < 0);
  if (wrong) {
    const advice =
      direction > 0 ? 'to lower it, use: mcp-pdp policy demote' : 'to raise it, use: mcp-pdp policy promote';
    throw new PdpError('CONFLICT', `${wrong.id} is ${rolloutText(wrong)}; ${advice}`);
  }
  const touched = policies.filter((policy) => distance(policy) > 0);
  return {
    change: { policies: touched.map(({ id }) => ({ id, ...target })) },
    touched,
    describe: (policy) =>
      distance(policy) === 0
        ? `${policy.id} is ${rolloutText(target)} already.`
        : `${policy.id}: ${rolloutText(policy)} → ${rolloutText(target)}`,
  };
}

export async function promote(ids: string[], options: StepOptions & { shadow?: boolean }): Promise<void> {
  const { percent, shadow, from, to } = options;
  const stored = await read(ids);
  const target = shadow ? stage('SHADOW') : percent === undefined ? stage('FULL') : stage('PARTIAL', percent);
  const move = moveTo(stored.policies, target, 1);
  const only = stored.policies.length === 1 ? move.touched[0] : undefined;
  const impact =
    options.json && !options.list && options.preview !== false && only?.status === 'ACTIVE'
      ? await withProgress('Measuring the impact', () => stored.client.getImpact(only.id, { from, to }))
      : undefined;
  const step: Step = {
    ...move,
    needsPreview: true,
    notYetFull: target.enforcementMode === 'FULL' ? [] : move.touched.map(({ id }) => id),
    // A step into shadow changes no call, so only the second preview gives a bound anything to count.
    boundsOnceFull: shadow,
    warnings: isEnforced(target) ? move.touched.flatMap(warningsOf) : [],
    json: ({ changed, policies, preview, onceFull }) => ({
      promoted: changed,
      policy: policies.length === 1 ? policies[0] : undefined,
      impact,
      replay: onceFull ?? preview,
    }),
  };
  await takeStep(stored, step, options);
}

export async function demote(ids: string[], options: StepOptions): Promise<void> {
  const stored = await read(ids);
  const target = options.percent === undefined ? stage('SHADOW') : stage('PARTIAL', options.percent);
  await takeStep(stored, moveTo(stored.policies, target, -1), options);
}

export async function deprecate(ids: string[], options: ChangeOptions): Promise<void> {
  const stored = await read(ids);
  const touched = stored.policies.filter(({ status }) => status !== 'DEPRECATED');
  const step: Step = {
    change: { policies: touched.map(({ id }) => ({ id, status: 'DEPRECATED' })) },
    touched,
    describe: (policy) =>
      touched.includes(policy)
        ? `${policy.id}: ${rolloutText(policy)} → DEPRECATED`
        : `${policy.id} is DEPRECATED already.`,
  };
  await takeStep(stored, step, options);
}

export async function remove(ids: string[], options: ChangeOptions): Promise<void> {
  const stored = await read(ids);
  const step: Step = {
    change: { policies: [], delete: stored.policies.map(({ id }) => id) },
    touched: stored.policies,
    describe: (policy) => `${policy.id}: ${rolloutText(policy)} → deleted`,
    json: () => ({}),
  };
  await takeStep(stored, step, options);
}

export async function rollBack(id: string, options: ChangeOptions & { toVersion?: number }): Promise<void> {
  const stored = await read([id]);
  const { client, revision } = stored;
  const before = stored.policies[0]!;
  const version = options.toVersion ?? (await previousVersion(client, before));
  const { cedar } = await findVersion(client, id, version);
  const step: Step = {
    change: { policies: [{ id, cedar }] },
    touched: version === before.version ? [] : [before],
    // The bulk write would store the old text as a new version.
    async store() {
      if (options.dryRun) return before;
      const policy = await client.setCurrentVersion(id, version, { unchangedSince: revision });
      warn(policy.warnings);
      return policy;
    },
    describe: () => `${id}: version ${before.version} → ${version}, still ${rolloutText(before)}`,
  };
  await takeStep(stored, step, options);
}
