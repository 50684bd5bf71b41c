import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CATALOG_SUMMARY_FIELDS, isObject, type PdpClient, type Policy, type PolicyFields } from '#client';
import { omit } from '#mcp';
import { parseJson, readText } from '../files.js';
import { listAll, mapRequests } from '../paging.js';
import { badInput } from '../terminal/failure.js';

export const LOCK_FILE = 'mcp-pdp.lock.json';

export type PolicySettings = Partial<Omit<PolicyFields, 'cedar'>>;
export const SETTING_NAMES = ['status', 'enforcementMode', 'percentage', 'priority', 'name', 'description'] as const;

/** What the service held at the last pull, apart from policy text. */
export interface LockFile {
  schema: string;
  catalogs: Map<string, unknown>;
  policies: Map<string, PolicySettings & { version?: number }>;
}

export function settingsOf(policy: PolicySettings): PolicySettings {
  return Object.fromEntries(SETTING_NAMES.filter((name) => name in policy).map((name) => [name, policy[name]]));
}

/** A catalog without what the service adds when it shows one. */
export function catalogBody(stored: unknown): unknown {
  return isObject(stored) ? omit(stored, CATALOG_SUMMARY_FIELDS) : stored;
}

export async function fetchLock(client: PdpClient, policies: Policy[]): Promise<LockFile> {
  const [schema, summaries] = await Promise.all([client.getSchema(), listAll((page) => client.listCatalogs(page))]);
  const catalogs = await mapRequests(summaries, ({ name }) => client.getCatalog(name));
  return {
    schema: schema.cedar,
    catalogs: new Map(catalogs.map((catalog) => [catalog.name, catalogBody(catalog)])),
    policies: new Map(policies.map((policy) => [policy.id, { ...settingsOf(policy), version: policy.version }])),
  };
}

export async function writeLock(folder: string, { schema, catalogs, policies }: LockFile): Promise<void> {
  const json = {
    about: 'Written by `mcp-pdp policy pull`. Edits are lost on the next pull.',
    policies: Object.fromEntries(policies),
    schema,
    catalogs: Object.fromEntries(catalogs),
  };
  await writeFile(join(folder, LOCK_FILE), `${JSON.stringify(json, null, 2)}\n`);
}

export async function readLock(folder: string): Promise<LockFile | undefined> {
  const file = join(folder, LOCK_FILE);
  if (!existsSync(file)) return undefined;
  const json = parseJson(await readText(file), file);
  const { schema, catalogs, policies } = isObject(json) ? json : {};
  if (
    typeof schema !== 'string' ||
    !isObject(catalogs) ||
    !isObject(policies) ||
    !Object.values(policies).every(isObject)
  ) {
    throw badInput(`${file} is damaged; write it again with: mcp-pdp policy pull ${folder}`);
  }
  return {
    schema,
    catalogs: new Map(Object.entries(catalogs)),
    policies: new Map(Object.entries(policies as Record<string, PolicySettings>)),
  };
}
