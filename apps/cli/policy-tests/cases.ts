import { dirname, isAbsolute, join } from 'node:path';
import { PdpError, formatRef, type DecisionRequest, type Entity, type EntityRef, type PolicyTrace } from '#contracts';
import { Directory, PolicySet, SafeguardState, parseEntity, type Vocabulary } from '#engine';
import type { ValuePath } from '#yaml-source';
import { readJsonEntities } from '../entities/json.js';
import type { SourcedEntity } from '../entities/sourced-entity.js';
import { readText } from '../files.js';
import type { CheckedPolicies } from '../policy-files/offline.js';
import { resolveRef } from '../service.js';
import { badInput } from '../terminal/failure.js';
import type { FilePosition } from '../terminal/output.js';
import { repeatCall, traceCall, type RepeatedCallResult } from './calls.js';
import { mismatches } from './expectation.js';
import type { TestCase, TestFile } from './test-file.js';

export interface CaseResult extends FilePosition {
  name: string;
  passed: boolean;
  problems: string[];
  policies: PolicyTrace[];
  /** In the order of time. */
  earlier: (RepeatedCallResult & FilePosition)[];
}

/** A Monday at noon, so that a case without `at` gives the same answer whenever it runs. */
const DEFAULT_INSTANT = Date.parse('2026-01-05T12:00:00Z');

export async function* runCases(test: TestFile, checked: CheckedPolicies): AsyncGenerator<CaseResult> {
  const { vocabulary } = checked;
  const inline = (entities: unknown[], path: ValuePath): SourcedEntity<unknown>[] =>
    entities.map((entity, index) => ({ entity, place: test.positionOf([...path, 'entities', index]) }));
  const shared = parseEntities([...(await readEntityFiles(test)), ...inline(test.entities, [])], vocabulary);
  const agents = [...shared.values()].filter(({ attrs }) => 'lastUsedDaysAgo' in attrs);
  const sharedPolicies = choosePolicies(checked, test.policies, test.positionOf(['policies']));
  const directory = new Directory();
  store(directory, shared, DEFAULT_INSTANT, test.positionOf(['entities']));

  for (const [index, testCase] of test.cases.entries()) {
    const place = test.positionOf(['cases', index]);
    const at = testCase.at ?? test.at ?? DEFAULT_INSTANT;
    const own = parseEntities(inline(testCase.entities, ['cases', index]), vocabulary);
    // Written at each call's own instant, so that lastUsedDaysAgo is what the file says.
    const writeEntities = (instant: number): void => {
      for (const agent of agents) directory.put(agent, instant);
      store(directory, own, instant, place);
    };
    const policies = testCase.policies ? choosePolicies(checked, testCase.policies, place) : sharedPolicies;
    const snapshot = { revision: 0, vocabulary, directory, policies };
    const state = new SafeguardState();

    const earlier: CaseResult['earlier'] = [];
    for (const call of earlierCalls(test, index, at)) {
      writeEntities(call.at);
      const result = await requestOf(call, directory)
        .then((request) => repeatCall(snapshot, state, { ...call, request }, call.times))
        .catch(atPosition(call.place));
      earlier.push({ ...call.place, ...result });
    }
    writeEntities(at);
    const request = await requestOf(testCase, directory).catch(atPosition(place));
    const outcome = await traceCall(snapshot, state, { request, at, approval: testCase.approval }).catch(asOutcome);
    for (const { uid } of own.values()) directory.delete(uid);
    for (const key of own.keys()) if (shared.has(key)) directory.put(shared.get(key)!, at);

    const problems = mismatches(testCase.expect, outcome, state.remembered(request.principal, at));
    const trace = outcome instanceof PdpError ? [] : outcome.trace.policies;
    yield { name: testCase.name, ...place, passed: problems.length === 0, problems, policies: trace, earlier };
  }
}

type EarlierCall = TestCase['earlier'][number] & { at: number; place: FilePosition };

/** Oldest first, and those of one instant as they are written. */
function earlierCalls(test: TestFile, index: number, now: number): EarlierCall[] {
  const calls = test.cases[index]!.earlier.map((call, position) => {
    const place = test.positionOf(['cases', index, 'earlier', position]);
    const at = call.at ?? now - (call.ago ?? 0);
    if (at > now) {
      const message = `this earlier call comes after its case, which is at ${new Date(now).toISOString()}`;
      atPosition(place)(new PdpError('MALFORMED_REQUEST', message));
    }
    return { ...call, at, place };
  });
  return calls.sort((a, b) => a.at - b.at);
}

function asOutcome(error: unknown): PdpError {
  if (error instanceof PdpError) return error;
  throw error;
}

function atPosition(place: FilePosition): (error: unknown) => never {
  return (error) => {
    const failure = asOutcome(error);
    const findings = failure.errors?.length ? failure.errors : [failure];
    throw badInput(
      'the tests could not run',
      findings.map(({ message }) => ({ message, ...place })),
    );
  };
}

async function readEntityFiles({ file, entityFiles }: TestFile): Promise<SourcedEntity<unknown>[]> {
  const paths = entityFiles.map((name) => (isAbsolute(name) ? name : join(dirname(file), name)));
  return (await Promise.all(paths.map(async (path) => readJsonEntities(await readText(path), path)))).flat();
}

function parseEntities(sources: SourcedEntity<unknown>[], vocabulary: Vocabulary): Map<string, Entity> {
  const entities = new Map<string, Entity>();
  for (const source of sources) {
    try {
      const entity = parseEntity(source.entity, vocabulary);
      if (entity) entities.set(formatRef(entity.uid), entity);
    } catch (error) {
      atPosition(source.place)(error);
    }
  }
  return entities;
}

function store(directory: Directory, entities: Map<string, Entity>, at: number, place: FilePosition): void {
  try {
    directory.check([...entities.values()]);
  } catch (error) {
    atPosition(place)(error);
  }
  for (const entity of entities.values()) directory.put(entity, at);
}

/** The listed policies, or else all that aren't deprecated. */
function choosePolicies({ policies }: CheckedPolicies, ids: string[] | undefined, place: FilePosition): PolicySet {
  const chosen = new PolicySet();
  for (const policy of policies) {
    if (ids ? ids.includes(policy.id) : policy.status !== 'DEPRECATED') chosen.put({ ...policy, status: 'ACTIVE' });
  }
  const unknown = ids?.find((id) => !chosen.get(id));
  if (unknown !== undefined)
    atPosition(place)(new PdpError('NOT_FOUND', `no file has a policy with the id "${unknown}"`));
  return chosen;
}

async function requestOf({ request }: Pick<TestCase, 'request'>, directory: Directory): Promise<DecisionRequest> {
  const find = async (ref: string | EntityRef): Promise<EntityRef> =>
    typeof ref === 'string' ? resolveRef(ref, directory) : ref;
  const resource = request.resource === undefined ? undefined : await find(request.resource);
  return { ...request, principal: await find(request.principal), resource } as DecisionRequest;
}
