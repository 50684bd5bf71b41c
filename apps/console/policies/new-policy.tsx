import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { POLICY_DEFAULTS } from '#client';
import { useWrite } from '../data/queries';
import { api } from '../data/session';
import { policyPath } from '../data/url';
import { ReplayCard } from '../rollout/preview';
import { Page } from '../ui/page';
import { dropDraft, fieldsOf, keepDraft, asEnforcedDraft, useDraft, type Edits } from './drafts';
import { PolicyForm } from './policy-form';

const BLANK: Edits = {
  id: '',
  name: '',
  description: '',
  priority: String(POLICY_DEFAULTS.priority),
  cedar: `forbid (
  principal is Openiam::Nhi,
  action in Openiam::McpTool::Action::"openiam:mcp",
  resource
)
unless { context.mcp.readOnly };
`,
};

export function NewPolicy(): ReactNode {
  const navigate = useNavigate();
  const edits = useDraft(undefined)?.edits ?? BLANK;
  const create = useWrite(
    async () => {
      const policy = await api().createPolicy({ id: edits.id.trim(), ...fieldsOf(edits) });
      dropDraft(undefined);
      await navigate(policyPath(policy.id), { replace: true });
      return policy;
    },
    ({ id }) => `${id} created, in shadow`,
  );
  const discard = (): void => {
    dropDraft(undefined);
    void navigate('/policies');
  };
  const actions = (
    <>
      <button type="button" onClick={discard}>
        Discard
      </button>
      <button className="primary" aria-disabled={create.isPending}>
        Create in shadow
      </button>
    </>
  );
  return (
    <Page title="New policy" lead="It starts in shadow: it records what it would decide, and changes no answer.">
      <PolicyForm
        isNew
        edits={edits}
        onChange={(changed) => keepDraft({ edits: changed })}
        onSubmit={() => create.isPending || create.mutate()}
        actions={actions}
        error={create.error}
      />
      <ReplayCard policy={asEnforcedDraft(edits)} />
    </Page>
  );
}
