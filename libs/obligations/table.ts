import type { ObligationType } from './obligation-type.js';
import { LOG } from './types/log.js';
import { MASK } from './types/mask.js';
import { MINIMIZE } from './types/minimize.js';
import { REDACT } from './types/redact.js';

export const OBLIGATION_TYPES = new Map<string, ObligationType>([
  ['MASK', MASK],
  ['MINIMIZE', MINIMIZE],
  ['REDACT', REDACT],
  ['LOG', LOG],
]);
