import { createRequire } from 'node:module';
import { stringifyJson } from '#json';
import type { Fields, Message, RpcError } from '#mcp';

const { version } = createRequire(import.meta.url)('#package') as { version: string };

export const MODERN_VERSION = '2026-07-28';
/** The revisions that open with `initialize`, newest first. */
export const LEGACY_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
/** The last revision that has batches, and neither structured content nor resource links. Revisions sort as text. */
export const LAST_EARLY_VERSION = '2025-03-26';
export const GATEWAY_INFO = { name: 'mcp-pdp-gateway', version };

/** How a request ended. */
export type Answer = { result: Fields; error?: undefined } | { error: RpcError; result?: undefined };

/** A plain object. An `ExactNumber` is an object too, but stands for a number. */
export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The answer in a response, rebuilt from the members that JSON-RPC defines. */
export function answerIn({ result, error }: { result?: unknown; error?: unknown }): Answer | undefined {
  if (isFields(result) && (error ?? undefined) === undefined) return { result };
  if (!isFields(error) || typeof error.code !== 'number' || typeof error.message !== 'string') return undefined;
  return { error: { code: error.code, message: error.message, data: error.data } };
}

export function serialize({ id, method, params, result, error }: Message): string {
  return stringifyJson({ jsonrpc: '2.0', id, method, params, result, error });
}
