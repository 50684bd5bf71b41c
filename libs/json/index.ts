export * from './cut.js';
export * from './digest.js';
export * from './exact-numbers.js';
export * from './limits.js';
export * from './parsed-size.js';
