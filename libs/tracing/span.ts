import type { TraceContext } from '#contracts';

/** Never an argument's value, a result or an error's message. */
export type Attributes = Record<string, string | number | boolean | string[] | undefined>;

/** The handling of one request. */
export interface Span {
  /** To send with the requests that it causes. */
  readonly context: TraceContext;
  /** Absent when the span is not exported, so that `span.set?.(…)` doesn't build its argument. */
  set?(attributes: Attributes): void;
  /** `errorType` is a code, given if the request failed. */
  end(errorType?: string): void;
}

export interface Tracer {
  startSpan(name: string, parent: TraceContext | undefined, link: TraceContext | undefined): Span;
  shutdown(): Promise<void>;
}
