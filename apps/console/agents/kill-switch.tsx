import { useState, type ReactNode } from 'react';
import { useWrite } from '../data/queries';
import { api } from '../data/session';
import { Confirm } from '../ui/dialog';
import type { Agent } from './agent';

export function KillSwitch({ agent, small }: { agent: Agent; small?: boolean }): ReactNode {
  // Held from the click on, so that a list refreshed behind the dialog can't change whom or what it confirms.
  const [asked, setAsked] = useState<Agent>();
  const suspending = (asked ?? agent).status === 'A';
  const { uid } = asked ?? agent;
  const verb = suspending ? 'Suspend' : 'Activate';
  const write = useWrite(
    () => api().patchEntity(uid, { attrs: { status: suspending ? 'S' : 'A' } }),
    () => `${uid.id} is ${suspending ? 'suspended' : 'active'}`,
  );
  const close = (): void => {
    setAsked(undefined);
    write.reset();
  };
  return (
    <>
      <button
        className={`${small ? 'small' : ''} ${suspending ? 'bad' : ''}`}
        aria-label={`${verb} ${uid.id}`}
        onClick={() => setAsked(agent)}
      >
        {verb}
      </button>
      {asked && (
        <Confirm
          title={`${verb} ${uid.id}?`}
          verb={verb}
          danger={suspending}
          write={write}
          onConfirm={() => write.mutate(undefined, { onSuccess: close })}
          onClose={close}
        >
          <p>
            {suspending
              ? 'Its calls are refused before any policy runs, also those made for a person, and also by a gate in shadow mode. You can activate it again.'
              : 'Its calls will be decided by the policies.'}
          </p>
        </Confirm>
      )}
    </>
  );
}
