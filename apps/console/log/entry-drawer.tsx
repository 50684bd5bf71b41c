import { useQuery } from '@tanstack/react-query';
import { FlaskConical } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { inexactArgumentsText, safeguardFacts, type CallOutcome, type LogEntry, type LoggedPolicy } from '#client';
import { api, can } from '../data/session';
import { pathTo } from '../data/url';
import { Code } from '../ui/code';
import { Dialog } from '../ui/dialog';
import { counted, utc } from '../ui/format';
import { Effect, ModeBadge, PolicyLinks, Ref, ResultBadge } from '../ui/labels';
import { Facts, Section } from '../ui/page';
import { Loaded, Notice } from '../ui/states';
import { Table, type Column } from '../ui/table';
import { Obligations, Verdicts } from './verdict';

const ENDINGS: Record<CallOutcome, string> = {
  OK: 'The tool ran',
  TOOL_ERROR: 'The tool reported an error',
  REFUSED: 'Refused',
  WITHHELD: 'The tool ran, and its result was withheld',
  UNAVAILABLE: 'Unavailable',
  CANCELLED: 'Cancelled',
};

export const TIME_COLUMN: Column<LogEntry> = { title: 'Time (UTC)', kind: 'tight', cell: (row) => utc(row.timestamp) };

export function EntryDrawer({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const query = useQuery({ queryKey: ['log', 'entry', id], queryFn: () => api().getDecision(id) });
  const footer = can('author') && query.data && (
    <Link className="button primary" to={pathTo('/simulator', { call: id })}>
      <FlaskConical /> Simulate this call
    </Link>
  );
  return (
    <Dialog title="Logged call" shape="drawer" footer={footer} onClose={onClose}>
      <Loaded query={query} rows={8}>
        {(entry) => <Entry entry={entry} />}
      </Loaded>
    </Dialog>
  );
}

function Entry({ entry }: { entry: LogEntry }): ReactNode {
  const { mcp, toolCall, targets } = entry;
  const columns: Column<LoggedPolicy>[] = [
    {
      title: 'Policy',
      cell: ({ id, version, target }) => (
        <>
          <PolicyLinks ids={[id]} /> <span className="muted">v{version}</span>
          {target !== undefined && <small>{targets?.[target]?.value}</small>}
        </>
      ),
    },
    { title: 'Effect', kind: 'tight', cell: ({ effect }) => <Effect effect={effect} /> },
    { title: 'Mode then', kind: 'tight', cell: (policy) => <ModeBadge {...policy} /> },
    { title: 'Governed', kind: 'tight', cell: ({ governs }) => (governs ? 'Yes' : 'No') },
    { title: 'Result', kind: 'tight', cell: (policy) => <ResultBadge {...policy} /> },
  ];
  return (
    <>
      <Verdicts outcome={entry} />
      {entry.gateMode === 'SHADOW' && !entry.allowed && toolCall?.ran && (
        <Notice tone="warn">The gate was in shadow mode, so the call went through.</Notice>
      )}
      <Facts
        facts={{
          Time: `${utc(entry.timestamp)} UTC`,
          Principal: <Ref of={entry.principal} />,
          Name: entry.principalName && <bdi>{entry.principalName}</bdi>,
          [entry.actionType === 'MCP_TOOL' ? 'Tool' : 'Action']: <code>{entry.action}</code>,
          Resource: entry.resource && <Ref of={entry.resource} />,
          Targets: targets?.length
            ? targets.map(({ kind, value }, index) => (
                <p key={index}>
                  <code>{value}</code> <span className="muted">{kind}</span>
                </p>
              ))
            : null,
          Agent: mcp.agentNhiId && <Link to={pathTo('/agents', { open: mcp.agentNhiId })}>{mcp.agentNhiId}</Link>,
          Client: mcp.clientId,
          'Argument names': mcp.argKeys.join(', '),
          ...safeguardFacts(entry),
          'Invoking system': entry.invokingSystem,
          'Gate mode': entry.gateMode.toLowerCase(),
          'At the gate':
            toolCall &&
            `${ENDINGS[toolCall.outcome]}${toolCall.refusal ? ` (${toolCall.refusal})` : ''}, after ${Math.round(toolCall.durationMs)} ms`,
          Cause: toolCall?.cause,
          'Decision ID': <code>{entry.decisionId}</code>,
          'Trace ID': entry.traceId && <code>{entry.traceId}</code>,
        }}
      />
      {entry.arguments && (
        <Section title="Arguments">
          {entry.inexactArguments && <Notice tone="warn">Not as sent: {inexactArgumentsText(entry)}.</Notice>}
          <Code text={JSON.stringify(entry.arguments, null, 2)} copy="the arguments" />
        </Section>
      )}
      <Section title="Policies whose scope matched">
        <Table label="Policies" columns={columns} rows={entry.policies} empty={<p className="muted">None.</p>} />
      </Section>
      <Section title="Obligations">
        <Obligations obligations={entry.obligations} />
        {toolCall?.attributes.MCP_OBLIGATIONS_APPLIED && (
          <p>
            The gate applied <code>{toolCall.attributes.MCP_OBLIGATIONS_APPLIED}</code>, which changed{' '}
            {counted(toolCall.valuesChanged, 'value')}.
          </p>
        )}
      </Section>
      <details>
        <summary>The whole event as JSON</summary>
        <Code text={JSON.stringify(entry, null, 2)} copy="the event" />
      </details>
    </>
  );
}
