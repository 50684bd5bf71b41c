import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { Cedar, schemaText } from '#cedar';
import { PdpError, formatRef, type Diagnostic, type Entity, type JsonObject, type SchemaInfo } from '#contracts';
import { parseEntity, type EntityType, type Vocabulary } from '#engine';
import { scan } from '../database/scan.js';
import { SchemaRow } from '../database/tables.js';
import { entityChange, recordEntityChanges, type EntityChange } from '../directory/entity-changes.js';
import { saveEntities, type EntityRow } from '../directory/entity-rows.js';
import { summarize } from '../policies/validation-cache.js';
import { policyIdsIn, refuseDisarming } from '../policies/disarming.js';
import { flagsIn, readFindings, saveFindings } from '../policies/policy-rows.js';
import { whenPrepared, type Actor, type Write } from '../store/write.js';
import { Store } from '../store/store.js';
import { VocabularyChange } from './vocabulary-change.js';

const ENOUGH_ERRORS = 20;

@Injectable()
export class SchemaService {
  private readonly mergedTexts = new WeakMap<Vocabulary, string>();

  constructor(
    private readonly store: Store,
    private readonly cedar: Cedar,
  ) {}

  async get(): Promise<SchemaInfo> {
    const { vocabulary, schemaText: cedar } = this.store.snapshot;
    const merged = this.mergedTexts.get(vocabulary) ?? (await schemaText(this.cedar, vocabulary));
    this.mergedTexts.set(vocabulary, merged);
    return { cedar, merged, mergedJson: vocabulary.schema as unknown as JsonObject };
  }

  async put(text: string, actor: Actor, force?: boolean): Promise<SchemaInfo> {
    const change = new VocabularyChange(this.cedar, ({ catalogs }) => ({ catalogs, schemaText: text }));
    await whenPrepared(
      () => change.prepare(this.store.snapshot),
      () => this.store.write(actor, (write) => this.save(write, text, change, force)),
    );
    return this.get();
  }

  private async save(write: Write, text: string, change: VocabularyChange, force?: boolean): Promise<void> {
    const { snapshot } = this.store;
    if (text === snapshot.schemaText) return;
    const { vocabulary, findings, disarmed } = change.assess(snapshot);
    // A policy that a catalog change has flagged already doesn't hold the schema up.
    const excused = new Set(policyIdsIn(flagsIn(await readFindings(write))));
    refuse(
      'stored policies',
      flagsIn(findings).filter(({ policyId }) => !excused.has(policyId!)),
    );
    await refitEntities(write, vocabulary, narrowedTypes(snapshot.vocabulary, vocabulary));
    refuseDisarming(disarmed, force);

    await write.manager.insert(SchemaRow, {
      revision: write.revision,
      cedar: text,
      syntax: vocabulary.userSchema ?? null,
    });
    await saveFindings(write, findings);
    write.record('schema', 'updated', 'schema', {
      cedar: { from: snapshot.schemaText, to: text },
      ...(disarmed.length > 0 && { disarmed: policyIdsIn(disarmed) }),
    });
  }
}

/** Whether every entity that fits `before` fits `after` as it is. */
function onlyAdds(before: EntityType, after: EntityType | undefined): boolean {
  if (!after || !isDeepStrictEqual(before.tags, after.tags)) return false;
  return (
    before.memberOfTypes.every((type) => after.memberOfTypes.includes(type)) &&
    Object.entries(before.attributes).every(([name, type]) => isDeepStrictEqual(type, after.attributes[name])) &&
    Object.entries(after.attributes).every(
      ([name, { required }]) => required === false || Object.hasOwn(before.attributes, name),
    )
  );
}

/** The types whose entities must be read again. That holds the write lock, so the usual addition reads none. */
function narrowedTypes(before: Vocabulary, after: Vocabulary): string[] {
  const types = [...before.entityTypes];
  // An entity of any type can name one of an enumerated type.
  const changesIds = types.some(([name, type]) => !isDeepStrictEqual(type.enum, after.entityTypes.get(name)?.enum));
  return types
    .filter(([name, type]) => changesIds || !onlyAdds(type, after.entityTypes.get(name)))
    .map(([name]) => name);
}

function refuse(what: string, errors: Diagnostic[]): void {
  if (errors.length === 0) return;
  const [message, shown] = summarize(errors);
  throw new PdpError('INVALID_SCHEMA', `${what} would no longer fit: ${message}`, shown);
}

// A value can fit both schemas and mean something else in the new one: a string that is now an IP address.
async function refitEntities(write: Write, vocabulary: Vocabulary, types: string[]): Promise<void> {
  const errors: Diagnostic[] = [];
  const changes: (EntityChange | undefined)[] = [];
  const sql = 'SELECT body AS entity, aged_from AS "agedFrom" FROM entities WHERE body IS NOT NULL AND type = ANY($1)';
  for await (const rows of scan<EntityRow>(write.manager, sql, [types])) {
    const changed: EntityRow[] = [];
    for (const { entity, agedFrom } of rows) {
      try {
        const refitted = parseEntity(entity, vocabulary) as Entity;
        const stored = JSON.parse(JSON.stringify(refitted)) as Entity;
        if (isDeepStrictEqual(stored, entity)) continue;
        changed.push({ entity: refitted, agedFrom });
        changes.push(entityChange(entity, stored));
      } catch (error) {
        if (!(error instanceof PdpError)) throw error;
        const ref = formatRef(entity.uid);
        errors.push({ message: error.message.includes(ref) ? error.message : `${ref}: ${error.message}` });
      }
    }
    if (errors.length >= ENOUGH_ERRORS) break;
    if (changed.length > 0) await saveEntities(write, changed);
  }
  refuse('stored entities', errors);
  recordEntityChanges(write, changes);
}
