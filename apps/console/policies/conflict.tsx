import { useState, type ReactNode } from 'react';
import type { Policy } from '#client';
import { Diff } from '../ui/code';
import { Dialog } from '../ui/dialog';
import { When } from '../ui/labels';
import { Facts, Section } from '../ui/page';
import { Notice } from '../ui/states';
import { dropDraft, keepDraft, rebase, type Edits } from './drafts';
import { mergeText } from './merge';

const SETTINGS = {
  name: 'Name',
  description: 'Description',
  priority: 'Priority',
  status: 'Status',
  enforcementMode: 'Mode',
  percentage: 'Percentage',
} as const;

type Side = Pick<Policy, 'cedar'> & Partial<Record<keyof typeof SETTINGS, string | number | null>>;

function Changed({ title, from, to }: { title: string; from: Side; to: Side }): ReactNode {
  const changes = (Object.keys(SETTINGS) as (keyof typeof SETTINGS)[])
    .filter((field) => field in to && String(from[field]) !== String(to[field]))
    .map((field) => [SETTINGS[field], `${from[field] ?? 'none'} → ${to[field] ?? 'none'}`] as const);
  return (
    <Section title={title}>
      {changes.length > 0 && <Facts facts={Object.fromEntries(changes)} />}
      {from.cedar === to.cedar ? (
        <p className="muted">The Cedar text is unchanged.</p>
      ) : (
        <Diff before={from.cedar} after={to.cedar} />
      )}
    </Section>
  );
}

/** Shown while the stored policy is newer than the one that the edits started from. Until it is settled, saving fails. */
export function Conflict(props: { base: Policy; edits: Edits; latest: Policy; onSettled: () => void }): ReactNode {
  const { base, edits, onSettled } = props;
  const [reviewed, setReviewed] = useState<Policy>();
  const review = <button onClick={() => setReviewed(props.latest)}>Review both changes</button>;
  const settle = (keep: boolean): void => {
    if (keep) keepDraft(rebase(base, edits, reviewed!));
    else dropDraft(base.id);
    setReviewed(undefined);
    onSettled();
  };
  const merges = reviewed && mergeText(base.cedar, edits.cedar, reviewed.cedar) !== undefined;
  const footer = (
    <>
      <button onClick={() => settle(false)}>Discard mine</button>
      <button className="primary" onClick={() => settle(true)}>
        {merges ? 'Combine both' : 'Continue with my text'}
      </button>
    </>
  );
  return (
    <>
      <Notice tone="warn" action={review}>
        <strong>{props.latest.updatedBy}</strong> changed this policy <When at={props.latest.updatedAt} />, after you
        began editing. Your edits are kept.
      </Notice>
      {reviewed && (
        <Dialog title="Two changes to one policy" shape="wide" footer={footer} onClose={() => setReviewed(undefined)}>
          <Changed title={`Saved by ${reviewed.updatedBy}`} from={base} to={reviewed} />
          <Changed title="Your unsaved edits" from={base} to={edits} />
          <Notice tone={merges ? 'info' : 'warn'}>
            {merges
              ? 'Combining puts both changes in the editor. Where you both changed a setting, yours is kept.'
              : `You both changed the same part of the text. Saving yours replaces theirs, which stays in the history as version ${reviewed.version}.`}{' '}
            Nothing is stored until you save.
          </Notice>
        </Dialog>
      )}
    </>
  );
}
