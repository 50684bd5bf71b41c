import { createRequire } from 'node:module';
import * as api from '@opentelemetry/api';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { messageOf, type TraceContext } from '#contracts';
import type { Protocol } from './settings.js';
import type { Span, Tracer } from './span.js';

const { name: library, version } = createRequire(import.meta.url)('#package') as { name: string; version: string };

/** The SDK reads the endpoint, headers, sampler and batch sizes itself. Parents are passed, so no context is global. */
export function otlpTracer(serviceName: string, protocol: Protocol, warn: (message: string) => void): Tracer {
  const report = (message: string): void => warn(`OpenTelemetry: ${message}`);
  const logger = { error: report, warn: report, info: report, debug: report, verbose: report };
  api.diag.setLogger(logger, { logLevel: api.DiagLogLevel.WARN, suppressOverrideMessage: true });
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': serviceName, 'service.version': version }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(protocol === 'http/json' ? new JsonExporter() : new ProtobufExporter())],
  });
  const tracer = provider.getTracer(library, version);
  return {
    startSpan(name, parent, link) {
      const context = parent ? api.trace.setSpanContext(api.ROOT_CONTEXT, spanContextOf(parent)) : api.ROOT_CONTEXT;
      const links = link && [{ context: spanContextOf(link) }];
      return spanOf(tracer.startSpan(name, { kind: api.SpanKind.SERVER, links }, context), parent);
    },
    shutdown: () => provider.shutdown().catch((error: unknown) => report(messageOf(error))),
  };
}

function spanContextOf({ traceparent, tracestate }: TraceContext): api.SpanContext {
  const [, traceId, spanId, flags] = traceparent.split('-') as [string, string, string, string];
  const traceState = tracestate === undefined ? undefined : api.createTraceState(tracestate);
  return { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true };
}

function spanOf(span: api.Span, parent: TraceContext | undefined): Span {
  const { traceId, spanId, traceFlags } = span.spanContext();
  return {
    context: { ...parent, traceparent: `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}` },
    set: span.isRecording() ? (attributes) => span.setAttributes(attributes) : undefined,
    end(errorType) {
      if (errorType) span.setAttribute('error.type', errorType).setStatus({ code: api.SpanStatusCode.ERROR });
      span.end();
    },
  };
}
