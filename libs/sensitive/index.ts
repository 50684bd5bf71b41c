export { SENSITIVE_KINDS, type SensitiveCounts, type SensitiveKind } from '#contracts';
export { kindsIn, redactArguments, redactJson, redactWith } from './json.js';
export { Redactor, UniqueKeys, redactText, type Member } from './redactor.js';
