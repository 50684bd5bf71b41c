import { useEffect, useState, type ReactNode } from 'react';
import { useLocation } from 'react-router';
import type { Breakdown, ChangedCall, Page, PageQuery, Verdict } from '#client';
import { EntryDrawer, TIME_COLUMN } from '../log/entry-drawer';
import { count, counted, share } from '../ui/format';
import { Badge, DecisionBadge, Ref, type Tone } from '../ui/labels';
import { Table, type Column } from '../ui/table';
import { SampleTable } from './sample-table';

export type ChangeKinds<Kind extends string> = Record<Kind, { label: string; tone: Tone }>;
type Call<Kind extends string> = Omit<ChangedCall, 'change'> & { change: Kind };

interface Props<Kind extends string> {
  kinds: ChangeKinds<Kind>;
  result: Record<Kind, number> &
    Breakdown<Record<Kind, number>> & { total: number; behindShadowGate: Record<Kind, number>; sample: Call<Kind>[] };
  /** Calls that the counts leave out. */
  uncounted?: number;
  /** Lists every changed call. */
  list?: (page: PageQuery) => Promise<Page<Call<Kind>>>;
}

function Outcome({ verdict }: { verdict: Verdict | undefined }): ReactNode {
  if (!verdict) return <span className="muted">unknown</span>;
  const { decision, reason, policyIds, obligations } = verdict;
  return (
    <>
      {reason === 'APPROVAL_REQUIRED' ? (
        <Badge tone="warn">Waits for approval</Badge>
      ) : reason === 'LIMIT_REACHED' ? (
        <Badge tone="bad">Over a limit</Badge>
      ) : (
        <DecisionBadge decision={decision} />
      )}
      <small>{[...policyIds, ...obligations.map(({ type }) => type)].join(', ')}</small>
    </>
  );
}

/** The outcome of an impact query or a preview: how many calls change, whose they are, and the calls themselves. */
export function ChangedCalls<Kind extends string>({ kinds, result, uncounted = 0, list }: Props<Kind>): ReactNode {
  const [opened, setOpened] = useState<string>();
  // A link in the open call may lead to the very screen that is behind it.
  const visit = useLocation().key;
  useEffect(() => setOpened(undefined), [visit]);
  if (result.total === 0) return <p className="muted">Not measured: no calls were logged in this period.</p>;

  const names = Object.keys(kinds) as Kind[];
  const changed = names.reduce((sum, kind) => sum + result[kind], 0);
  const counts = names
    .filter((kind) => result[kind] > 0)
    .map((kind): Column<Record<Kind, number>> => ({
      title: kinds[kind].label,
      kind: 'number',
      cell: (row) => count(row[kind]),
    }));
  const columns: Column<Call<Kind>>[] = [
    { ...TIME_COLUMN, open: ({ decisionId }) => setOpened(decisionId) },
    {
      title: 'Call',
      cell: ({ action }) => <code>{action}</code>,
      note: ({ principal, principalName }) => <Ref of={principal} name={principalName} />,
    },
    {
      title: 'Change',
      kind: 'tight',
      cell: ({ change }) => <Badge tone={kinds[change].tone}>{kinds[change].label}</Badge>,
      note: ({ gateMode }) => gateMode === 'SHADOW' && 'Gate in shadow',
    },
    { title: 'Before', cell: ({ before }) => <Outcome verdict={before} /> },
    { title: 'After', cell: ({ after }) => <Outcome verdict={after} /> },
  ];
  return (
    <>
      <div className="figures">
        {names.map((kind) => (
          <div key={kind} className={`figure card ${kinds[kind].tone}`} role="group" aria-label={kinds[kind].label}>
            <span className="keyed">{kinds[kind].label}</span>
            <strong>{count(result[kind])}</strong>
            <small>
              {share(result[kind], result.total)} of {count(result.total)}
            </small>
            {result.behindShadowGate[kind] > 0 && (
              <small>{count(result.behindShadowGate[kind])} behind a gate in shadow</small>
            )}
          </div>
        ))}
      </div>
      {changed + uncounted === 0 && <p className="muted">None of the calls in this period changes.</p>}
      <SampleTable
        label="Changed calls"
        columns={columns}
        sample={result.sample}
        all={list && { label: `List all ${counted(changed, 'call')}, oldest first`, count: changed, list }}
      />
      {changed > 0 && (
        <details>
          <summary>Most affected principals and tools</summary>
          <div className="section">
            <Table
              label="By principal"
              rows={result.byPrincipal}
              columns={[
                { title: 'Principal', cell: (row) => <Ref of={row.principal} name={row.principalName} /> },
                ...counts,
              ]}
            />
            <Table
              label="By tool"
              rows={result.byTool}
              columns={[{ title: 'Tool', cell: (row) => <code>{row.tool}</code> }, ...counts]}
            />
          </div>
        </details>
      )}
      {opened && <EntryDrawer id={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
