import { randomUUID } from 'node:crypto';
import type pg from 'pg';
import {
  LIMITS,
  type ApprovalInput,
  type DecisionRequest,
  type EntityRef,
  type JsonObject,
  type Safeguard,
} from '#contracts';
import type { ResolvedCall } from '#engine';
import { argumentDigest, withLargeIntegersAsText } from '#json';
import { redactArguments } from '#sensitive';
import { approversOf } from '../../approvals/approvers.js';
import { storedKey, subjectKey } from './state-keys.js';
import type { OpenApproval } from './state-rows.js';

/** The safeguards of one call that name the same approvers. One request answers them all. */
export interface ApprovalNeed {
  safeguards: Safeguard[];
  by: string[];
  forMs: number;
  fingerprint: string;
  approval: OpenApproval | undefined;
}

/** A write found an approval that was no longer as it had been read. */
export class ApprovalChanged extends Error {}

/** The open approval requests of the principals in one transaction, and the changes to them. */
export class ApprovalRequests {
  /** The size of the arguments in the new requests. */
  addedBytes = 0;
  private readonly byPrincipal = new Map<string, OpenApproval[]>();
  private readonly added: (OpenApproval & { request: string; input: string; approvers: string })[] = [];
  private readonly used: { id: string; decisionId: string }[] = [];

  constructor(
    stored: OpenApproval[],
    private readonly now: number,
  ) {
    for (const approval of stored) this.openFor(approval.principalKey).push(approval);
  }

  needsOf(safeguards: Safeguard[], request: DecisionRequest, call: ResolvedCall): ApprovalNeed[] {
    const groups = new Map<string, Safeguard[]>();
    for (const safeguard of safeguards) {
      const by = safeguard.approval?.by.join();
      if (by !== undefined) groups.set(by, [...(groups.get(by) ?? []), safeguard]);
    }
    if (groups.size === 0) return [];
    const identity = identityOf(request, call);
    const open = this.openFor(subjectKey(call.principal));
    return [...groups.values()].map((group) => {
      const { by } = group[0]!.approval!;
      const versions = group.map(({ policyId, version }) => JSON.stringify([policyId, version])).sort();
      const fingerprint = storedKey(JSON.stringify([identity, by, versions]));
      const forMs = Math.min(...group.map(({ approval }) => approval!.forMs));
      return { safeguards: group, by, forMs, fingerprint, approval: open.find((it) => it.fingerprint === fingerprint) };
    });
  }

  /** How long until the principal has room for `count` more pending requests, if none is answered. */
  waitMs(principal: EntityRef, count: number): number {
    const pending = this.openFor(subjectKey(principal)).filter(({ state }) => state === 'pending');
    const excess = pending.length + count - LIMITS.pendingApprovals;
    if (count === 0 || excess <= 0) return 0;
    return (pending.map(({ expiresAt }) => expiresAt).sort((a, b) => a - b)[excess - 1] ?? Infinity) - this.now;
  }

  add(need: ApprovalNeed, request: DecisionRequest, call: ResolvedCall, decisionId: string): OpenApproval {
    const approval: OpenApproval = {
      id: randomUUID(),
      principalKey: subjectKey(call.principal),
      fingerprint: need.fingerprint,
      state: 'pending',
      expiresAt: this.now + need.forMs,
      answer: null,
    };
    const described = {
      principal: call.principal,
      agentId: call.agentId,
      clientId: call.mcp.clientId || undefined,
      sponsorId: call.mcp.sponsorUserId || undefined,
      tool: call.action,
      resource: request.resource,
      policies: need.safeguards.map(({ policyId, version, message }) => ({ policyId, version, message })),
      by: need.by,
      requestDecisionId: decisionId,
    };
    const input = JSON.stringify(inputOf(request));
    this.addedBytes += input.length;
    const approvers = approversOf(described).join();
    this.added.push({ ...approval, request: JSON.stringify(described), input, approvers });
    this.openFor(approval.principalKey).push(approval);
    return approval;
  }

  use(approval: OpenApproval, decisionId: string): void {
    const open = this.openFor(approval.principalKey);
    open.splice(open.indexOf(approval), 1);
    this.used.push({ id: approval.id, decisionId });
  }

  async write(client: pg.ClientBase, notifies: boolean): Promise<void> {
    const { added, used } = this;
    if (added.length > 0) {
      const columns = ['id', 'principalKey', 'fingerprint', 'expiresAt', 'request', 'input', 'approvers'] as const;
      await client.query(
        `INSERT INTO approvals (id, principal_key, fingerprint, expires_at, request, input, approvers, created_at, notify_at)
         SELECT id, principal_key, fingerprint, to_timestamp(ms / 1000), request::json, input::json,
           string_to_array(approvers, ','), $8, $9
         FROM unnest($1::uuid[], $2::text[], $3::text[], $4::float8[], $5::text[], $6::text[], $7::text[])
           AS added (id, principal_key, fingerprint, ms, request, input, approvers)`,
        [
          ...columns.map((column) => added.map((row) => row[column])),
          new Date(this.now),
          notifies ? new Date(this.now) : null,
        ],
      );
    }
    if (used.length > 0) {
      const { rowCount } = await client.query(
        `UPDATE approvals SET state = 'used', used_decision_id = used.decision_id
         FROM unnest($1::uuid[], $2::uuid[]) AS used (id, decision_id) WHERE approvals.id = used.id AND state = 'approved'`,
        [used.map(({ id }) => id), used.map(({ decisionId }) => decisionId)],
      );
      if (rowCount !== used.length) throw new ApprovalChanged();
    }
  }

  private openFor(principalKey: string): OpenApproval[] {
    const open = this.byPrincipal.get(principalKey) ?? [];
    this.byPrincipal.set(principalKey, open);
    return open;
  }
}

/** An approver must see all of the request that their answer is bound to. */
function inputOf({ arguments: args = {}, otherReadings, context = {} }: DecisionRequest): ApprovalInput {
  const shown = (fields: JsonObject): JsonObject => redactArguments(withLargeIntegersAsText(fields));
  return {
    arguments: shown(args),
    otherReadings: otherReadings?.length ? otherReadings.map(shown) : undefined,
    context: Object.keys(context).length > 0 ? shown(context) : undefined,
  };
}

/** All that an approval is bound to, but the policies. A gate's own digest may cover digits that it could not send. */
function identityOf(
  request: DecisionRequest,
  { principal, agentId, actionType, action, mcp }: ResolvedCall,
): unknown[] {
  const { resource, context, otherReadings } = request;
  const caller = [principal.type, principal.id, agentId, mcp.clientId, mcp.sponsorUserId];
  const digests = [argumentDigest(request.arguments), mcp.argumentDigest, argumentDigest(context)];
  return [caller, actionType, action, resource?.type, resource?.id, digests, otherReadings?.map(argumentDigest) ?? []];
}
