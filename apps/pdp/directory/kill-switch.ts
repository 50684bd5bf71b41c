import { PdpError, TYPES, formatRef, type Entity, type EntityWriteResult } from '#contracts';
import type { Directory } from '#engine';
import type { Write } from '../store/write.js';
import { statusesAtDeletion } from './entity-rows.js';

type Kept = EntityWriteResult['kept'][number];

/** The client that is refused along with an agent. Without the binding, people's calls through it pass as their own. */
function refusedClient({ uid, attrs: { status, clientId } }: Entity): string | undefined {
  return uid.type === TYPES.agent && status !== 'A' && typeof clientId === 'string' && clientId ? clientId : undefined;
}

/** Puts back the suspensions that `entities` would lift, so that a routine import can't undo the kill switch. */
export async function keepSuspensions(write: Write, directory: Directory, entities: Entity[]): Promise<Kept[]> {
  const kept: Kept[] = [];
  const keep = ({ uid, attrs }: Entity, attribute: Kept['attribute'], value: Kept['value']): void => {
    if (attrs[attribute] === value) return;
    attrs[attribute] = value;
    kept.push({ uid, attribute, value });
  };
  const agents = entities.filter(({ uid }) => uid.type === TYPES.agent);
  const unstored = agents.map(({ uid }) => uid).filter((uid) => !directory.has(uid));
  const deleted = await statusesAtDeletion(write.manager, unstored);
  const claimed = new Set(agents.map(({ attrs }) => attrs.clientId));

  for (const entity of entities) {
    const { uid, attrs } = entity;
    const stored = directory.find(uid);
    if (uid.type === TYPES.human && stored?.stored('disabled') === true) keep(entity, 'disabled', true);
    if (uid.type !== TYPES.agent) continue;
    const status = stored?.stored('status') ?? deleted.get(uid.id);
    if ((status === 'S' || status === 'X') && attrs.status !== 'X') keep(entity, 'status', status);
    const clientId = stored?.stored('clientId');
    if (attrs.status === 'A' || typeof clientId !== 'string' || clientId === '') continue;
    // The write that stops an agent may hand its client to another.
    if (status !== 'A' || !claimed.has(clientId)) keep(entity, 'clientId', clientId);
  }
  return kept;
}

export function checkClientKept(before: Entity, after: Entity): void {
  const client = refusedClient(before);
  if (client === undefined || after.attrs.status === 'A' || after.attrs.clientId === client) return;
  throw new PdpError(
    'CONFLICT',
    `${formatRef(before.uid)} is not active, and changing its clientId would let calls through the client ${JSON.stringify(client)} run; if that is what you want, force the change`,
  );
}

/** An unknown agent is refused anyway, but an unknown person or client is not. */
export function checkDeletable(entity: Entity): void {
  const isDisabled = entity.uid.type === TYPES.human && entity.attrs.disabled === true;
  if (!isDisabled && refusedClient(entity) === undefined) return;
  const [who, step] = isDisabled ? ['them', 'enable them'] : ['its client', 'clear its clientId, with force'];
  throw new PdpError(
    'CONFLICT',
    `deleting ${formatRef(entity.uid)} would lift the kill switch on ${who}; if that is what you want, first ${step}`,
  );
}
