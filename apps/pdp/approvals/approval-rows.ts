import type { Approval, ApprovalInput, ApprovalStatus } from '#contracts';
import type { Settings } from '../settings.js';

/** The database's clock says what has expired, so that all nodes agree. */
export const STATUS = `CASE WHEN state IN ('pending', 'approved') AND expires_at <= now() THEN 'expired' ELSE state END`;

/** The same as conditions, which an index can serve. */
export const HAS_STATUS: Record<ApprovalStatus, string> = {
  pending: `state = 'pending' AND expires_at > now()`,
  approved: `state = 'approved' AND expires_at > now()`,
  rejected: `state = 'rejected'`,
  used: `state = 'used'`,
  expired: `state IN ('pending', 'approved') AND expires_at <= now()`,
};

export const COLUMNS = `id, ${STATUS} AS status, created_at, expires_at, request, answer, used_decision_id`;
export const COLUMNS_WITH_INPUT = `${COLUMNS}, CASE WHEN expires_at > now() THEN input END AS input`;

export interface ApprovalRow {
  id: string;
  status: ApprovalStatus;
  created_at: Date;
  expires_at: Date;
  request: Pick<
    Approval,
    'principal' | 'agentId' | 'clientId' | 'sponsorId' | 'tool' | 'resource' | 'policies' | 'by' | 'requestDecisionId'
  >;
  answer: Approval['answer'] | null;
  used_decision_id: string | null;
  input?: ApprovalInput | null;
}

export function approvalOf(row: ApprovalRow, settings: Settings): Approval {
  const { id, status, answer } = row;
  return {
    id,
    url: settings.approvalUrl(id),
    status,
    ...row.request,
    ...row.input,
    createdAt: row.created_at.toISOString(),
    expiresAt: row.expires_at.toISOString(),
    answer: answer ? { ...answer, at: new Date(answer.at).toISOString() } : undefined,
    usedDecisionId: row.used_decision_id ?? undefined,
  };
}
