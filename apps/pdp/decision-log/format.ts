import type { EnforcementMode, LogEntry, Obligation, PolicyResult, Safeguard, ShadowOutcome } from '#contracts';
import type { PolicyFinding } from '#engine';
import { dateOf, type Day } from './days.js';
import type { CallRequest, CallResult } from './field-kinds.js';
import { COLUMN_FIELDS, appendCallValues, decodeCallValues, type StoredValues } from './stored-fields.js';
import { escapeText } from './text.js';

/*
 * What is stored, in the spool and in the database. Every later release has to read it, so fields may be added to a
 * JSON body, and kinds of record may be added, but nothing here may change its meaning.
 *
 * A spool record is tab-separated: its kind, then the columns of its table in order.
 */
export const RECORD = {
  /** A row of `log_outcomes`. It comes before the first call of its segment that names it, and may be repeated. */
  outcome: 'O',
  /** The same in short: its day since 1970, its id, and the text of `packOutcome`. */
  packedOutcome: 'V',
  /** The text of `packParts`. A part's number holds for one segment, where it comes before the outcomes that name it. */
  parts: 'P',
  /** A row of `log_calls`, with `at` in milliseconds. */
  decision: 'D',
  /** The same, for a call that got no decision. A gate may report it twice. */
  undecided: 'U',
  /** A row of `log_events`. */
  event: 'E',
} as const;

export type StoredFinding = [
  policyId: string,
  version: number,
  effect: 'permit' | 'forbid',
  priority: number,
  enforcementMode: EnforcementMode,
  percentage: number | null,
  governs: boolean,
  result: PolicyResult,
  obligations: Obligation[],
  safeguard?: Safeguard,
];

/** The part of an entry that many calls share: the `body` of a row of `log_outcomes`. How a call ended is in its event. */
export interface StoredOutcome extends StoredValues<'shared'> {
  type: LogEntry['type'];
  policyIds: string[];
  obligations: Obligation[];
  message?: string;
  needs?: Safeguard[];
  shadow?: ShadowOutcome;
  /** A list for each target, or one list when there are none. */
  findings: StoredFinding[][];
}

export function storedFinding({ rule, governs, result }: PolicyFinding): StoredFinding {
  const { id, version, effect, priority, enforcementMode, percentage, obligations, safeguard } = rule;
  // Only a policy in shadow is left UNKNOWN, when the names that it read could not be loaded.
  const known = result === 'UNKNOWN' ? 'ERROR' : result;
  const stored: StoredFinding = [
    id,
    version,
    effect,
    priority,
    enforcementMode,
    percentage,
    governs,
    known,
    obligations,
  ];
  if (safeguard) stored[9] = safeguard;
  return stored;
}

export function findingsOf({ findings }: StoredOutcome): (PolicyFinding & { result: PolicyResult })[][] {
  return findings.map((list) =>
    list.map(
      ([id, version, effect, priority, enforcementMode, percentage, governs, result, obligations, safeguard]) => ({
        rule: { id, version, effect, priority, enforcementMode, percentage, obligations, safeguard },
        governs,
        result,
      }),
    ),
  );
}

interface OutcomeRow {
  day: Day;
  id: string;
  outcome: StoredOutcome;
  body: string;
}

/** The columns of `log_outcomes`. All but the key and the body repeat a part of the body, for queries to filter by. */
export const OUTCOME_COLUMNS: { name: string; type: string; nullable?: true; text(row: OutcomeRow): string }[] = [
  { name: 'day', type: 'date', text: ({ day }) => dateOf(day) },
  { name: 'id', type: 'bigint', text: ({ id }) => id },
  { name: 'decided', type: 'boolean', text: ({ outcome }) => String(outcome.type === 'PBAC_REQUEST') },
  { name: 'allowed', type: 'boolean', text: ({ outcome }) => String(outcome.allowed) },
  { name: 'decision', type: 'text', text: ({ outcome }) => outcome.decision },
  { name: 'shadow_decision', type: 'text', nullable: true, text: ({ outcome }) => outcome.shadow?.decision ?? '' },
  { name: 'gate_mode', type: 'text', text: ({ outcome }) => outcome.gateMode },
  { name: 'invoking_system', type: 'text', text: ({ outcome }) => escapeText(outcome.invokingSystem) },
  { name: 'action', type: 'text', text: ({ outcome }) => escapeText(outcome.action) },
  { name: 'named_policies', type: 'jsonb', text: ({ outcome }) => JSON.stringify(namedPolicies(outcome)) },
  { name: 'body', type: 'json', text: ({ body }) => body },
  { name: 'reason', type: 'text', nullable: true, text: ({ outcome }) => outcome.reason ?? '' },
];

/**
 * SQL for the reason of the row `o` of `log_outcomes`. Rows from before that column have it as the first `reason` of
 * their body, which is read as text because the JSON operators fail on a NUL.
 */
export const OUTCOME_REASON = `coalesce(o.reason, split_part(split_part(o.body::text, '"reason":"', 2), '"', 1))`;

export function outcomeRecord(row: OutcomeRow): string {
  return [RECORD.outcome, ...OUTCOME_COLUMNS.map((column) => column.text(row))].join('\t');
}

function namedPolicies({ policyIds, obligations, needs = [], shadow }: StoredOutcome): string[] {
  const safeguards = [...obligations, ...needs].map(({ policyId }) => policyId);
  return [...new Set([...policyIds, ...safeguards, ...(shadow?.policyIds ?? [])])].map(escapeText);
}

/** The columns of `log_calls`. A record ends before `extra` when it has none. */
export const CALL_COLUMNS = [
  { name: 'id', type: 'uuid' },
  { name: 'at', type: 'timestamptz' },
  { name: 'outcome', type: 'bigint' },
  { name: 'revision', type: 'bigint' },
  ...COLUMN_FIELDS.map(({ column }) => ({ name: column, type: 'text' })),
  { name: 'extra', type: 'json' },
];

interface CallHeader {
  id: string;
  /** In milliseconds. */
  at: number;
  outcomeId: string;
  revision: number;
}

/** A row of `log_calls`. */
export interface StoredCall extends Omit<CallHeader, 'at'> {
  values: StoredValues<'column' | 'perCall'>;
}

export function callRecord(kind: string, header: CallHeader, result: CallResult, request: CallRequest): string {
  const { id, at, outcomeId, revision } = header;
  return appendCallValues(`${kind}\t${id}\t${at}\t${outcomeId}\t${revision}`, result, request);
}

const READ_COLUMNS = CALL_COLUMNS.filter(({ name }) => name !== 'at').map(({ name }) => `c.${name}`);

/** SQL for the row `c` of `log_calls` as one line of text. The driver is far quicker with that than with columns. */
export const CALL_LINE = `concat_ws(E'\\t', ${READ_COLUMNS.join(', ')})`;

export function parseCallLine(line: string): StoredCall {
  const [id, outcomeId, revision, ...texts] = line.split('\t') as [string, string, string, ...string[]];
  return { id, outcomeId, revision: Number(revision), values: decodeCallValues(texts) };
}
