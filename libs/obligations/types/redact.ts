import { SENSITIVE_KINDS, type SensitiveKind } from '#contracts';
import { namesIn, type ObligationType } from '../obligation-type.js';

const KNOWN = `the kinds are ${SENSITIVE_KINDS.join(', ')}`;
const isKind = (name: string): name is SensitiveKind => SENSITIVE_KINDS.some((kind) => kind === name);

export const REDACT: ObligationType = {
  parameters: ['kinds'],
  check({ kinds }, report) {
    const names = namesIn(kinds);
    if (names.length === 0) report.error(`names no kind to redact: add kinds=… to its parameters; ${KNOWN}`);
    for (const name of names) if (!isKind(name)) report.error(`has the kind ${JSON.stringify(name)}; ${KNOWN}`);
  },
  redactedKinds({ kinds }) {
    const names = namesIn(kinds);
    return names.length > 0 && names.every(isKind) ? names : undefined;
  },
};
