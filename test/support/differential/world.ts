import type { Entity, EntityRef, Json, JsonObject } from '#contracts';
import type { Dice } from './dice.js';
import { LONGS, STRINGS, wellFormed } from './literals.js';

export const SCALARS = ['bool', 'long', 'string', 'entity', 'ip', 'decimal', 'datetime', 'duration'] as const;
export type Scalar = (typeof SCALARS)[number];

/** Entities and the context have, all optional, an attribute named for each scalar kind, a set of each, and a record. */
const VALUES = `{
  bool?: Bool, long?: Long, string?: String, entity?: User,
  ip?: ipaddr, decimal?: decimal, datetime?: datetime, duration?: duration,
  bools?: Set<Bool>, longs?: Set<Long>, strings?: Set<String>, entities?: Set<User>,
  ips?: Set<ipaddr>, decimals?: Set<decimal>, datetimes?: Set<datetime>, durations?: Set<duration>,
  record?: Inner, records?: Set<Inner>,
}`;

export const ACTIONS = ['read', 'write', 'view', 'all'];
const ENTITY_TYPES = ['Lab::User', 'Lab::Team', 'Lab::Doc'];
export const TYPE_NAMES = [...ENTITY_TYPES, 'Lab::Action', 'User', 'Lab'];
const IDS = ['a', 'b', 'c', 'é"'];

export const SCHEMA_TEXT = `
  namespace Lab {
    type Inner = { long?: Long, string?: String, entity?: User, "two words"?: Bool };
    entity User, Team, Doc in [User, Team, Doc] ${VALUES} tags Long;
    action all;
    action view in [all];
    action read in [view] appliesTo { principal: [User, Team, Doc], resource: [User, Team, Doc], context: ${VALUES} };
    action write in [all] appliesTo { principal: [User, Team, Doc], resource: [User, Team, Doc], context: ${VALUES} };
  }`;

const actionRef = (id: string): EntityRef => ({ type: 'Lab::Action', id });

export const ACTION_ENTITIES: Entity[] = Object.entries({ all: [], view: ['all'], read: ['view'], write: ['all'] }).map(
  ([id, parents]) => ({ uid: actionRef(id), attrs: {}, parents: parents.map(actionRef) }),
);

export interface LabRequest {
  principal: EntityRef;
  action: EntityRef;
  resource: EntityRef;
  context: JsonObject;
}

export function pluralOf(kind: string): string {
  return kind === 'entity' ? 'entities' : `${kind}s`;
}

export function someRef(dice: Dice, type = dice.pick(ENTITY_TYPES)): EntityRef {
  return { type, id: dice.pick(IDS) };
}

/** Some of the entities that policies name. The others don't exist, though they may be parents. */
export function someEntities(dice: Dice): Entity[] {
  const refs = IDS.flatMap((id) => ENTITY_TYPES.map((type) => ({ type, id })));
  return refs
    .map((uid, index) => ({
      uid,
      attrs: someValues(dice),
      parents: refs.slice(index + 1).filter(() => dice.percent(20)),
      tags: Object.fromEntries(dice.list(6, () => [dice.pick(STRINGS.slice(0, 5)), dice.pick(LONGS)])),
    }))
    .filter(() => dice.percent(90));
}

export function someRequest(dice: Dice): LabRequest {
  const action = actionRef(dice.pick(['read', 'write']));
  return { principal: someRef(dice), action, resource: someRef(dice), context: someValues(dice) };
}

function someValues(dice: Dice): JsonObject {
  const most = (fields: [string, Json][]): JsonObject => Object.fromEntries(fields.filter(() => dice.percent(90)));
  const inner = (): JsonObject =>
    most([
      ['long', dice.below(2)],
      ['string', dice.pick(['a', 'b'])],
      ['entity', someValue(dice, 'entity')],
      ['two words', dice.percent(50)],
    ]);
  return most([
    ...SCALARS.flatMap((kind): [string, Json][] => [
      [kind, someValue(dice, kind)],
      [pluralOf(kind), dice.list(dice.pick([3, 3, 40]), () => someValue(dice, kind))],
    ]),
    ['record', inner()],
    ['records', dice.list(3, inner)],
  ]);
}

function someValue(dice: Dice, kind: Scalar): Json {
  if (kind === 'bool') return dice.percent(50);
  if (kind === 'long') return dice.pick(LONGS);
  if (kind === 'string') return dice.pick(STRINGS);
  if (kind === 'entity') return { __entity: { ...someRef(dice, 'Lab::User') } };
  return { __extn: { fn: kind, arg: wellFormed(dice, kind) } };
}
