import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { Impact, ImpactCounts, ImpactGaps, TimeRange } from '#client';
import { api } from '../data/session';
import { RANGE_LABELS, rangeOf } from '../data/time-range';
import { Select } from '../ui/fields';
import { counted } from '../ui/format';
import { Card } from '../ui/page';
import { Loaded, Notice } from '../ui/states';
import { ChangedCalls, type ChangeKinds } from './changed-calls';

export const DEFAULT_PERIOD = '7d';

export const IMPACT_KINDS: ChangeKinds<keyof ImpactCounts> = {
  wouldRefuse: { label: 'Would refuse', tone: 'bad' },
  wouldLimit: { label: 'Would limit', tone: 'bad' },
  wouldWait: { label: 'Would wait', tone: 'warn' },
  wouldAllow: { label: 'Would allow', tone: 'good' },
  wouldRedact: { label: 'Would redact', tone: 'warn' },
  wouldTrim: { label: 'Would trim', tone: 'warn' },
};

export function useImpact(policyId: string, period: string, exact?: TimeRange): UseQueryResult<Impact> {
  return useQuery({
    queryKey: ['impact', policyId, period, exact],
    queryFn: () => api().getImpact(policyId, exact ?? rangeOf(period)),
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
}

export function gapsOf({ otherVersion, notEvaluated }: ImpactGaps): number {
  return otherVersion + notEvaluated;
}

export function ImpactView({ query }: { query: UseQueryResult<Impact> }): ReactNode {
  return (
    <Loaded query={query} rows={3}>
      {(impact) => (
        <>
          {gapsOf(impact) > 0 && (
            <Notice tone="warn">
              Not measured with the present text, because the outcome hangs on data that was not logged:{' '}
              {counted(gapsOf(impact), 'call')}.
            </Notice>
          )}
          <ChangedCalls kinds={IMPACT_KINDS} result={impact} uncounted={gapsOf(impact)} />
        </>
      )}
    </Loaded>
  );
}

export function ImpactCard({ policyId }: { policyId: string }): ReactNode {
  const [period, setPeriod] = useState(DEFAULT_PERIOD);
  return (
    <Card
      title="Impact"
      lead="What it does to logged calls once fully enforced."
      actions={<Select bare label="Impact period" options={RANGE_LABELS} value={period} onChange={setPeriod} />}
    >
      <ImpactView query={useImpact(policyId, period)} />
    </Card>
  );
}
