import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { CircleCheck, ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { isUnmeasured, type ImpactCounts, type ImpactRanking, type Ranked } from '#client';
import { api } from '../data/session';
import { rangeOf } from '../data/time-range';
import { pathTo, policyPath } from '../data/url';
import { IMPACT_KINDS, gapsOf } from '../rollout/impact';
import { count } from '../ui/format';
import { Badge, Meter } from '../ui/labels';
import { Card } from '../ui/page';
import { Empty, Loaded } from '../ui/states';
import { Table, type Column } from '../ui/table';

const LIMIT = 7;
function amount(value: number | null): ReactNode {
  return value ? count(value) : <span className="muted">{value ?? 'not measured'}</span>;
}

const IMPACT_COLUMNS: Column<ImpactRanking['items'][number]>[] = [
  { title: 'Policy', cell: (row) => <PolicyName id={row.policyId} partial={gapsOf(row) > 0} /> },
  ...(Object.keys(IMPACT_KINDS) as (keyof ImpactCounts)[]).map((kind): Column<ImpactRanking['items'][number]> => ({
    title: IMPACT_KINDS[kind].label,
    kind: 'number',
    cell: (row) => amount(isUnmeasured(row) ? null : row[kind]),
  })),
];

function PolicyName({ id, partial }: { id: string; partial: boolean }): ReactNode {
  const name = useQuery({ queryKey: ['policy', id], queryFn: () => api().getPolicy(id) }).data?.name;
  return (
    <span className="named">
      <Link className="opens" to={policyPath(id)}>
        {id}
      </Link>
      <span className="muted">{name !== id && name}</span>
      {partial && <Badge tone="warn">Some calls not measured: open it</Badge>}
    </span>
  );
}

/** Each ranking scans the log, as the chart above does. They wait for `enabled`, so that the chart comes first. */
export function Rankings({ range, enabled }: { range: string; enabled: boolean }): ReactNode {
  const impact = useQuery({
    queryKey: ['impact ranking', range],
    queryFn: () => api().getImpactRanking({ ...rangeOf(range), limit: LIMIT }),
    placeholderData: keepPreviousData,
    enabled,
  });
  const ranking = useQuery({
    queryKey: ['log', 'ranking', range],
    queryFn: () => api().getRanking({ ...rangeOf(range), limit: 5 }),
    placeholderData: keepPreviousData,
    enabled,
  });
  return (
    <>
      <Card
        title="Shadow policies by impact"
        lead="Calls that would change if the policy were fully enforced, by the results logged at the time."
        flush
      >
        <Loaded query={impact}>
          {({ items }) => (
            <Table
              label="Shadow policies"
              columns={IMPACT_COLUMNS}
              rows={items}
              empty={<Empty icon={ShieldCheck} title="No policy is waiting in shadow" />}
            />
          )}
        </Loaded>
      </Card>
      <div className="columns">
        {(['agent', 'tool'] as const).map((subject) => (
          <Card key={subject} title={`Most refused ${subject}s`} flush>
            <Loaded query={ranking}>
              {(data) => <Refused subject={subject} range={range} rows={data[`${subject}s`]} />}
            </Loaded>
          </Card>
        ))}
      </div>
    </>
  );
}

const RAN_IN_SHADOW: Column<Ranked> = {
  title: 'Ran in shadow',
  kind: 'number',
  cell: (row) => amount(row.ranInShadow),
};

function Refused({ subject, range, rows }: { subject: 'agent' | 'tool'; range: string; rows: Ranked[] }): ReactNode {
  const refused = rows.filter((row) => row.refused + row.ranInShadow + row.wouldRefuse > 0);
  const columns: Column<Ranked>[] = [
    {
      title: subject === 'agent' ? 'Agent' : 'Tool',
      cell: (row) => (
        <div className="ranked">
          <Link className="opens" to={pathTo('/log', { [subject]: row.id, range })}>
            {row.id} {row.name && <bdi className="muted">{row.name}</bdi>}
          </Link>
          <Meter value={row.refused} max={Math.max(...refused.map((each) => each.refused))} tone="bad" />
        </div>
      ),
    },
    { title: 'Refused', kind: 'number', cell: (row) => amount(row.refused) },
    ...(refused.some((row) => row.ranInShadow > 0) ? [RAN_IN_SHADOW] : []),
    { title: 'Would refuse', kind: 'number', cell: (row) => amount(row.wouldRefuse) },
    { title: 'Calls', kind: 'number', cell: (row) => amount(row.total) },
  ];
  return (
    <Table
      label={`Refused ${subject}s`}
      columns={columns}
      rows={refused}
      empty={<Empty icon={CircleCheck} title="None refused in this period" />}
    />
  );
}
