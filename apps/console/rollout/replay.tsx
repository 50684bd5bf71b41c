import { useQuery } from '@tanstack/react-query';
import { Play } from 'lucide-react';
import { useId, useState, type ReactNode } from 'react';
import type { PolicyInput, ReplayCounts, ReplayProgress } from '#client';
import { api } from '../data/session';
import { RANGE_LABELS, rangeOf } from '../data/time-range';
import { Select } from '../ui/fields';
import { count } from '../ui/format';
import { Meter } from '../ui/labels';
import { Card, Section } from '../ui/page';
import { Failure, Notice } from '../ui/states';
import { ChangedCalls, type ChangeKinds } from './changed-calls';
import { DEFAULT_PERIOD } from './impact';

const KINDS: ChangeKinds<keyof ReplayCounts> = {
  newlyRefused: { label: 'Newly refused', tone: 'bad' },
  newlyLimited: { label: 'Newly over a limit', tone: 'bad' },
  newlyWaiting: { label: 'Newly waiting', tone: 'warn' },
  newlyAllowed: { label: 'Newly allowed', tone: 'good' },
  newlyRedacted: { label: 'Newly redacted', tone: 'warn' },
  obligationsChanged: { label: 'Other obligations', tone: 'warn' },
  notReplayable: { label: 'Not replayable', tone: 'plain' },
};

const LONGEST_REPLAY_MS = 3_600_000;

interface ReplayRun {
  policy: PolicyInput;
  period: string;
  startedAt: number;
}

/** Leaving the screen, stopping or starting again aborts the request, which ends the service's work on it. */
function useReplay(policy: PolicyInput, atOnce: boolean): { controls: ReactNode; outcome: ReactNode } {
  const id = useId();
  const [period, setPeriod] = useState(DEFAULT_PERIOD);
  const [run, setRun] = useState<ReplayRun | undefined>(atOnce ? { policy, period, startedAt: 0 } : undefined);
  const [progress, setProgress] = useState<ReplayProgress['progress']>();
  const { data, error, isFetching } = useQuery({
    queryKey: ['log', 'replay', id, run],
    queryFn: ({ signal }) =>
      api().replay(
        { policies: [run!.policy], ...rangeOf(run!.period) },
        { signal, onProgress: setProgress, timeoutMs: LONGEST_REPLAY_MS },
      ),
    enabled: run !== undefined,
    staleTime: Infinity,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const toggle = (): void => {
    setProgress(undefined);
    setRun(isFetching ? undefined : { policy, period, startedAt: Date.now() });
  };
  const controls = (
    <>
      <Select bare label="Replay period" options={RANGE_LABELS} value={period} onChange={setPeriod} />
      <button type="button" onClick={toggle}>
        {isFetching ? (
          'Stop'
        ) : (
          <>
            <Play /> Replay
          </>
        )}
      </button>
    </>
  );
  const outdated = run?.policy.cedar !== policy.cedar || run?.period !== period;
  const outcome = run && (
    <>
      <Failure error={error} />
      {isFetching && (
        <div
          className="ranked"
          role="progressbar"
          aria-label="Replay"
          aria-valuenow={progress?.done}
          aria-valuemax={progress?.total}
        >
          <Meter value={progress?.done ?? 0} max={progress?.total ?? 1} tone="info" />
          <small>{progress ? `${count(progress.done)} of ${count(progress.total)} calls` : 'Starting…'}</small>
        </div>
      )}
      {data && outdated && (
        <Notice tone="warn">The text or the period has changed since this replay. Replay again.</Notice>
      )}
      {data && <ChangedCalls kinds={KINDS} result={data} />}
      {Boolean(data?.notReplayable) && (
        <small>
          A call is not replayable when its outcome hangs on data that the log doesn’t keep, such as argument values.
        </small>
      )}
    </>
  );
  return { controls, outcome };
}

export function ReplayCard({ policy }: { policy: PolicyInput }): ReactNode {
  const { controls, outcome } = useReplay(policy, false);
  return (
    <Card title="Replay" lead="Decide logged calls again with the editor’s text, fully enforced." actions={controls}>
      {outcome}
    </Card>
  );
}

/** A replay that starts by itself, for a dialog that asks to confirm a change. */
export function ReplayPanel({ policy }: { policy: PolicyInput }): ReactNode {
  const { controls, outcome } = useReplay(policy, true);
  return (
    <Section title="Logged calls, replayed with this text fully enforced" actions={controls}>
      {outcome}
    </Section>
  );
}
