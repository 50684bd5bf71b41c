import type { ReactNode } from 'react';
import type { LogEntry, LoggedDecision, Obligation, Reason, ShadowOutcome } from '#client';
import { DecisionBadge, OUTCOMES, PolicyLinks } from '../ui/labels';
import { Table, type Column } from '../ui/table';

const REASONS: Record<Reason, string> = {
  AGENT_REFUSED: 'The agent is unknown or not active.',
  PERSON_REFUSED: 'The person is disabled.',
  CATALOG_HELD: 'The server has changed this tool, and no admin has accepted the change yet.',
  UNKNOWN_TOOL: 'No catalog lists the tool.',
  ARGUMENTS_REQUIRED: 'A policy depends on the arguments, and the AuthZEN request left them out.',
  FORBIDDEN: 'A forbid held.',
  POLICY_ERROR: 'A policy that could refuse or trim the call failed to evaluate, or could not read its amount.',
  PERMITTED: 'A permit held, and no forbid refused the call.',
  OBLIGATION_UNSUPPORTED: 'A policy has a mandatory obligation, and the caller cannot apply obligations.',
  LIMIT_REACHED: 'A limit had no room for the call.',
  APPROVAL_REQUIRED: 'A person has to approve the call first.',
  APPROVAL_REJECTED: 'A person rejected the call.',
  NO_PERMIT: 'Policies apply to the call, and none permits it.',
  NO_POLICY: 'No enforced policy applies to the call.',
};

const UNDECIDED: Partial<Record<LoggedDecision, string>> = {
  UNAVAILABLE: 'The gate could not get a decision.',
  NONE: 'The gate was off, and did not ask.',
};

type Outcome = Pick<LogEntry, 'decision' | 'reason' | 'policyIds' | 'message' | 'unmetPermits'>;

function Verdict({ title, outcome }: { title: string; outcome: Outcome }): ReactNode {
  const { decision, reason, policyIds, message, unmetPermits = [] } = outcome;
  return (
    <div className={`verdict boxed ${OUTCOMES[decision].tone}`} role="group" aria-label={title}>
      <small>{title}</small>
      <div className="row">
        <DecisionBadge decision={decision} /> <PolicyLinks ids={policyIds} most={20} />
      </div>
      <p>{reason ? REASONS[reason] : (UNDECIDED[decision] ?? 'The gate refused the call itself.')}</p>
      {unmetPermits.length > 0 && (
        <p>
          Permits that did not hold: <PolicyLinks ids={unmetPermits} most={20} />
        </p>
      )}
      {message && <p>The policy's message: {message}</p>}
    </div>
  );
}

export function Verdicts({ outcome }: { outcome: Outcome & { shadow?: ShadowOutcome } }): ReactNode {
  return (
    <div className="fields verdicts">
      <Verdict title="Decision" outcome={outcome} />
      {outcome.shadow && <Verdict title="Shadow outcome, with every policy enforced" outcome={outcome.shadow} />}
    </div>
  );
}

const OBLIGATION_COLUMNS: Column<Obligation>[] = [
  { title: 'Type', cell: ({ type }) => <code>{type}</code> },
  {
    title: 'Parameters',
    cell: ({ params }) => (
      <code>
        {Object.entries(params)
          .map((pair) => pair.join('='))
          .join('; ')}
      </code>
    ),
  },
  { title: 'Mandatory', kind: 'tight', cell: ({ mandatory }) => (mandatory ? 'Yes' : 'No') },
  { title: 'Policy', cell: ({ policyId }) => <PolicyLinks ids={[policyId]} /> },
];

export function Obligations({ obligations }: { obligations: Obligation[] }): ReactNode {
  return (
    <Table label="Obligations" columns={OBLIGATION_COLUMNS} rows={obligations} empty={<p className="muted">None.</p>} />
  );
}
