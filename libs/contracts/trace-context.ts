/** W3C Trace Context. HTTP headers and MCP's `params._meta` have it under the same names. */
export type TraceContext = { traceparent: string; tracestate?: string };

/** Only a later version may have more fields. */
const TRACEPARENT = /^(?!ff|00.{54})[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?:-|$)/;
const TRACEPARENT_LENGTH = 55;
const TRACESTATE = /^[ -~]{1,512}$/;

/** Undefined without a valid `traceparent`. What it gives is safe to send as headers. */
export function traceContextIn(carrier: unknown): TraceContext | undefined {
  const { traceparent, tracestate } = (carrier ?? {}) as Record<string, unknown>;
  if (typeof traceparent !== 'string' || !TRACEPARENT.test(traceparent)) return undefined;
  const hasState = typeof tracestate === 'string' && TRACESTATE.test(tracestate);
  return { traceparent: `00${traceparent.slice(2, TRACEPARENT_LENGTH)}`, ...(hasState && { tracestate }) };
}

export function traceIdOf({ traceparent }: TraceContext): string {
  return traceparent.slice(3, 35);
}
