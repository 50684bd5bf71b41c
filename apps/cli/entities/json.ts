import { PdpError, isObject, type EntityRef } from '#contracts';
import { parseJson } from '../files.js';
import { badInput } from '../terminal/failure.js';
import { findingAt, plainRef, type SourcedEntity } from './sourced-entity.js';

const A_REF = '{"type": "…", "id": "…"}';

/** Cedar's array of entities, the same under `entities`, one entity, or one entity a line. */
export function readJsonEntities(text: string, file: string, format = formatOf(text)): SourcedEntity[] {
  if (format === 'jsonl') {
    return text
      .split('\n')
      .flatMap((line, index) =>
        line.trim() ? checked(parseJson(line, file, index + 1), { place: { file, line: index + 1 } }) : [],
      );
  }
  const json = parseJson(text, file);
  const items = isObject(json) ? (json.entities ?? [json]) : json;
  if (Array.isArray(items))
    return items.map((item, index) => checked(item, { place: { file }, label: `item ${index + 1}` }));
  throw badInput(`${file} must hold an array of entities`, []);
}

/** In one JSON document, no line but the last is a whole object that begins the text. */
function formatOf(text: string): 'json' | 'jsonl' {
  return /^\s*\{[^\n]*\}[ \t]*\n\s*\{/.test(text) ? 'jsonl' : 'json';
}

/** Only what an import needs in order to tell entities apart; the schema check comes later. */
function checked(json: unknown, source: Omit<SourcedEntity, 'entity'>): SourcedEntity {
  const refuse = (message: string): never => {
    const errors = [findingAt(source, message)];
    throw new PdpError('INVALID_ENTITY', `${source.place.file} is not in Cedar's entity format`, errors);
  };
  if (!isObject(json) || !isRef(json.uid)) return refuse(`an entity is an object with a "uid" of the form ${A_REF}`);
  const { attrs = {}, parents = [] } = json;
  if (!isObject(attrs)) refuse('"attrs" must be an object');
  if (!Array.isArray(parents) || !parents.every(isRef)) refuse(`"parents" must be an array of ${A_REF}`);
  return { ...source, entity: { ...json, uid: plainRef(json.uid) } };
}

function isRef(value: unknown): value is EntityRef | { __entity: EntityRef } {
  const ref = isObject(value) && '__entity' in value ? value.__entity : value;
  return isObject(ref) && typeof ref.type === 'string' && typeof ref.id === 'string';
}
