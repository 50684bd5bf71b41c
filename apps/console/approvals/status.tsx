import { useEffect, useState, type ReactNode } from 'react';
import { formatDuration, type ApprovalStatus } from '#client';
import { utc } from '../ui/format';
import { Badge, type Tone } from '../ui/labels';

export const STATUSES: Record<ApprovalStatus, { label: string; tone: Tone }> = {
  pending: { label: 'Waiting', tone: 'warn' },
  approved: { label: 'Approved', tone: 'good' },
  used: { label: 'Approved and used', tone: 'good' },
  rejected: { label: 'Rejected', tone: 'bad' },
  expired: { label: 'Expired', tone: 'plain' },
};

/** How often a screen asks whether requests have come, been answered or expired. */
export const REFRESH_MS = 3000;

export function StatusBadge({ status }: { status: ApprovalStatus }): ReactNode {
  return <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>;
}

export const isOpen = (status: ApprovalStatus): boolean => status === 'pending' || status === 'approved';

export function TimeLeft({ until }: { until: string }): ReactNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const left = Math.max(0, Date.parse(until) - now);
  const step = left < 3_600_000 ? 1000 : 60_000;
  return (
    <time dateTime={until} title={`Until ${utc(until)} UTC`}>
      {formatDuration(left - (left % step)).replace(/[a-z](?=\d)/g, '$& ')} left
    </time>
  );
}
