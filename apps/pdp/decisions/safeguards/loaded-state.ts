import type pg from 'pg';
import { LIMITS, type ApprovalRef, type DecisionRequest, type EntityRef, type LoggedApproval } from '#contracts';
import { SafeguardState, counterKey, memoryKey, subjectOf, type DecisionResult } from '#engine';
import type { Settings } from '../../settings.js';
import { ApprovalRequests, type ApprovalNeed } from './approval-requests.js';
import { storedKey, subjectKey, type StateKey } from './state-keys.js';
import { decodeCounter, decodeNames, encodeCounter, encodeNames, readState, writeState } from './state-rows.js';
import type { StateRow, StoredState } from './state-rows.js';

/** The engine's result once its `needs` have been considered. */
export interface CheckedResult extends DecisionResult {
  approval?: ApprovalRef;
  approvals?: LoggedApproval[];
}

const TOO_MANY_PENDING = `this caller may have at most ${LIMITS.pendingApprovals} calls waiting for approval`;

/** The state that one transaction has read, and what its calls have taken of it. */
export class LoadedState {
  /** Rises whenever a call takes something. */
  changes = 0;
  private readonly now: number;
  private readonly state = new SafeguardState();
  private readonly approvals: ApprovalRequests;
  /** By key. A counter's row has the length of its window. */
  private readonly changed = new Map<string, { subject: EntityRef | undefined; perMs?: number }>();

  private constructor(
    private readonly keys: Record<StateKey['kind'], Map<string, StateKey>>,
    { now, values, approvals }: StoredState,
    private readonly settings: Settings,
  ) {
    this.now = now;
    this.approvals = new ApprovalRequests(approvals, now);
    for (const key of keys.counter.keys()) this.state.counters.set(key, decodeCounter(values.get(key)));
    for (const key of keys.names.keys()) this.state.memories.set(key, decodeNames(values.get(key), now));
  }

  /** `sqlSettings` are statements to run before the locks are taken. */
  static async load(
    client: pg.ClientBase,
    wanted: StateKey[],
    settings: Settings,
    sqlSettings: string[],
  ): Promise<LoadedState> {
    const keys: LoadedState['keys'] = { counter: new Map(), names: new Map(), approvals: new Map() };
    for (const each of wanted) if (each.locks || !keys[each.kind].has(each.key)) keys[each.kind].set(each.key, each);
    const distinct = Object.values(keys).flatMap((byKey) => [...byKey.values()]);
    return new LoadedState(keys, await readState(client, distinct, sqlSettings), settings);
  }

  /** The size of the arguments in the new approval requests. */
  get addedBytes(): number {
    return this.approvals.addedBytes;
  }

  has({ kind, key, locks }: StateKey): boolean {
    const loaded = this.keys[kind].get(key);
    return loaded !== undefined && (loaded.locks || !locks);
  }

  remembered(principal: EntityRef): string[] {
    return this.state.remembered(principal, this.now);
  }

  /** What a live call would be told, without an approval request. It takes nothing. */
  check(request: DecisionRequest, result: DecisionResult): DecisionResult {
    return this.checkWith(this.approvals.needsOf(result.needs ?? [], request, result.call), result);
  }

  /** Takes all that the call needs, or else nothing but its approval requests. */
  take(request: DecisionRequest, result: DecisionResult, decisionId: string): CheckedResult {
    if (!result.needs) return result;
    const { call } = result;
    const needs = this.approvals.needsOf(result.needs, request, call);
    const checked = this.checkWith(needs, result);
    if (checked.allowed) {
      this.count(result);
      for (const { approval } of needs) this.approvals.use(approval!, decisionId);
    } else if (checked.reason === 'APPROVAL_REQUIRED') {
      for (const need of needs.filter(({ approval }) => !approval)) {
        need.approval = this.approvals.add(need, request, call, decisionId);
        this.changes++;
      }
    }
    return needs.length === 0 || checked.reason === 'LIMIT_REACHED' ? checked : this.withApprovals(checked, needs);
  }

  async write(client: pg.ClientBase): Promise<void> {
    const rows = Array.from(this.changed, ([key, { subject, perMs }]): StateRow => {
      const row = (value: string, expiresAt: number): StateRow => ({
        key: storedKey(key),
        subjectKey: subjectKey(subject),
        value,
        expiresAt,
      });
      if (perMs === undefined) {
        const names = this.state.memories.get(key)!;
        return row(encodeNames(names), Math.max(...names.values()));
      }
      const counter = this.state.counters.get(key)!;
      return row(encodeCounter(counter), (counter.uses.at(-1)?.[0] ?? this.now) + perMs);
    });
    await writeState(client, rows);
    await this.approvals.write(client, this.settings.approvalWebhookUrl !== undefined);
  }

  private checkWith(needs: ApprovalNeed[], result: DecisionResult): DecisionResult {
    const checked = this.state.check(result, result.call, this.now, (safeguard) => {
      const state = needs.find(({ safeguards }) => safeguards.includes(safeguard))?.approval?.state;
      return state === 'pending' ? undefined : state;
    });
    if (checked.reason !== 'APPROVAL_REQUIRED') return checked;
    const waitMs = this.approvals.waitMs(result.call.principal, needs.filter(({ approval }) => !approval).length);
    if (waitMs === 0) return checked;
    const reason = 'LIMIT_REACHED';
    const retryAfterSeconds = waitMs === Infinity ? undefined : Math.ceil(waitMs / 1000);
    const { shadow } = checked;
    return {
      ...checked,
      reason,
      message: TOO_MANY_PENDING,
      retryAfterSeconds,
      shadow: shadow?.reason === 'APPROVAL_REQUIRED' ? { ...shadow, reason } : shadow,
    };
  }

  private count({ needs, call }: DecisionResult): void {
    this.changes++;
    this.state.take(needs!, call, this.now);
    for (const { policyId, limit, memory } of needs!) {
      if (memory) this.changed.set(memoryKey(call.principal), { subject: call.principal });
      if (!limit) continue;
      const subject = subjectOf(limit, call);
      this.changed.set(counterKey(policyId, limit, subject), { subject, perMs: limit.perMs });
    }
  }

  private withApprovals(checked: DecisionResult, needs: ApprovalNeed[]): CheckedResult {
    const known = needs.flatMap(({ approval }) => approval ?? []);
    const shown = known.find(
      ({ state }) => state === (checked.reason === 'APPROVAL_REJECTED' ? 'rejected' : 'pending'),
    );
    const approval = shown && {
      id: shown.id,
      url: this.settings.approvalUrl(shown.id),
      expiresAt: new Date(shown.expiresAt).toISOString(),
    };
    return { ...checked, approval, approvals: known.map(({ id, answer }) => ({ id, answeredBy: answer?.by })) };
  }
}
