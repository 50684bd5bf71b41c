import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { policySetTextToParts, policyToJson } from '@cedar-policy/cedar-wasm/nodejs';
import { DEFAULT_CATALOG, TYPES, type EntityRef } from '#contracts';
import {
  Directory,
  parseCatalog,
  parseEntity,
  PolicySet,
  Vocabulary,
  type PolicyJson,
  type PolicySource,
  type SchemaJson,
  type Snapshot,
} from '#engine';

// Node 20 aborts when it deoptimizes a function into which it has inlined a call to cedar-wasm.
setFlagsFromString('--no-turbo-inline-js-wasm-calls');

/** Monday, at noon UTC. */
export const NOON = Date.parse('2027-01-04T12:00:00Z');

export const person = (id: string): EntityRef => ({ type: TYPES.human, id });
export const agent = (id: string): EntityRef => ({ type: TYPES.agent, id });
export const role = (id: string): EntityRef => ({ type: TYPES.role, id });

export function readSeed(name: string): string {
  return readFileSync(new URL(import.meta.resolve(`#seeds/${name}`)), 'utf8');
}

/** Parses one statement, without validating it. */
export function parsePolicy(text: string): PolicyJson {
  const answer = policyToJson(text);
  if (answer.type === 'failure') throw new Error(`${answer.errors[0]!.message} in ${text}`);
  return answer.json;
}

export function starterPack(): Record<string, string> {
  const answer = policySetTextToParts(readSeed('policies/starter-pack.cedar'));
  if (answer.type === 'failure') throw new Error(answer.errors[0]!.message);
  return Object.fromEntries(answer.policies.map((text) => [parsePolicy(text).annotations!.id!, text]));
}

/** ACTIVE and FULL, unless `fields` says otherwise. */
export function policyOf(id: string, cedar: string | PolicyJson, fields: Partial<PolicySource> = {}): PolicySource {
  const syntax = typeof cedar === 'string' ? parsePolicy(cedar) : cedar;
  return {
    id,
    version: 1,
    status: 'ACTIVE',
    enforcementMode: 'FULL',
    percentage: null,
    priority: 500,
    syntax,
    ...fields,
  };
}

export interface SnapshotParts {
  /** By id. */
  policies?: Record<string, string>;
  entities?: Iterable<unknown>;
  /** By name, beside the seeded default catalog. */
  catalogs?: Record<string, unknown>;
  schema?: SchemaJson;
  /** When the entities were written. */
  at?: number;
}

/** What the engine decides by, made without a service. */
export function snapshotOf({ policies = {}, entities = [], catalogs, schema, at = NOON }: SnapshotParts): Snapshot {
  const documents = Object.entries({ [DEFAULT_CATALOG]: JSON.parse(readSeed('catalog.json')) as unknown, ...catalogs });
  const vocabulary = new Vocabulary(new Map(documents.map(([name, json]) => [name, parseCatalog(name, json)])), schema);
  const snapshot = { revision: 1, vocabulary, directory: new Directory(), policies: new PolicySet() };
  for (const json of entities) {
    const entity = parseEntity(json, vocabulary);
    if (entity) snapshot.directory.put(entity, at);
  }
  for (const [id, text] of Object.entries(policies)) snapshot.policies.put(policyOf(id, text));
  return snapshot;
}
