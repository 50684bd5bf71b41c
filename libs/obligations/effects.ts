import type { Obligation, SensitiveKind } from '#contracts';
import { stricter, type FieldRule } from './masks.js';
import { maskedFields } from './obligation-type.js';
import { OBLIGATION_TYPES } from './table.js';

/** What a call's obligations add up to. */
export interface ObligationEffects {
  fields: Map<string, FieldRule>;
  /** A field rule is mandatory, so what can't be trimmed must not leave. */
  strict: boolean;
  /** The kinds of sensitive text to redact. */
  kinds: Set<SensitiveKind>;
  /** The obligations that the gate carries out, as events record them. */
  applied: string[];
  /** The type of a mandatory obligation that the gate can't carry out. */
  unsupported?: string;
}

export function combineObligations(obligations: readonly Obligation[]): ObligationEffects {
  const effects: ObligationEffects = { fields: new Map(), strict: false, kinds: new Set(), applied: [] };
  for (const { type, params, mandatory } of obligations) {
    const definition = OBLIGATION_TYPES.get(type);
    const kinds = definition?.redactedKinds ? definition.redactedKinds(params) : [];
    if (!definition || !kinds) {
      if (mandatory) effects.unsupported ??= type;
      continue;
    }
    for (const kind of kinds) effects.kinds.add(kind);
    const rule = definition.fieldRule?.(params);
    if (rule) {
      for (const field of maskedFields({ params }))
        effects.fields.set(field, stricter(effects.fields.get(field), rule));
      effects.strict ||= mandatory;
    }
    const written = Object.entries(params).map(([key, value]) => `${key}=${value}`);
    effects.applied.push(`${type}(${written.join(';')})`);
  }
  effects.applied = [...new Set(effects.applied)];
  return effects;
}
