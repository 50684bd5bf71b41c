import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type TraceContext } from '#contracts';
import { exportProtocol } from './settings.js';
import type { Span, Tracer } from './span.js';

const FLUSH_MS = 1500;

/** A process's spans. Without the `OTEL_*` settings it loads no SDK, and only passes on the context that it is given. */
export class Tracing {
  constructor(private readonly tracer?: Tracer) {}

  static async start(serviceName: string, warn: (message: string) => void): Promise<Tracing> {
    const protocol = exportProtocol(warn);
    if (!protocol) return new Tracing();
    const { otlpTracer } = await import('./otlp-tracer.js');
    try {
      return new Tracing(otlpTracer(serviceName, protocol, warn));
    } catch (error) {
      warn(`tracing is off: ${messageOf(error)}`);
      return new Tracing();
    }
  }

  /** Undefined when tracing is off and the caller has no trace either. */
  startSpan(name: string, parent: TraceContext | undefined, link?: TraceContext): Span | undefined {
    return this.tracer ? this.tracer.startSpan(name, parent, link) : parent && { context: parent, end: () => {} };
  }

  /** Sends the spans that are waiting. A collector that is down or slow loses them, and doesn't hold up the stop. */
  async stop(): Promise<void> {
    if (this.tracer) await Promise.race([this.tracer.shutdown(), sleep(FLUSH_MS, undefined, { ref: false })]);
  }
}
