import { readFileSync } from 'node:fs';
import {
  TYPES,
  type Catalog,
  type DecisionAnswer,
  type DecisionRequest,
  type EntityInput,
  type PdpClient,
} from '#client';
import { eventually } from './processes.js';

const { tools } = JSON.parse(
  readFileSync(new URL('seeds/catalog.json', import.meta.resolve('#package')), 'utf8'),
) as Catalog;

/** In every generated argument that is not a target. */
export const PRIVATE_VALUE = 'private-argument-value';

/** A repeatable company, and calls from it that reach every starter policy. Ids are `person-N` and `agent-N`. */
export class LogTraffic {
  private state = 1;

  constructor(
    private readonly people: number,
    private readonly agents: number,
  ) {}

  async loadCompany(client: PdpClient): Promise<void> {
    const people = Array.from({ length: this.people }, (_, n) => ({
      uid: { type: TYPES.human, id: `person-${n}` },
      attrs: { managerIds: [`person-${n % 5}`], disabled: n % 100 === 17 },
      parents: n % 10 === 0 ? [{ type: TYPES.role, id: '9' }] : [],
    }));
    const agents = Array.from({ length: this.agents }, (_, n) => ({
      uid: { type: TYPES.agent, id: `agent-${n}` },
      attrs: {
        status: n % 50 === 7 ? 'S' : 'A',
        healthScore: n % 8 === 3 ? 40 : 90,
        lastUsedDaysAgo: 3,
        clientId: `https://agent-${n}.example.com/client.json`,
        relatedHumanUserId: `person-${n % 5}`,
        declaredToolIds: tools.filter((_tool, index) => (index + n) % 4 > 0).map(({ name }) => name),
      },
    }));
    const entities: EntityInput[] = [...people, ...agents];
    for (let start = 0; start < entities.length; start += 10_000) {
      await client.putEntities(entities.slice(start, start + 10_000));
    }
  }

  calls(count: number): DecisionRequest[] {
    return Array.from({ length: count }, () => this.call());
  }

  private call(): DecisionRequest {
    const tool = tools[this.below(tools.length)]!;
    const [person, agent] = [`person-${this.below(this.people)}`, `agent-${this.below(this.agents)}`];
    const caller = [
      { principal: { type: TYPES.human, id: person } },
      { principal: { type: TYPES.human, id: person }, mcp: { clientId: `https://${agent}.example.com/client.json` } },
      { principal: { type: TYPES.agent, id: agent } },
    ][this.below(3)]!;
    const values: Record<string, string | number> = {
      userId: `person-${this.below(this.people)}`,
      organizationId: 'sales',
      kind: 'role',
      id: '9',
      limit: 1 + this.below(50),
    };
    const names = Object.keys(tool.inputSchema?.properties ?? {});
    const args = Object.fromEntries(names.map((name) => [name, values[name] ?? `${PRIVATE_VALUE}-${this.below(1e6)}`]));
    return { ...caller, action: tool.name, arguments: args };
  }

  private below(limit: number): number {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return this.state % limit;
  }
}

/** Sends the calls in batches, and waits until the last one can be read from the log. */
export async function decideAndLog(client: PdpClient, calls: DecisionRequest[]): Promise<DecisionAnswer[]> {
  const answers: DecisionAnswer[] = [];
  for (let start = 0; start < calls.length; start += 1000) {
    for (const result of (await client.decideBatch(calls.slice(start, start + 1000))).results) {
      if ('error' in result) throw new Error(result.error.detail);
      answers.push(result);
    }
  }
  await eventually(() => client.getDecision(answers.at(-1)!.decisionId), 60_000);
  return answers;
}
