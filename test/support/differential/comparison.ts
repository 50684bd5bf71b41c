// The reference gets each policy's own text, straight from the generator: none of our code stands in between.
import { setFlagsFromString } from 'node:v8';
import { preparsePolicySet, statefulIsAuthorized } from '@cedar-policy/cedar-wasm/nodejs';
import { Cedar, loadVocabulary, type PolicyJson } from '#cedar';
import type { Entity, PolicyResult } from '#contracts';
import { Directory, PolicySet, decide, parseEntity, type Vocabulary } from '#engine';
import { parsePolicy, policyOf } from '../snapshot.js';
import { Dice } from './dice.js';
import { PolicyWriter } from './policy-writer.js';
import { ACTION_ENTITIES, SCHEMA_TEXT, someEntities, someRequest, type LabRequest } from './world.js';

// The same precaution as `Cedar` takes before it starts its worker.
setFlagsFromString('--no-turbo-inline-js-wasm-calls');

const POLICIES_A_ROUND = 250;
const REQUESTS_A_ROUND = 4;
export const CASES_A_ROUND = POLICIES_A_ROUND * REQUESTS_A_ROUND;

export interface Round {
  texts: string[];
  entities: Entity[];
  requests: LabRequest[];
}

/** One policy on one request. */
export interface Case {
  text: string;
  syntax: PolicyJson;
  request: LabRequest;
  engine: string;
  reference: PolicyResult;
  referenceError: string | undefined;
}

export async function labVocabulary(): Promise<Vocabulary> {
  const cedar = new Cedar();
  return loadVocabulary(cedar, new Map(), SCHEMA_TEXT).finally(() => cedar.close());
}

export function generateRound(seed: string | number): Round {
  const dice = new Dice(seed);
  const writer = new PolicyWriter(dice);
  return {
    texts: Array.from({ length: POLICIES_A_ROUND }, () => writer.policy()),
    entities: someEntities(dice),
    requests: Array.from({ length: REQUESTS_A_ROUND }, () => someRequest(dice)),
  };
}

export function compare(vocabulary: Vocabulary, { texts, entities, requests }: Round): Case[] {
  const syntaxes = texts.map(parsePolicy);
  const snapshot = { revision: 1, vocabulary, directory: new Directory(), policies: new PolicySet() };
  for (const entity of entities) snapshot.directory.put(parseEntity(entity, vocabulary)!, 0);
  syntaxes.forEach((syntax, index) => snapshot.policies.put(policyOf(String(index), syntax)));
  preparsePolicySet('round', { staticPolicies: Object.fromEntries(texts.entries()) });

  return requests.flatMap((request) => {
    const { action, ...rest } = request;
    const { findings } = decide(snapshot, { ...rest, actionType: action.type, action: action.id }, 0);
    const results = new Map(findings[0]?.map(({ rule, result }) => [rule.id, result]));
    const call = { ...request, entities: [...entities, ...ACTION_ENTITIES], preparsedPolicySetId: 'round' };
    const answer = statefulIsAuthorized(call);
    if (answer.type === 'failure') throw new Error(answer.errors[0]?.message);
    const held = new Set(answer.response.diagnostics.reason);
    const errors = new Map(answer.response.diagnostics.errors.map(({ policyId, error }) => [policyId, error.message]));
    return texts.map((text, index): Case => {
      const id = String(index);
      const reference = held.has(id) ? 'HELD' : errors.has(id) ? 'ERROR' : 'NOT_HELD';
      const engine = results.get(id) ?? 'NOT_HELD';
      return { text, syntax: syntaxes[index]!, request, engine, reference, referenceError: errors.get(id) };
    });
  });
}
