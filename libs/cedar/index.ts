export type { Expr, PolicyJson } from '@cedar-policy/cedar-wasm/nodejs';
export { Cedar, type CedarOptions } from './cedar.js';
export { checkPolicies, formatPolicies, splitPolicies, type PolicyStatement } from './policies.js';
export { printExpression, printPolicy } from './print.js';
export { loadVocabulary, schemaText } from './schema/load.js';
export { simulate } from './simulation/simulate.js';
export { placeInFile } from './text/positions.js';
export type { PolicyCheck } from './worker/checker.js';
export type { ReferenceRequest } from './worker/evaluate.js';
