import type { Obligation } from '#contracts';
import { parsePattern, type Pattern } from './masks.js';

export type FieldRule = Pattern | 'REMOVE';

/** What a call's obligations add up to. */
export interface Plan {
  fields: Map<string, FieldRule>;
  /** A MASK or MINIMIZE is mandatory, so what can't be trimmed must not leave. */
  strict: boolean;
  /** The obligations that the gate carries out, as events record them. */
  applied: string[];
  /** The type of a mandatory obligation that the gate can't carry out. */
  unsupported?: string;
}

export function stricter(first: FieldRule | undefined, second: FieldRule): FieldRule {
  if (first === undefined || first === second) return second;
  return first === 'REMOVE' || second === 'REMOVE' ? 'REMOVE' : 'FULL';
}

export function planObligations(obligations: readonly Obligation[]): Plan {
  const plan: Plan = { fields: new Map(), strict: false, applied: [] };
  for (const { type, params, mandatory } of obligations) {
    if (type === 'MASK' || type === 'MINIMIZE') {
      const rule = type === 'MASK' ? parsePattern(params.pattern) : 'REMOVE';
      for (const field of params.fields?.match(/[^\s,]+/g) ?? []) {
        plan.fields.set(field, stricter(plan.fields.get(field), rule));
      }
      plan.strict ||= mandatory;
    } else if (type !== 'LOG') {
      if (mandatory) plan.unsupported ??= type;
      continue;
    }
    const written = Object.entries(params).map(([key, value]) => `${key}=${value}`);
    plan.applied.push(`${type}(${written.join(';')})`);
  }
  plan.applied = [...new Set(plan.applied)];
  return plan;
}
