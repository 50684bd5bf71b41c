import type { SensitiveKind } from '#contracts';
import type { FieldRule } from './masks.js';

export type Params = Readonly<Record<string, string>>;

/** Each message continues a sentence that starts with the annotation's name. */
export interface ParamsReport {
  /** Refuses the policy. */
  error(problem: string): void;
  warn(problem: string): void;
}

/** What the engine checks when a policy is saved, and what the gate does to a call's output. */
export interface ObligationType {
  parameters: readonly string[];
  check?(params: Params, report: ParamsReport): void;
  /** What becomes of the fields named in `fields`. If it is mandatory, output that has no fields is withheld. */
  fieldRule?(params: Params): FieldRule;
  /** The kinds of sensitive text to redact in all output, or undefined if the parameters name one that is unknown here. */
  redactedKinds?(params: Params): SensitiveKind[] | undefined;
}

export function namesIn(list: string | undefined): string[] {
  return list?.match(/[^\s,]+/g) ?? [];
}

/** The names in the `fields` parameter. */
export function maskedFields({ params }: { params: Params }): string[] {
  return namesIn(params.fields);
}

export function requireFields(type: string, params: Params, report: ParamsReport): void {
  if (maskedFields({ params }).length > 0) return;
  report.error(`is a ${type} that names no field: add fields=… to its parameters`);
}
