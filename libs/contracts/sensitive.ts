export const SENSITIVE_KINDS = ['secret', 'card', 'iban', 'ssn', 'email'] as const;
export type SensitiveKind = (typeof SENSITIVE_KINDS)[number];

/** How many finds there were of each kind. */
export type SensitiveCounts = Partial<Record<SensitiveKind, number>>;
