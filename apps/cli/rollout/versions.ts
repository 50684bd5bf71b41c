import { PdpError, everyItem, type PdpClient, type Policy, type PolicyVersion } from '#client';
import { listAll } from '../paging.js';

export async function findVersion(client: PdpClient, id: string, version: number): Promise<PolicyVersion> {
  for await (const each of everyItem((page) => client.listVersions(id, page))) {
    if (each.version === version) return each;
  }
  throw new PdpError('NOT_FOUND', `${id} has no version ${version}`);
}

/** The version that was current before this one. One that was only ever added, or was rolled back, is not it. */
export async function previousVersion(client: PdpClient, { id, version }: Policy): Promise<number> {
  for (const change of await listAll((page) => client.listChanges({ ...page, kind: 'policy', subject: id }))) {
    if (change.action === 'created') break;
    const { from, to } = (change.detail.version ?? {}) as { from?: number; to?: number };
    if (to === version && from !== undefined && from < version) return from;
  }
  const advice = `choose one with --to-version, or stop enforcing it with: mcp-pdp policy demote ${id}`;
  throw new PdpError('CONFLICT', `${id} had no earlier version in force; ${advice}`);
}
