import { TYPES, type EntityRef, type Json } from '#client';

const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

export const count = (value: number): string => value.toLocaleString('en-US');

export function counted(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

export function share(part: number, total: number): string {
  if (part > 0 && part < total / 1000) return '<0.1%';
  return (total ? part / total : 0).toLocaleString('en-US', { style: 'percent', maximumFractionDigits: 1 });
}

export function utc(instant: string | number): string {
  return new Date(instant).toISOString().slice(0, 19).replace('T', ' ');
}

export function ago(instant: string): string {
  const seconds = (Date.parse(instant) - Date.now()) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  return unit ? RELATIVE.format(Math.trunc(seconds / unit[1]), unit[0]) : 'just now';
}

export function kindOf({ type }: EntityRef): string {
  if (type === TYPES.human) return 'Person';
  return type === TYPES.agent ? 'Agent' : type.replace(/^Openiam::/, '');
}

export function textOf(value: Json | undefined): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

export function optionsOf(values: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    values.map((value) => [value, value.charAt(0).toUpperCase() + value.slice(1).toLowerCase()]),
  );
}
