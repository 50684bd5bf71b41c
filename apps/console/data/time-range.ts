import type { TimeRange } from '#client';

const HOUR = 3_600_000;

const SPANS = new Map([
  ['1h', HOUR],
  ['24h', 24 * HOUR],
  ['7d', 7 * 24 * HOUR],
  ['30d', 30 * 24 * HOUR],
]);

export const RANGE_LABELS = {
  '1h': 'Last hour',
  '24h': 'Last 24 hours',
  '7d': 'Last 7 days',
  '30d': 'Last 30 days',
  all: 'All time',
};

/** Call it when the request is sent, so that a refresh moves the window. */
export function rangeOf(name: string): TimeRange {
  const span = SPANS.get(name);
  return span ? { from: new Date(Date.now() - span).toISOString() } : {};
}

/** A `datetime-local` input has no zone. The console reads it as UTC, as policies do. */
export function instantOfInput(value: string): string | undefined {
  return value ? `${value.length === 16 ? `${value}:00` : value}Z` : undefined;
}

export function inputOfInstant(instant: string | undefined): string {
  const time = Date.parse(instant ?? '');
  return Number.isNaN(time) ? '' : new Date(time).toISOString().slice(0, 19);
}
