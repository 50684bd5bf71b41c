import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { Link } from 'react-router';
import { TYPES } from '#client';
import { api, can } from '../data/session';
import { pathTo } from '../data/url';
import { Dialog } from '../ui/dialog';
import { Facts } from '../ui/page';
import { Loaded } from '../ui/states';
import { Health, Status, agentOf, lastUse } from './agent';
import { AgentForm, RISKS } from './agent-form';
import { DeclaredTools } from './declared-tools';
import { KillSwitch } from './kill-switch';

export function AgentDrawer({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const [editing, setEditing] = useState(false);
  const query = useQuery({
    queryKey: ['agent', id],
    queryFn: () => api().getEntity({ type: TYPES.agent, id }),
    select: agentOf,
  });
  const footer = query.data && (
    <>
      <Link className="button" to={pathTo('/log', { agent: id })}>
        Its calls
      </Link>
      {can('author') && (
        <Link className="button" to={pathTo('/simulator', { agent: id })}>
          Simulate
        </Link>
      )}
      {can('administer') && <button onClick={() => setEditing(true)}>Edit</button>}
      {can('administer') && <KillSwitch agent={query.data} />}
    </>
  );
  return (
    <Dialog title={id} shape="drawer" footer={footer} onClose={onClose}>
      <Loaded query={query} rows={8}>
        {(agent) => (
          <>
            <Facts
              facts={{
                Status: <Status agent={agent} />,
                Sponsor: agent.relatedHumanUserId || 'None',
                Health: <Health agent={agent} />,
                Risk: RISKS[agent.riskClassification] ?? agent.riskClassification,
                'Last use': lastUse(agent),
                'OAuth client': agent.clientId,
              }}
            />
            <DeclaredTools agent={agent} />
            {editing && <AgentForm agent={agent} onClose={() => setEditing(false)} />}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
