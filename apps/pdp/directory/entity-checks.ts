import { setImmediate as nextTurn } from 'node:timers/promises';
import { LIMITS, PdpError, TYPES, formatRef, type Diagnostic, type Entity, type EntityWriteResult } from '#contracts';
import { parseEntity, type Directory, type Vocabulary } from '#engine';
import { summarize } from '../policies/checker.js';

const ENTITIES_A_TURN = 250;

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
  for (const [index, input] of inputs.entries()) {
    if (index % ENTITIES_A_TURN === ENTITIES_A_TURN - 1) await nextTurn();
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

/** Puts back the suspensions that `entities` would lift, so that a routine import can't undo the kill switch. */
export function keepSuspensions(directory: Directory, entities: Entity[]): EntityWriteResult['kept'] {
  const kept: EntityWriteResult['kept'] = [];
  for (const { uid, attrs } of entities) {
    const stored = directory.get(uid, Date.now())?.attrs;
    if (uid.type === TYPES.human && stored?.disabled === true && attrs.disabled !== true) {
      kept.push({ uid, attribute: 'disabled', value: (attrs.disabled = true) });
    }
    const status = uid.type === TYPES.agent ? stored?.status : undefined;
    if ((status === 'S' || status === 'X') && attrs.status !== status && attrs.status !== 'X') {
      kept.push({ uid, attribute: 'status', value: (attrs.status = status) });
    }
  }
  return kept;
}
