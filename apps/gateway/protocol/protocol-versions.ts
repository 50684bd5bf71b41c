import { ProtocolErrorCode, SERVER_INFO_META_KEY } from '@modelcontextprotocol/server';
import { stringifyJson } from '#json';
import { INVALID_PARAMS } from '#mcp';
import { fieldsOf, isFields, listOf, type Answer } from '../messages/json-rpc.js';
import { inEarlyForm, isEarly } from './early-versions.js';
import type { ProxiedServer } from './proxied-server.js';
import type { McpRequest } from './request.js';

const CACHEABLE = /^(?:server\/discover|resources\/read|.*\/list)$/;
/** The members of a result that may need another form before 2026-07-28. */
const MODERN_MEMBERS = ['resultType', 'ttlMs', 'cacheScope', '_meta', 'structuredContent'];

/** The client and the server may speak different revisions of MCP. */
export function forClientVersion(
  server: ProxiedServer,
  { modern, method, version }: McpRequest,
  answer: Answer,
): Answer {
  if (modern) return inModernForm(answer, method, server);
  const legacy = inLegacyForm(answer);
  return legacy.result && isEarly(version) ? { result: inEarlyForm(legacy.result, method, version) } : legacy;
}

function inModernForm({ result, error }: Answer, method: string, server: ProxiedServer): Answer {
  if (error) {
    return {
      error: error.code === ProtocolErrorCode.ResourceNotFound.valueOf() ? { ...error, code: INVALID_PARAMS } : error,
    };
  }
  const { resultType = 'complete' } = result;
  // A policy can change at any time, and answers differently for each caller.
  const hints = resultType === 'complete' && CACHEABLE.test(method) && { ttlMs: 0, cacheScope: 'private' };
  const _meta = { ...fieldsOf(result._meta), [SERVER_INFO_META_KEY]: server.info };
  return { result: { ...result, resultType, ...hints, _meta } };
}

function inLegacyForm(answer: Answer): Answer {
  if (answer.error) return answer;
  if (!MODERN_MEMBERS.some((name) => name in answer.result)) return answer;
  const { resultType: _type, ttlMs: _ttl, cacheScope: _scope, ...result } = answer.result;
  // A 2026-07-28 server describes itself in every result.
  if (isFields(result._meta)) result._meta = { ...result._meta, [SERVER_INFO_META_KEY]: undefined };
  const { structuredContent, content } = result;
  if (structuredContent === undefined || isFields(structuredContent)) return { result };
  // Before 2026-07-28, only an object can be structured content.
  const asText = listOf(content).length > 0 ? content : [{ type: 'text', text: stringifyJson(structuredContent) }];
  return { result: { ...result, structuredContent: undefined, content: asText } };
}
