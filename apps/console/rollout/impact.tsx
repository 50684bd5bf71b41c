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
  wouldAllow: { label: 'Would allow', tone: 'good' },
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
              {impact.otherVersion > 0 &&
                `Counted by another version’s result: ${counted(impact.otherVersion, 'call')}. `}
              {impact.notEvaluated > 0 &&
                `Made before this version was active, and counted as unchanged: ${counted(impact.notEvaluated, 'call')}. `}
              A replay uses the current text.
            </Notice>
          )}
          <ChangedCalls kinds={IMPACT_KINDS} result={impact} />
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
