import type { IncomingHttpHeaders } from 'node:http';
import { traceContextIn } from '#contracts';
import type { Message } from '#mcp';
import type { Span, Tracing } from '#tracing';
import { fieldsOf, type Answer } from '../messages/json-rpc.js';
import { DATA_METHODS } from '../messages/methods.js';
import type { ProxiedServer } from '../protocol/proxied-server.js';

/**
 * The span of a request that gets a decision, as OpenTelemetry's conventions for MCP have it. The context in `_meta` is
 * its parent, and that of the HTTP request is then only linked.
 */
export function startRequestSpan(
  tracing: Tracing,
  server: ProxiedServer,
  { method = '', params }: Message,
  headers: IncomingHttpHeaders,
): Span | undefined {
  if (method !== 'tools/call' && !DATA_METHODS.has(method)) return undefined;
  const { name, _meta } = fieldsOf(params);
  const [own, carrying] = [traceContextIn(_meta), traceContextIn(headers)];
  // Any other name is the caller's own text.
  const tool = method === 'tools/call' ? server.catalogs.get(server.name)?.byName.get(name as string)?.name : undefined;
  const span = tracing.startSpan(tool ? `${method} ${tool}` : method, own ?? carrying, own && carrying);
  span?.set?.({
    'mcp.method.name': method,
    'gen_ai.tool.name': tool,
    'gen_ai.operation.name': method === 'tools/call' ? 'execute_tool' : undefined,
    'mcp_pdp.server': server.name,
  });
  return span;
}

/** A span's `error.type`. An error's message may hold an argument or a result, so only its code is given. */
export function errorTypeOf(answer: Answer | undefined): string | undefined {
  if (!answer) return 'cancelled';
  return answer.error ? String(answer.error.code) : answer.result.isError ? 'tool_error' : undefined;
}
