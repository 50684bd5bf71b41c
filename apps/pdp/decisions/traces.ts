import { traceIdOf, type DecisionRequest } from '#contracts';
import type { DecisionResult } from '#engine';
import type { Attributes, Span } from '#tracing';

/** The request as the log takes it. No caller can send this field. */
export function withTraceId(request: DecisionRequest, span: Span | undefined): DecisionRequest & { traceId?: string } {
  return span ? { ...request, traceId: traceIdOf(span.context) } : request;
}

/** Who called what with which values is in the log, which the id leads to. */
export function decisionAttributes(id: string, { call, decision, reason, policyIds }: DecisionResult): Attributes {
  return {
    'mcp_pdp.decision.id': id,
    'mcp_pdp.action': call.action,
    'mcp_pdp.decision': decision,
    'mcp_pdp.reason': reason,
    'mcp_pdp.policy.ids': policyIds,
  };
}
