import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import * as company from '../demo-server/company.js';
import { TOOLS } from '../demo-server/tools/index.js';
import { CALLERS } from './callers.js';

const CALLS_AT_ONCE = 6;
const SEARCHES = ['engineer', 'support', 'finance', 'head', 'sales', 'pay', 'admin'];
const EVERY_TOOL = TOOLS.map(({ name }) => name);
/** Calls in each round, for the callers that don't make four. */
const CALLS_PER_ROUND: Record<string, number> = {
  'report-bot': 15,
  'audit-bot': 7,
  'onboarding-bot': 7,
  'expense-bot': 3,
  'lead-scraper': 1,
  'archive-bot': 1,
  'travel-bot': 0,
  'victor.crane': 1,
};

export interface CallCounts {
  answered: number;
  refused: number;
}

/** Takes the items in turn, so that a short run covers as much as it can and every run is the same. */
function roundRobin<Item>(items: readonly Item[]): () => Item {
  let turn = 0;
  return () => items[turn++ % items.length]!;
}

/** An endless sequence of one caller's calls. */
function callsOf(name: string): () => { name: string; arguments: Record<string, string> } {
  const agent = company.agents.find(({ uid }) => uid.id === name)?.attrs;
  const declared = agent?.declaredToolIds as string[] | undefined;
  const undeclared = EVERY_TOOL.filter((tool) => !declared?.includes(tool)).slice(0, 1);
  // A call that ran would end the dormant agent's dormancy, so it only tries a tool that it hasn't declared.
  const agentTools = name === 'archive-bot' ? undeclared : declared && [...declared, ...declared, ...undeclared];
  const tool = roundRobin(
    agentTools ?? ['search_users', 'search_audit_events', ...EVERY_TOOL.slice(0, -1), 'get_user'],
  );

  const team = company.users.filter(({ managerId }) => managerId === agent?.relatedHumanUserId);
  // An agent mostly reads its sponsor's team, and sometimes looks further.
  const user = roundRobin(company.users.flatMap((other, index) => [other, ...team.slice(index % 3, (index % 3) + 3)]));
  const entitlement = roundRobin(company.entitlements);
  const values: Record<string, () => string> = {
    userId: () => user().id,
    query: roundRobin(SEARCHES),
    entitlementId: () => entitlement().id,
    organizationId: roundRobin(company.organizations.map(({ id }) => id)),
    requestId: roundRobin(company.requests.map(({ id }) => id)),
    taskId: roundRobin(company.approvalTasks.map(({ id }) => id)),
  };
  return () => {
    const chosen = tool();
    if (chosen === 'describe_entitlement') {
      const { kind, id } = entitlement();
      return { name: chosen, arguments: { kind, id } };
    }
    const wanted = Object.keys(TOOLS.find((each) => each.name === chosen)!.input.shape).filter((key) => key in values);
    return { name: chosen, arguments: Object.fromEntries(wanted.map((key) => [key, values[key]!()])) };
  };
}

export async function connect(mcpUrl: string, key: string): Promise<Client> {
  const client = new Client({ name: 'mcp-pdp-demo', version: '1.0.0' });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(mcpUrl), { requestInit }));
  return client;
}

/** Makes real MCP calls as the company's people and agents. */
export async function sendTraffic(mcpUrl: string, keys: Record<string, string>, count: number): Promise<CallCounts> {
  const counts = { answered: 0, refused: 0 };
  const names = CALLERS.map(({ name }) => name).filter((name) => count > 0 && name in keys);
  const callers = await Promise.all(
    names.map(async (name) => ({ name, client: await connect(mcpUrl, keys[name]!), next: callsOf(name) })),
  );
  const round = Array.from({ length: Math.max(...Object.values(CALLS_PER_ROUND)) }).flatMap((_, turn) =>
    callers.filter(({ name }) => turn < (CALLS_PER_ROUND[name] ?? 4)),
  );
  const nextCaller = roundRobin(round);
  let remaining = round.length > 0 ? count : 0;
  const work = async (): Promise<void> => {
    while (remaining-- > 0) {
      const { client, next } = nextCaller();
      counts[(await client.callTool(next())).isError ? 'refused' : 'answered']++;
    }
  };
  try {
    await Promise.all(Array.from({ length: CALLS_AT_ONCE }, work));
  } finally {
    await Promise.all(callers.map(({ client }) => client.close()));
  }
  return counts;
}
