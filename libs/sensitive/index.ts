export { SENSITIVE_KINDS, type SensitiveCounts, type SensitiveKind } from '#contracts';
export { kindsIn, redactJson } from './json.js';
export { Redactor, UniqueKeys, redactText } from './redactor.js';
