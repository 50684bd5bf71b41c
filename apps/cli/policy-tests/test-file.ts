import { z } from 'zod';
import { DECISIONS, ERROR_STATUS } from '#contracts';
import { decisionRequestSchema, entityRefSchema } from '#contracts/schemas';
import { parseDuration } from '#engine';
import { YamlSource, type ValuePath } from '#yaml-source';
import { readText } from '../files.js';
import { parseInstant } from '../options.js';
import { parseRef } from '../service.js';
import { badInput } from '../terminal/failure.js';
import type { FileDiagnostic, FilePosition } from '../terminal/output.js';

const MAX_ALIASES = 10_000;
const MAX_TIMES = 100_000;

const jsonObject = z.record(z.string(), z.json());
const typedRef = z.preprocess(
  (value) => (typeof value === 'string' ? (parseRef(value) ?? value) : value),
  z.union([entityRefSchema, z.strictObject({ __entity: entityRefSchema })], {
    error: 'write an entity as agent:id, Type::"id" or {type, id}',
  }),
);
const anyRef = z.union([z.string(), entityRefSchema], {
  error: 'write an entity as an id in quotes, agent:id or {type, id}',
});
const instant = z
  .string()
  .transform(parseInstant)
  .refine(Number.isFinite, 'write an instant such as 2026-03-02T12:00:00Z');
const AGE = 'write a duration such as 30s, 1h30m or 7d';
const age = z.string(AGE).transform(parseDuration).pipe(z.number(AGE).min(0, AGE));
const TIMES = `write a whole number from 1 to ${MAX_TIMES}`;
const upperCase = z.string().toUpperCase();

const entity = z.strictObject({
  uid: typedRef,
  attrs: jsonObject.optional(),
  parents: z.array(typedRef).optional(),
  tags: jsonObject.optional(),
});

const obligation = z.strictObject({
  type: z.string(),
  params: z.record(z.string(), z.string()).optional(),
  mandatory: z.boolean().optional(),
  policyId: z.string().optional(),
});

const expectation = z
  .strictObject({
    decision: upperCase.pipe(z.enum(DECISIONS)),
    allowed: z.boolean(),
    reason: upperCase,
    policyIds: z.array(z.string()),
    obligations: z.array(obligation),
    message: z.string(),
    retryAfterSeconds: z.int().min(1).nullable(),
    remembered: z.array(z.string()),
    error: z.string().refine((code) => code in ERROR_STATUS, 'write an error code, such as INVALID_TARGET'),
  })
  .partial()
  .refine(
    ({ decision, allowed, error }) => (decision ?? allowed ?? error) !== undefined,
    'give decision, allowed or error',
  );

const setting = {
  at: instant.optional(),
  policies: z.array(z.string()).optional(),
  entities: z.array(entity).default([]),
};

/** Entities may be written in short. YAML has values that JSON lacks, such as `.nan`, so objects are checked in full. */
const request = decisionRequestSchema.pick({ action: true, actionType: true, mcp: true }).extend({
  principal: anyRef,
  resource: anyRef.optional(),
  arguments: jsonObject.optional(),
  context: jsonObject.optional(),
});

const call = {
  request,
  approval: z
    .string('write approved or rejected')
    .toLowerCase()
    .pipe(z.enum(['approved', 'rejected'], 'write approved or rejected'))
    .optional(),
};

const earlierCall = z
  .strictObject({
    ...call,
    at: instant.optional(),
    ago: age.optional(),
    times: z.int(TIMES).min(1, TIMES).max(MAX_TIMES, TIMES).default(1),
  })
  .refine(({ at, ago }) => at === undefined || ago === undefined, { error: 'give at or ago, not both', path: ['ago'] });

const testCase = z.strictObject({
  name: z.string().min(1),
  ...setting,
  earlier: z.array(earlierCall).default([]),
  ...call,
  expect: expectation,
});

const testFile = z.strictObject({
  ...setting,
  entityFiles: z.array(z.string()).default([]),
  cases: z.array(testCase).min(1, 'write at least one case'),
});

export type TestCase = z.output<typeof testCase>;
export type Expectation = TestCase['expect'];

export interface TestFile extends z.output<typeof testFile> {
  file: string;
  /** Where a value is written, or the nearest thing that holds it. */
  positionOf: (path: ValuePath) => FilePosition;
}

export async function readTestFile(file: string): Promise<TestFile> {
  const source = new YamlSource(file, await readText(file), MAX_ALIASES);
  const positionOf = (path: ValuePath): FilePosition => source.positionOf(path);
  const invalid = (errors: FileDiagnostic[]): Error => badInput(`${file} is not a valid test file`, errors);

  if (source.errors.length > 0) throw invalid(source.errors);
  const result = testFile.safeParse(source.value ?? {});
  if (result.success) return { ...result.data, file, positionOf };
  throw invalid(
    result.error.issues.map((issue) => ({
      ...positionOf(issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]!] : issue.path),
      message: [z.core.toDotPath(issue.path), issue.message].filter(Boolean).join(': '),
    })),
  );
}
