import type { PdpClient, PolicyInput } from '#client';
import { POLICY_FILE, findFiles, inPolicyFiles, isFolder, readPolicies } from './folder.js';
import { annotatedSettings, planPush, stateAfter, type PlannedChange } from './push-plan.js';

/** Drafts can't delete one policy or leave one in shadow; marking it deprecated has the same effect on decisions. */
function draftOf({ action, input: { id, cedar, priority } }: PlannedChange, decides: boolean): PolicyInput {
  return action !== 'delete' && decides
    ? { id, cedar, priority, status: 'ACTIVE', enforcementMode: 'FULL' }
    : { id, cedar, status: 'DEPRECATED' };
}

/**
 * Sends policies to try as FULL. A file stands for all its statements. A folder stands for what a push of it would
 * change, since it also holds the stored policies that are rightly in shadow.
 */
export async function withDrafts<Answer>(
  client: PdpClient,
  paths: string[],
  { prune }: { prune?: boolean },
  send: (drafts: PolicyInput[]) => Promise<Answer>,
): Promise<Answer> {
  const folders = await Promise.all(paths.map(isFolder));
  const files = paths.filter((_, index) => !folders[index]);
  const plan = prune || files.length < paths.length ? await planPush(client, paths, { prune }) : undefined;
  const statements = await readPolicies(await findFiles(files, POLICY_FILE));
  const changes = new Map(plan?.changes.map((change) => [change.input.id, change]));
  for (const policy of statements) {
    changes.set(policy.id, {
      action: 'create',
      input: { id: policy.id, cedar: policy.cedar, ...annotatedSettings(policy) },
    });
  }
  const drafts = [...changes.values()].map((change) => draftOf(change, stateAfter(change).status !== 'DEPRECATED'));
  return send(drafts).catch(inPolicyFiles(plan?.local ?? statements));
}
