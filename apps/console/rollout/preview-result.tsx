import type { ReactNode } from 'react';
import type { CallChange, Preview, PreviewRequest } from '#client';
import { api } from '../data/session';
import { count, counted } from '../ui/format';
import { Section } from '../ui/page';
import { Notice } from '../ui/states';
import { ChangedAccess, Share } from './changed-access';
import { ChangedCalls, type ChangeKinds } from './changed-calls';

export const LONGEST_PREVIEW_MS = 3_600_000;

const KINDS: ChangeKinds<CallChange> = {
  newlyRefused: { label: 'Newly refused', tone: 'bad' },
  newlyLimited: { label: 'Newly over a limit', tone: 'bad' },
  newlyWaiting: { label: 'Newly waiting', tone: 'warn' },
  newlyAllowed: { label: 'Newly allowed', tone: 'good' },
  newlyRedacted: { label: 'Newly redacted', tone: 'warn' },
  obligationsChanged: { label: 'Other obligations', tone: 'warn' },
  notReplayable: { label: 'Not replayable', tone: 'plain' },
};

export function PreviewResult({ request, preview }: { request: PreviewRequest; preview: Preview }): ReactNode {
  const { from: _from, to: _to, ...change } = request;
  const { access, obligationsLost, notReplayable, mayBeRefused, mayBeAllowed } = preview;
  const options = { timeoutMs: LONGEST_PREVIEW_MS };
  return (
    <>
      {access.shares.map((share) => (
        <Share key={share.policyId} {...share} />
      ))}
      {obligationsLost > 0 && (
        <Notice tone="warn">
          {counted(obligationsLost, 'allowed call loses', 'allowed calls lose')} a mask or other mandatory obligation,
          in whole or in part.
        </Notice>
      )}
      {notReplayable > 0 && (
        <Notice tone="warn">
          Not replayable: {counted(notReplayable, 'call')}, whose outcome hangs on data that was not logged. Of those,{' '}
          {count(mayBeRefused)} could be refused, and {count(mayBeAllowed)} could be allowed or lose an obligation.
        </Notice>
      )}
      <ChangedCalls
        kinds={KINDS}
        result={preview}
        list={(page) => api().listChangedCalls({ ...request, ...page }, options)}
      />
      <Section title="Who gains or loses tools">
        <ChangedAccess access={access} list={(page) => api().listAccessChanges({ ...change, ...page }, options)} />
      </Section>
    </>
  );
}
