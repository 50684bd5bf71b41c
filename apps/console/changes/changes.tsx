import { History } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { CHANGE_KINDS, type Change, type ChangeKind, type Json } from '#client';
import { usePages } from '../data/queries';
import { api } from '../data/session';
import { useUrlState } from '../data/url';
import { Code, Diff } from '../ui/code';
import { Dialog } from '../ui/dialog';
import { Filter, Select } from '../ui/fields';
import { optionsOf, textOf, utc } from '../ui/format';
import { PolicyLinks } from '../ui/labels';
import { Facts, Page, Section } from '../ui/page';
import { Empty } from '../ui/states';
import { PagedTable, type Column } from '../ui/table';

const KINDS = optionsOf(CHANGE_KINDS);

function transitionOf(value: Json): { from?: Json; to?: Json } | undefined {
  return typeof value === 'object' && value !== null && ('from' in value || 'to' in value) ? value : undefined;
}

/** The short values among the details. The others are only named. */
function gistOf({ detail }: Change): string {
  const parts = Object.entries(detail).map(([field, value]) => {
    const change = transitionOf(value);
    const text = change ? `${textOf(change.from ?? 'none')} → ${textOf(change.to ?? 'none')}` : textOf(value);
    return text.length > 48 ? field : `${field}: ${text}`;
  });
  return parts.join(', ');
}

const spelledOut = (value: Json | undefined): string =>
  typeof value === 'string' ? value : JSON.stringify(value ?? null, null, 2);

export function Changes(): ReactNode {
  const [{ kind, subject }, update] = useUrlState();
  const [opened, setOpened] = useState<Change>();
  const pages = usePages(['changes', kind, subject], (page) =>
    api().listChanges({ kind: kind as ChangeKind, subject, ...page }),
  );
  const columns: Column<Change>[] = [
    {
      title: 'Time (UTC)',
      kind: 'tight',
      cell: (change) => (
        <button className="link opens" onClick={() => setOpened(change)}>
          {utc(change.at)}
        </button>
      ),
    },
    { title: 'By', cell: ({ actor }) => actor },
    { title: 'Change', kind: 'tight', cell: (change) => `${KINDS[change.kind]} ${change.action}` },
    {
      title: 'Subject',
      cell: (change) =>
        change.kind === 'policy' && change.action !== 'imported' ? (
          <PolicyLinks ids={[change.subject]} />
        ) : (
          change.subject
        ),
    },
    { title: 'Details', cell: (change) => <span className="muted clamped">{gistOf(change)}</span> },
    { title: 'Revision', kind: 'number', cell: ({ revision }) => revision },
  ];
  return (
    <Page title="Changes" lead="Who changed which policy, entity, catalog or key, and when.">
      <div className="card flush">
        <div className="toolbar" role="search">
          <Filter
            bare
            label="Subject"
            placeholder="Subject, such as a policy ID"
            value={subject ?? ''}
            onChange={(subject) => update({ subject })}
          />
          <Select
            bare
            label="Kind"
            options={{ '': 'Any kind', ...KINDS }}
            value={kind ?? ''}
            onChange={(kind) => update({ kind })}
          />
        </div>
        <PagedTable
          label="Changes"
          pages={pages}
          columns={columns}
          empty={
            <Empty icon={History} title="No change matches">
              The subject must be a whole ID.
            </Empty>
          }
        />
      </div>
      {opened && (
        <Dialog title={`${KINDS[opened.kind]} ${opened.action}`} shape="drawer" onClose={() => setOpened(undefined)}>
          <Facts
            facts={{
              Subject: opened.subject,
              By: opened.actor,
              Time: `${utc(opened.at)} UTC`,
              Revision: opened.revision,
            }}
          />
          {Object.entries(opened.detail).map(([field, value]) => {
            const change = transitionOf(value);
            return (
              <Section key={field} title={field}>
                {change ? (
                  <Diff before={spelledOut(change.from)} after={spelledOut(change.to)} />
                ) : (
                  <Code text={spelledOut(value)} />
                )}
              </Section>
            );
          })}
        </Dialog>
      )}
    </Page>
  );
}
