import type { DecisionRequest, GateMode, LogEntry } from '#contracts';
import type { ResolvedCall } from '#engine';
import { escapeText, unescapeText } from './text.js';

/** The engine's outcome, or as much of one as a gate's event gives for a call that got no decision. */
export interface CallResult extends Pick<
  LogEntry,
  'decision' | 'allowed' | 'reason' | 'retryAfterSeconds' | 'approvals'
> {
  call: Omit<ResolvedCall, 'resource'> & { resource: { type?: string; id: string } };
}

export type CallRequest = Omit<DecisionRequest, 'gateMode'> & { gateMode?: GateMode; traceId?: string };

export type Getter<Value> = (result: CallResult, request: CallRequest) => Value;

/** What the outcome cache can compare. */
export type Key = string | number | boolean | undefined | readonly string[];

export interface SharedField<Value = unknown> {
  kind: 'shared';
  key: Getter<Key>;
  get: Getter<Value>;
}

export interface PerCallField<Value = unknown> {
  kind: 'perCall';
  get: Getter<Value>;
}

export interface ColumnField<Value = unknown> {
  kind: 'column';
  column: string;
  get: Getter<Value>;
  /** Adds a tab and the value's text to a record. */
  append(this: void, record: string, value: Value): string;
  decode(text: string): Value;
}

export type LoggedField<Value = unknown> = SharedField<Value> | PerCallField<Value> | ColumnField<Value>;

/**
 * A fact that many calls have in common. It is stored once a day for each combination, in `log_outcomes.body`.
 * `expand` makes the stored value from a cheaper key. It sees only the key, so equal keys always mean equal values.
 */
export function shared<Value extends Key>(get: Getter<Value>): SharedField<Value>;
export function shared<Value>(key: Getter<number>, expand: (key: number) => Value): SharedField<Value>;
export function shared(key: Getter<Key>, expand?: (key: number) => unknown): SharedField {
  return { kind: 'shared', key, get: expand ? (result, request) => expand(key(result, request) as number) : key };
}

/** A JSON value of one call. It is stored by name in `log_calls.extra`, and takes no room when it is undefined. */
export function perCall<Value>(get: Getter<Value>): PerCallField<Value> {
  return { kind: 'perCall', get };
}

export function textColumn(column: string, get: Getter<string>): ColumnField<string> {
  const append = (record: string, text: string): string => `${record}\t${escapeText(text)}`;
  return { kind: 'column', column, get, append, decode: unescapeText };
}

export function listColumn(column: string, get: Getter<string[]>): ColumnField<string[]> {
  return { kind: 'column', column, get, append: appendList, decode: (text) => JSON.parse(text) as string[] };
}

export function jsonColumn<Value>(column: string, get: Getter<Value | undefined>): ColumnField<Value | undefined> {
  return {
    kind: 'column',
    column,
    get,
    append: (record, value) => (value === undefined ? `${record}\tnull` : `${record}\t${JSON.stringify(value)}`),
    decode: (text) => (JSON.parse(text) as Value | null) ?? undefined,
  };
}

/** Quicker than JSON.stringify for the few short names that are usual. */
function appendList(record: string, items: string[]): string {
  if (items.length === 0) return `${record}\t[]`;
  let inside = escapeText(items[0]!);
  for (let index = 1; index < items.length; index++) inside += `","${escapeText(items[index]!)}`;
  return `${record}\t["${inside}"]`;
}
