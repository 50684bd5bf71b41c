import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PdpError, type PdpClient } from '#client';
import { listAll, mapRequests } from '../paging.js';
import { connect, ifMissing } from '../service.js';
import { badInput } from '../terminal/failure.js';
import { count, shortList, show, type JsonOption } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { POLICY_FILE, findFiles, isFolder, readPolicies, rewrite, type FilePolicy } from './folder.js';
import { fetchLock, readLock, writeLock } from './lock-file.js';
import { fileForm } from './statement-text.js';

type PullOptions = JsonOption & { force?: boolean; keepEdits?: boolean };

type PullResult = Record<'added' | 'updated' | 'removed' | 'unchanged' | 'kept', string[]>;

export async function pullPolicies(folder: string, options: PullOptions): Promise<void> {
  const outcome = await withProgress('Pulling policies', () => pull(connect(), folder, options));
  const line = (label: string, ids: string[]): string[] => (ids.length > 0 ? [`${label}: ${shortList(ids)}`] : []);
  const { added, updated, removed, unchanged, kept } = outcome;
  show(options, outcome, () =>
    [
      ...line('Added', added),
      ...line('Updated', updated),
      ...line('Removed, as the service has deleted them', removed),
      ...line('Kept, and not yet pushed', kept),
      `${folder} has ${count(added.length + updated.length + unchanged.length + kept.length, 'policy', 'policies')}.`,
    ].join('\n'),
  );
}

async function pull(client: PdpClient, folder: string, options: PullOptions): Promise<PullResult> {
  const local = existsSync(folder) ? await readFolder(folder) : [];
  const policies = await listAll((page) => client.listPolicies(page));
  const lock = await fetchLock(client, policies);
  const texts = new Map(policies.map(({ id, cedar }) => [id, fileForm(id, cedar)]));

  const differing = local.filter(({ id, cedar }) => texts.get(id) !== fileForm(id, cedar));
  // A damaged lock file is rewritten by this pull.
  const lastPull = await readLock(folder).catch(() => undefined);
  const stale = await mapRequests(differing, (policy) =>
    isStale(client, policy, lastPull?.policies.get(policy.id)?.version),
  );
  const edited = differing.filter(({ id }, index) => !stale[index] && texts.has(id));
  if (edited.length > 0 && !options.force && !options.keepEdits) refuseEdits(edited);
  const replaced = new Set(
    differing.map(({ id }) => id).filter((id, index) => stale[index] || (options.force && texts.has(id))),
  );

  const localIds = new Set(local.map(({ id }) => id));
  const added = new Map([...texts].filter(([id]) => !localIds.has(id)));
  await mkdir(folder, { recursive: true });
  await rewriteFiles(local, replaced, texts);
  await addFiles(folder, added);
  await writeLock(folder, lock);

  for (const { id } of differing) localIds.delete(id);
  return {
    added: [...added.keys()],
    updated: [...replaced].filter((id) => texts.has(id)),
    removed: [...replaced].filter((id) => !texts.has(id)),
    unchanged: [...localIds],
    kept: differing.map(({ id }) => id).filter((id) => !replaced.has(id)),
  };
}

async function readFolder(folder: string): Promise<FilePolicy[]> {
  if (!(await isFolder(folder))) throw badInput(`${folder} is a file; pull writes to a folder`);
  return readPolicies(await findFiles([folder], POLICY_FILE));
}

/** The text that was last pulled, or a later version, is safe to replace. Any other is someone's work, a revert too. */
async function isStale(client: PdpClient, { id, cedar }: FilePolicy, pulledVersion = 0): Promise<boolean> {
  const versions = await listAll((page) => client.listVersions(id, page)).catch(ifMissing);
  const text = fileForm(id, cedar);
  return versions?.some((each) => each.version >= pulledVersion && fileForm(id, each.cedar) === text) ?? false;
}

function refuseEdits(edited: FilePolicy[]): never {
  const subject = count(edited.length, 'policy has edits', 'policies have edits');
  throw new PdpError(
    'CONFLICT',
    `${subject} that were never pushed, so nothing was written; add --keep-edits, or --force to discard them`,
    edited.map(({ file, line, id }) => ({ file, line, policyId: id, message: 'edited here' })),
  );
}

async function rewriteFiles(local: FilePolicy[], replaced: Set<string>, texts: Map<string, string>): Promise<void> {
  const affected = new Map<string, string[]>(local.filter(({ id }) => replaced.has(id)).map(({ file }) => [file, []]));
  for (const { id, cedar, file } of local) {
    const text = replaced.has(id) ? texts.get(id) : cedar;
    if (text !== undefined) affected.get(file)?.push(text);
  }
  // Every comment belongs to a statement, so the statements are the whole file.
  for (const [file, statements] of affected) {
    await (statements.length === 0 ? rm(file) : rewrite(file, `${statements.join('\n\n')}\n`));
  }
}

const WINDOWS_DEVICE = /^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))/i;

/** A file for each policy, with a name that Windows and a file system that ignores letter case can hold too. */
async function addFiles(folder: string, texts: Map<string, string>): Promise<void> {
  const taken = new Set((await readdir(folder)).map((name) => name.toLowerCase()));
  for (const [id, text] of texts) {
    const stem = id.replaceAll(':', '_').replace(WINDOWS_DEVICE, '_');
    let name = `${stem}.cedar`;
    for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = `${stem}-${copy}.cedar`;
    taken.add(name.toLowerCase());
    await writeFile(join(folder, name), `${text}\n`, { flag: 'wx' });
  }
}
