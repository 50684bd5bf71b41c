export const DAY_MS = 86_400_000;

/** A UTC day, counted from 1970. */
export type Day = number;

export function dayOf(time: number): Day {
  return Math.floor(time / DAY_MS);
}

export function dateOf(day: Day): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

export type LogTable = 'log_calls' | 'log_events' | 'log_targets';

export function partitionOf(table: LogTable, day: Day): string {
  return `${table}_${dateOf(day).replaceAll('-', '')}`;
}

/** A query for each `day` that has a partition of the table. */
export const daysOf = (table: LogTable): string => `
  SELECT to_date(substring(relname FROM '^${table}_(\\d{8})$'), 'YYYYMMDD') - DATE 'epoch' AS day
  FROM pg_inherits JOIN pg_class ON oid = inhrelid
  WHERE inhparent = '${table}'::regclass AND relname ~ '^${table}_\\d{8}$'`;

export const LOGGED_DAYS = daysOf('log_calls');

/** The instant in a UUIDv7. */
export function timeOf(id: string): number {
  return parseInt(id.slice(0, 8) + id.slice(9, 13), 16);
}

/** Sorts, as text and as a UUID, after every UUIDv7 of an earlier instant and before every one of this instant. */
export function firstIdAt(time: number): string {
  const hex = time.toString(16).padStart(12, '0');
  return `${hex.slice(0, 8)}-${hex.slice(8)}-0000-0000-000000000000`;
}
