import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { Cedar, schemaText } from '#cedar';
import { PdpError, formatRef, type Diagnostic, type Entity, type JsonObject, type SchemaInfo } from '#contracts';
import { parseEntity, type Vocabulary } from '#engine';
import { scan } from '../database/scan.js';
import { SchemaRow } from '../database/tables.js';
import { saveEntities, type EntityRow } from '../directory/entity-rows.js';
import { summarize } from '../policies/checker.js';
import { saveFlags } from '../policies/policy-rows.js';
import { Store } from '../sync/store.js';
import type { Actor, Write } from '../sync/write.js';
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

  async put(text: string, actor: Actor): Promise<SchemaInfo> {
    const change = new VocabularyChange(this.cedar, ({ catalogs }) => ({ catalogs, schemaText: text }));
    await change.assess(this.store.snapshot);
    await this.store.write(actor, async (write) => {
      if (text === this.store.snapshot.schemaText) return;
      const { vocabulary, misfits } = await change.assess(this.store.snapshot);
      // A policy that a catalog change has flagged already doesn't hold the schema up.
      const flagged = await write.manager.query<{ id: string }[]>(`SELECT id FROM policies WHERE flags::text <> '[]'`);
      const excused = new Set(flagged.map(({ id }) => id));
      refuse(
        'stored policies',
        [...misfits].flatMap(([id, errors]) => (excused.has(id) ? [] : errors)),
      );
      await refitEntities(write, vocabulary);

      await write.manager.insert(SchemaRow, {
        revision: write.revision,
        cedar: text,
        syntax: vocabulary.userSchema ?? null,
      });
      await saveFlags(write, misfits);
      write.record('schema', 'updated', 'schema', { cedar: { from: this.store.snapshot.schemaText, to: text } });
    });
    return this.get();
  }
}

function refuse(what: string, errors: Diagnostic[]): void {
  if (errors.length === 0) return;
  const [message, shown] = summarize(errors);
  throw new PdpError('INVALID_SCHEMA', `${what} would no longer fit: ${message}`, shown);
}

// A value can fit both schemas and mean something else in the new one: a string that is now an IP address.
async function refitEntities(write: Write, vocabulary: Vocabulary): Promise<void> {
  const errors: Diagnostic[] = [];
  const sql = 'SELECT body AS entity, aged_from AS "agedFrom" FROM entities WHERE body IS NOT NULL';
  for await (const rows of scan<EntityRow>(write.manager, sql)) {
    const changed: EntityRow[] = [];
    for (const { entity, agedFrom } of rows) {
      try {
        const refitted = parseEntity(entity, vocabulary) as Entity;
        if (!isDeepStrictEqual(JSON.parse(JSON.stringify(refitted)), entity))
          changed.push({ entity: refitted, agedFrom });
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
}
