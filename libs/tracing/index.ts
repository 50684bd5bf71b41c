export type { Attributes, Span } from './span.js';
export { Tracing } from './tracing.js';
