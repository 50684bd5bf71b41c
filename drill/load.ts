import { setTimeout as sleep } from 'node:timers/promises';
import type { PdpClient } from '#client';
import { PdpError, TYPES, type Decision, type DecisionRequest } from '#contracts';
import { eventually } from '#support/processes';
import type { TestService } from '#support/service';
import type { Run } from './run.js';

const GIVE_UP_MS = 30_000;
const PAUSE_AFTER_FAILURE_MS = 20;

export function personCalls(action: string, id = 'jane.doe'): DecisionRequest {
  return { principal: { type: TYPES.human, id }, action };
}

/** Refused only while the node has both the policy of `forbidAuditGroup` and the catalog's groups. */
export const FORBIDDEN_CALL = personCalls('search_audit_events');

export async function forbidAuditGroup(...nodes: TestService[]): Promise<void> {
  const cedar = `forbid (principal, action in ${TYPES.toolAction}::"openiam:mcp:audit:read", resource);`;
  await nodes[0]!.client.createPolicy({ id: 'no-audit', cedar, enforcementMode: 'FULL' });
  for (const { client } of nodes) await eventually(async () => !(await client.decide(FORBIDDEN_CALL)).allowed);
}

export function forbidPerson(id: string): string {
  return `forbid (principal == ${TYPES.human}::"${id}", action in ${TYPES.toolAction}::"openiam:mcp", resource);`;
}

export function codeOf(error: unknown): string {
  if (error instanceof PdpError) return error.code;
  throw error;
}

/** Workers that repeat one step until they are stopped, and count its failures by code. */
export class Workers {
  readonly failures = new Map<string, number>();
  succeeded = 0;
  slowestMs = 0;
  private sequence = 0;
  private stopped = false;
  private readonly running: Promise<unknown>;

  constructor(run: Run, count: number, pauseMs: number, step: (sequence: number) => Promise<unknown>) {
    this.running = Promise.all(Array.from({ length: count }, () => this.work(pauseMs, step)));
    this.running.catch(() => {});
    run.defer(() => (this.stopped = true));
  }

  /** How many failed, other than with these codes. */
  failedExcept(...codes: string[]): number {
    const others = [...this.failures].filter(([code]) => !codes.includes(code));
    if (others.length > 0) console.log(`  failures: ${others.map(([code, count]) => `${count} ${code}`).join(', ')}`);
    return others.reduce((sum, [, count]) => sum + count, 0);
  }

  async progress(count: number): Promise<void> {
    const goal = this.succeeded + count;
    await eventually(() => this.succeeded >= goal, 2 * GIVE_UP_MS + 20 * count);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.running;
  }

  private async work(pauseMs: number, step: (sequence: number) => Promise<unknown>): Promise<void> {
    await sleep(0);
    while (!this.stopped) {
      const start = performance.now();
      let pause = pauseMs;
      try {
        await step(this.sequence++);
        this.succeeded++;
      } catch (error) {
        const code = codeOf(error);
        this.failures.set(code, (this.failures.get(code) ?? 0) + 1);
        pause = Math.max(pause, PAUSE_AFTER_FAILURE_MS);
      }
      this.slowestMs = Math.max(this.slowestMs, performance.now() - start);
      await sleep(pause);
    }
  }
}

function pick(nodes: TestService[], sequence: number): PdpClient {
  return nodes[sequence % nodes.length]!.client;
}

/** Decisions whose right answer is known, spread over `nodes`, which may change meanwhile. Needs `forbidAuditGroup`. */
export class Decisions extends Workers {
  readonly answered = new Map<string, Decision>();
  wrong = 0;

  constructor(run: Run, nodes: TestService[], workers = 8, pauseMs = 5) {
    super(run, workers, pauseMs, async (sequence) => {
      const forbidden = sequence % 5 === 0;
      const request = forbidden ? FORBIDDEN_CALL : personCalls('get_user', `person-${sequence % 1000}`);
      const answer = await pick(nodes, sequence).decide(request, { timeoutMs: GIVE_UP_MS });
      this.answered.set(answer.decisionId, answer.decision);
      if (answer.allowed === forbidden) this.wrong++;
    });
  }
}

/** Writes of new roles and policies, spread over `nodes`. */
export class Writes extends Workers {
  readonly acknowledged = new Set<string>();

  constructor(run: Run, nodes: TestService[], workers = 1, pauseMs = 50) {
    super(run, workers, pauseMs, async (sequence) => {
      const id = `written-${sequence}`;
      const client = pick(nodes, sequence);
      if (sequence % 10 === 9) await client.createPolicy({ id, cedar: forbidPerson(id), enforcementMode: 'FULL' });
      else await client.putEntities([{ uid: { type: TYPES.role, id } }]);
      this.acknowledged.add(id);
    });
  }
}
