import type { SensitiveKind } from '#contracts';
import type { Detector } from './detector.js';
import { CARD } from './kinds/card.js';
import { EMAIL } from './kinds/email.js';
import { IBAN } from './kinds/iban.js';
import { SECRET } from './kinds/secret.js';
import { SSN } from './kinds/ssn.js';

export const DETECTORS: Record<SensitiveKind, readonly Detector[]> = {
  secret: SECRET,
  card: [CARD],
  iban: [IBAN],
  ssn: SSN,
  email: [EMAIL],
};
