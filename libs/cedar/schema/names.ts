import type { SchemaJson } from '@cedar-policy/cedar-wasm/nodejs';

export type Schema = SchemaJson<string>;

export function qualify(namespace: string, name: string): string {
  return namespace ? `${namespace}::${name}` : name;
}

export function namespaceOf(type: string): string {
  return type.slice(0, Math.max(0, type.lastIndexOf('::')));
}

export function mapValues<From, To>(
  record: Record<string, From>,
  map: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}
