import { TYPES, type EntityRef, type Limit, type Safeguard, type ShadowOutcome, type Verdict } from '#contracts';
import { refusalBy } from '../combine.js';
import type { ResolvedCall } from '../decision-result.js';
import { Counter } from './counter.js';

/** What safeguards need to know of a call. */
export interface SafeguardedCall extends Pick<ResolvedCall, 'principal' | 'agentId' | 'amounts'> {
  mcp: { sponsorUserId: string };
}

/** How the request that a safeguard makes of this call has been answered, if it has. */
export type ApprovalLookup = (safeguard: Safeguard) => 'approved' | 'rejected' | undefined;

/** Whose calls a limit counts together. Undefined for everyone's. */
export function subjectOf({ by }: Limit, { principal, agentId, mcp }: SafeguardedCall): EntityRef | undefined {
  if (by === 'agent' && agentId) return { type: TYPES.agent, id: agentId };
  if (by === 'sponsor' && mcp.sponsorUserId) return { type: TYPES.human, id: mcp.sponsorUserId };
  return by === 'all' ? undefined : principal;
}

/** A new version of the policy keeps its counts, unless it counts something else. */
export function counterKey(policyId: string, limit: Limit, subject: EntityRef | undefined): string {
  return JSON.stringify([policyId, limit.sum, subject?.type, subject?.id]);
}

export function memoryKey({ type, id }: EntityRef): string {
  return JSON.stringify([type, id]);
}

/**
 * Counts and remembered names, and the step that follows the engine. The service fills one from the database for each
 * transaction. Policy tests and previews keep one in memory.
 */
export class SafeguardState {
  /** By `counterKey`. */
  readonly counters = new Map<string, Counter>();
  /** By `memoryKey`: when each name expires. */
  readonly memories = new Map<string, Map<string, number>>();

  remembered(principal: EntityRef, now: number): string[] {
    const names = [...(this.memories.get(memoryKey(principal)) ?? [])];
    return names.flatMap(([name, expiresAt]) => (expiresAt > now ? [name] : [])).sort();
  }

  /** The verdict once its `needs` are considered. It takes nothing. */
  check<Result extends Verdict & { shadow?: ShadowOutcome }>(
    result: Result,
    call: SafeguardedCall,
    now: number,
    answerTo: ApprovalLookup,
  ): Result {
    const refusal = result.allowed && result.needs && this.refusalOf(result.needs, call, now, answerTo);
    if (!refusal) return result;
    // What refuses the call now would refuse it with every policy enforced, too.
    const { decision, reason, policyIds } = refusal;
    const isWeaker = result.shadow?.decision.endsWith('ALLOW') || result.shadow?.reason === 'APPROVAL_REQUIRED';
    return { ...result, ...refusal, shadow: isWeaker ? { decision, reason, policyIds } : result.shadow };
  }

  /** Counts and remembers a call that `check` has allowed. */
  take(needs: Safeguard[], call: SafeguardedCall, now: number): void {
    for (const { policyId, limit, memory } of needs) {
      if (limit) {
        const key = counterKey(policyId, limit, subjectOf(limit, call));
        const counter = this.counters.get(key) ?? new Counter();
        counter.add(limit, amountOf(limit, call), now);
        this.counters.set(key, counter);
      }
      if (memory) {
        const key = memoryKey(call.principal);
        const names = this.memories.get(key) ?? new Map<string, number>();
        names.set(memory.name, Math.max(names.get(memory.name) ?? 0, now + memory.forMs));
        this.memories.set(key, names);
      }
    }
  }

  /** Approval comes last, so that a call which would be refused anyway asks nobody. */
  private refusalOf(
    needs: Safeguard[],
    call: SafeguardedCall,
    now: number,
    answerTo: ApprovalLookup,
  ): Verdict | undefined {
    const rejected = needs.filter((safeguard) => safeguard.approval && answerTo(safeguard) === 'rejected');
    if (rejected.length > 0) return refusalBy(rejected, 'APPROVAL_REJECTED');

    const waits = needs.map((safeguard) => this.waitMs(safeguard, call, now));
    const full = needs.filter((_, at) => waits[at]! > 0);
    if (full.length > 0) {
      const longest = waits.reduce((a, b) => Math.max(a, b));
      const retryAfterSeconds = longest === Infinity ? undefined : Math.ceil(longest / 1000);
      return { ...refusalBy(full, 'LIMIT_REACHED'), retryAfterSeconds };
    }

    const waiting = needs.filter((safeguard) => safeguard.approval && answerTo(safeguard) !== 'approved');
    return waiting.length > 0 ? refusalBy(waiting, 'APPROVAL_REQUIRED') : undefined;
  }

  private waitMs({ policyId, limit }: Safeguard, call: SafeguardedCall, now: number): number {
    if (!limit) return 0;
    const counter = this.counters.get(counterKey(policyId, limit, subjectOf(limit, call))) ?? new Counter();
    return counter.waitMs(limit, amountOf(limit, call), now);
  }
}

/** An amount that isn't known fits no budget. */
function amountOf({ sum }: Limit, { amounts }: SafeguardedCall): number {
  if (sum === undefined) return 1;
  const amount = amounts?.[sum];
  return typeof amount === 'number' ? amount : Infinity;
}
