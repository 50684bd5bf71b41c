import type pg from 'pg';
import type { Approval } from '#contracts';
import { Counter, type Use } from '#engine';
import { storedKey, subjectKey, type StateKey } from './state-keys.js';

/** A row's expiry is indexed. Rounded up, it seldom changes, and so most updates touch no index. */
const EXPIRY_STEP_MS = 600_000;

export interface StateRow {
  key: string;
  subjectKey: string;
  value: string;
  expiresAt: number;
}

/** A request that has neither expired nor been used. */
export interface OpenApproval {
  id: string;
  principalKey: string;
  fingerprint: string;
  state: 'pending' | 'approved' | 'rejected';
  expiresAt: number;
  answer: Approval['answer'] | null;
}

export interface StoredState {
  /** The database's clock, read after the locks were taken. */
  now: number;
  /** By the key in `SafeguardState`. */
  values: Map<string, string>;
  approvals: OpenApproval[];
}

const milliseconds = (instant: string): string => `floor(extract(epoch FROM ${instant}) * 1000)::float8`;
const textArray = (keys: string[]): string => `'{${keys.map((key) => `"${key}"`).join()}}'::text[]`;
/** The driver's `escapeLiteral` appends one character at a time, which is too slow for a counter of many uses. */
const literal = (text: string): string => `E'${text.replace(/['\\]/g, '$&$&')}'`;

/**
 * Locks and reads in one round trip. That takes several statements, so that the reads see what the last holder of a lock
 * committed. Several statements can't have parameters, but the keys are hashes.
 */
export async function readState(
  client: pg.ClientBase,
  keys: StateKey[],
  settings: string[] = [],
): Promise<StoredState> {
  const rows = keys
    .filter(({ kind }) => kind !== 'approvals')
    .map(({ key, subject, locks }) => ({ key, subject, locks, stored: storedKey(key) }));
  // Every node locks in the order of the keys.
  const locked = rows.filter(({ locks }) => locks).sort((a, b) => (a.stored < b.stored ? -1 : 1));
  const principals = keys.filter(({ kind }) => kind === 'approvals').map(({ key }) => storedKey(key));
  const statements = [
    ...settings,
    // Statistics lag behind tables that change this fast.
    'SET LOCAL enable_seqscan = off',
    // The false condition locks a row that exists without rewriting it.
    locked.length > 0 &&
      `INSERT INTO safeguard_state (key, subject_key)
       VALUES ${locked.map(({ stored, subject }) => `('${stored}', '${subjectKey(subject)}')`).join()}
       ON CONFLICT (key) DO UPDATE SET value = '' WHERE false`,
    `SELECT key, value FROM safeguard_state WHERE key = ANY(${textArray(rows.map(({ stored }) => stored))})`,
    principals.length > 0 &&
      `SELECT id, principal_key AS "principalKey", fingerprint, state, answer, ${milliseconds('expires_at')} AS "expiresAt"
       FROM approvals WHERE principal_key = ANY(${textArray(principals)}) AND state <> 'used' AND expires_at > now()
       ORDER BY expires_at`,
    `SELECT ${milliseconds('clock_timestamp()')} AS now`,
  ];
  const results = (await client.query(statements.filter(Boolean).join(';'))) as unknown as pg.QueryResult[];
  const { now } = results.pop()!.rows[0] as { now: number };
  const approvals = principals.length > 0 ? (results.pop()!.rows as OpenApproval[]) : [];
  const found = results.pop()!.rows as { key: string; value: string }[];
  const keyOf = new Map(rows.map(({ stored, key }) => [stored, key]));
  return {
    now,
    values: new Map(found.map(({ key, value }) => [keyOf.get(key)!, value])),
    approvals: approvals.filter(({ expiresAt }) => expiresAt > now),
  };
}

/** The transaction must hold these rows' locks. */
export async function writeState(client: pg.ClientBase, rows: StateRow[]): Promise<void> {
  if (rows.length === 0) return;
  // PostgreSQL plans a list of values in a fraction of the time that it takes for arrays.
  const values = rows.map(({ key, subjectKey, value, expiresAt }) => {
    const expiry = new Date(Math.ceil(expiresAt / EXPIRY_STEP_MS) * EXPIRY_STEP_MS).toISOString();
    return `('${key}', '${subjectKey}', ${literal(value)}, '${expiry}')`;
  });
  await client.query(
    `INSERT INTO safeguard_state (key, subject_key, value, expires_at) VALUES ${values.join()}
     ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at`,
  );
}

/** A flat JSON list: for each use, the time since the one before, and its units. */
export function encodeCounter({ uses }: Counter): string {
  const numbers: number[] = [];
  let previous = 0;
  for (const [at, units] of uses) {
    numbers.push(at - previous, units);
    previous = at;
  }
  return JSON.stringify(numbers);
}

export function decodeCounter(value = '[]'): Counter {
  const numbers = JSON.parse(value) as number[];
  const uses: Use[] = [];
  for (let index = 0, at = 0; index < numbers.length; index += 2)
    uses.push([(at += numbers[index]!), numbers[index + 1]!]);
  return new Counter(uses);
}

export function encodeNames(names: Map<string, number>): string {
  return JSON.stringify([...names]);
}

/** When each name expires, for those that haven't yet. */
export function decodeNames(value: string | undefined, now: number): Map<string, number> {
  return new Map((JSON.parse(value ?? '[]') as [string, number][]).filter(([, expiresAt]) => expiresAt > now));
}
