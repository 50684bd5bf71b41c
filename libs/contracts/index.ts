export * from './access.js';
export * from './approval-text.js';
export * from './authzen.js';
export * from './catalogs.js';
export * from './decisions.js';
export * from './entities.js';
export * from './errors.js';
export * from './gates.js';
export * from './json.js';
export * from './limits.js';
export * from './log.js';
export * from './policies.js';
export * from './request-limits.js';
export * from './rollout.js';
export * from './safeguards.js';
// Only the types: zod is loaded by those who import `#contracts/schemas`, and never by a gate or a browser.
export type * from './schemas.js';
export * from './sensitive.js';
export * from './service.js';
