import { everyItem } from '#client';
import { TYPES } from '#contracts';
import { all } from '#support/contents';
import { eventually } from '#support/processes';
import type { TestService } from '#support/service';
import { elapsedMs } from '../bench/report.js';
import type { Decisions, Writes } from './load.js';
import type { Run } from './run.js';

const PATIENCE_MS = 120_000;

/** Waits until `probe` holds, and returns how long that took. */
export function msUntil(probe: () => unknown): Promise<number> {
  return elapsedMs(() => eventually(probe, PATIENCE_MS));
}

/** The metrics that have no labels, by name. */
export async function scrape({ url }: { url: string }): Promise<(name: string) => number> {
  const text = await (await fetch(`${url}/metrics`)).text();
  return (name) => {
    const value = new RegExp(`^${name} (\\S+)$`, 'm').exec(text)?.[1];
    if (value === undefined) throw new Error(`${url} has no metric ${name}`);
    return Number(value);
  };
}

export async function metric(server: { url: string }, name: string): Promise<number> {
  return (await scrape(server))(name);
}

export async function residentMb(server: { url: string }): Promise<number> {
  return (await metric(server, 'process_resident_memory_bytes')) / 1e6;
}

export async function healthStatus({ url }: TestService, kind: 'live' | 'ready'): Promise<number> {
  const response = await fetch(`${url}/health/${kind}`);
  await response.arrayBuffer();
  return response.status;
}

export async function drained(...nodes: TestService[]): Promise<void> {
  for (const node of nodes) await msUntil(async () => (await metric(node, 'mcp_pdp_spool_bytes')) === 0);
}

export async function hearingNotices(...nodes: TestService[]): Promise<void> {
  for (const node of nodes) await msUntil(() => metric(node, 'mcp_pdp_broker_connected'));
}

/** Ends the load, and holds the log to it. Returns how many logged decisions had no answer that arrived. */
export async function checkLog(run: Run, nodes: TestService[], decisions: Decisions): Promise<number> {
  await decisions.stop();
  await drained(...nodes);
  const { client } = nodes[0]!;
  const logged = new Map<string, string>();
  let rows = 0;
  for await (const { decisionId, decision } of everyItem((page) => client.listDecisions(page))) {
    logged.set(decisionId, decision);
    rows++;
  }
  const { answered, wrong } = decisions;
  const { total } = await client.getSummary();
  run.some('decisions answered', answered.size);
  run.none('wrong answers', wrong);
  run.none('answers missing from the log', [...answered].filter(([id, answer]) => logged.get(id) !== answer).length);
  run.none('decisions logged or counted twice', Math.max(rows, total) - logged.size);
  return logged.size - answered.size;
}

export async function checkWrites(run: Run, { client }: TestService, writes: Writes): Promise<void> {
  await writes.stop();
  const roles = await all((page) => client.listEntities({ ...page, type: TYPES.role }));
  const policies = await all((page) => client.listPolicies(page));
  const stored = new Set([...roles.map(({ uid }) => uid.id), ...policies.map(({ id }) => id)]);
  run.some('writes acknowledged', writes.acknowledged.size);
  run.none('acknowledged writes missing', [...writes.acknowledged].filter((id) => !stored.has(id)).length);
}
