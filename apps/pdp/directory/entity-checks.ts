import { LIMITS, PdpError, TYPES, formatRef, type Diagnostic, type Entity, type EntityWriteResult } from '#contracts';
import { parseEntity, type Directory, type Vocabulary } from '#engine';
import { Pacer } from '../pacer.js';
import { summarize } from '../policies/checker.js';

type Kept = EntityWriteResult['kept'][number];

/** A checked entity, and its position in the request. */
export interface Listed {
  entity: Entity;
  index: number;
}

/** Checks each entity against the schema, and reports every failure. Decisions go on meanwhile. */
export async function checkEntities(inputs: unknown[], vocabulary: Vocabulary): Promise<Listed[]> {
  const listed: Listed[] = [];
  const errors: Diagnostic[] = [];
  const seen = new Set<string>();
  const pacer = new Pacer();
  for (const [index, input] of inputs.entries()) {
    if (pacer.due) await pacer.pause();
    try {
      const entity = parseEntity(input, vocabulary);
      if (!entity) continue;
      const ref = formatRef(entity.uid);
      if (seen.has(ref)) errors.push({ message: `${ref} is listed twice`, index });
      seen.add(ref);
      listed.push({ entity, index });
    } catch (error) {
      if (!(error instanceof PdpError)) throw error;
      errors.push(...(error.errors ?? [{ message: error.message }]).map((diagnostic) => ({ ...diagnostic, index })));
    }
  }
  if (errors.length > 0) throw new PdpError('INVALID_ENTITY', ...summarize(errors));
  return listed;
}

/** Refuses a write that would make a cycle, bind a client twice or outgrow the directory. */
export function checkFit(directory: Directory, listed: Listed[]): void {
  const size = directory.size + listed.filter(({ entity }) => !directory.has(entity.uid)).length;
  if (size > LIMITS.entities)
    throw new PdpError('LIMIT_EXCEEDED', `that makes ${size} entities; the limit is ${LIMITS.entities}`);
  try {
    directory.check(listed.map(({ entity }) => entity));
  } catch (error) {
    if (error instanceof PdpError) for (const each of error.errors ?? []) each.index = listed[each.index ?? -1]?.index;
    throw error;
  }
}

/**
 * The attributes by which the kill switch holds for a stored entity. A suspended agent's client is one of them: without
 * the binding, people's calls through that client would pass as their own.
 */
function suspensionOf({ uid, attrs }: Entity): Omit<Kept, 'uid'>[] {
  const { status, disabled, clientId } = attrs;
  if (uid.type === TYPES.human && disabled === true) return [{ attribute: 'disabled', value: true }];
  if (uid.type !== TYPES.agent || (status !== 'S' && status !== 'X')) return [];
  const client = typeof clientId === 'string' ? [{ attribute: 'clientId', value: clientId } as const] : [];
  return [{ attribute: 'status', value: status }, ...client];
}

/** Puts back the suspensions that `entities` would lift, so that a routine import can't undo the kill switch. */
export function keepSuspensions(directory: Directory, entities: Entity[]): Kept[] {
  const kept: Kept[] = [];
  for (const { uid, attrs } of entities) {
    const stored = uid.type === TYPES.human || uid.type === TYPES.agent ? directory.get(uid, Date.now()) : undefined;
    for (const { attribute, value } of stored ? suspensionOf(stored) : []) {
      if (attrs[attribute] === value || (attribute === 'status' && attrs.status === 'X')) continue;
      attrs[attribute] = value;
      kept.push({ uid, attribute, value });
    }
  }
  return kept;
}

/** An unknown agent is refused anyway, but an unknown person or client is not. */
export function checkDeletable(entity: Entity): void {
  const lifted = suspensionOf(entity).find(({ attribute }) => attribute !== 'status');
  if (!lifted) return;
  const who = lifted.attribute === 'disabled' ? 'them' : 'its client';
  const advice = `if that is what you want, first clear its ${lifted.attribute} attribute`;
  throw new PdpError('CONFLICT', `deleting ${formatRef(entity.uid)} would lift the kill switch on ${who}; ${advice}`);
}
