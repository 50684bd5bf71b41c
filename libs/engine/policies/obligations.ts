import type { Diagnostic, Obligation } from '#contracts';

const ANNOTATION = /^obligation([1-9]\d{0,5}|0)(_params|_mandatory)?$/;
const PATTERNS = ['', 'FULL', 'LAST_4', 'INITIALS', 'HASH'];
const PARAMETERS = new Map([
  ['MASK', ['fields', 'pattern']],
  ['MINIMIZE', ['fields']],
  ['LOG', ['note']],
]);

/** Each diagnostic's `attribute` is the annotation at fault. */
export interface ParsedObligations {
  obligations: Obligation[];
  errors: Diagnostic[];
  warnings: Diagnostic[];
}

type Report = (suffix: string, problem: string) => void;

/** The fields that a MASK or MINIMIZE names. */
export function maskedFields({ params }: Pick<Obligation, 'params'>): string[] {
  return (params.fields ?? '').split(/[\s,]+/).filter(Boolean);
}

function parseParams(text: string, refuse: Report): Record<string, string> {
  const params = new Map<string, string>();
  for (const pair of text.split(';').filter((part) => part.trim() !== '')) {
    const equals = pair.indexOf('=');
    const key = pair.slice(0, Math.max(equals, 0)).trim();
    if (key === '') refuse('_params', `has ${JSON.stringify(pair.trim())}, which is not key=value`);
    else if (params.has(key)) refuse('_params', `sets ${JSON.stringify(key)} twice`);
    else params.set(key, pair.slice(equals + 1).trim());
  }
  return Object.fromEntries(params);
}

function checkMeaning(obligation: Obligation, refuse: Report, warn: Report): void {
  const { type, params, mandatory } = obligation;
  const known = PARAMETERS.get(type);
  if (!known) {
    const effect = mandatory ? 'refuse every call that the policy permits' : 'skip it';
    warn('', `is not MASK, MINIMIZE or LOG: the gate and the gateway will ${effect}`);
    return;
  }
  for (const key of Object.keys(params)) {
    if (!known.includes(key)) warn('_params', `sets ${JSON.stringify(key)}, which ${type} does not use`);
  }
  if (type !== 'LOG' && maskedFields(obligation).length === 0) {
    refuse('', `is a ${type} that names no field: add fields=… to its parameters`);
  }
  if (type === 'MASK' && !PATTERNS.includes(params.pattern ?? '')) {
    warn(
      '_params',
      `has the pattern ${JSON.stringify(params.pattern)}; the patterns are ${PATTERNS.slice(1).join(', ')}`,
    );
  }
}

/** Reads `@obligationN`, `@obligationN_params` and `@obligationN_mandatory`, in the order of N. */
export function parseObligations(
  policyId: string,
  annotations: Readonly<Record<string, string | null>> = {},
): ParsedObligations {
  const parsed: ParsedObligations = { obligations: [], errors: [], warnings: [] };
  const reporter =
    (list: Diagnostic[], name: string): Report =>
    (suffix, problem) =>
      list.push({ message: `@${name}${suffix} ${problem}`, policyId, attribute: name + suffix });

  const numbers = new Set<number>();
  for (const key of Object.keys(annotations).filter((name) => /^obligation/i.test(name))) {
    const number = ANNOTATION.exec(key)?.[1];
    const refuse = reporter(parsed.errors, key);
    // Ignoring a misspelt one would let through what it was meant to hide.
    if (!number) refuse('', 'is not one of @obligation1, @obligation1_params and @obligation1_mandatory');
    else if (!Object.hasOwn(annotations, `obligation${number}`)) refuse('', `has no @obligation${number} to go with`);
    else numbers.add(Number(number));
  }

  for (const name of [...numbers].sort((a, b) => a - b).map((number) => `obligation${number}`)) {
    const refuse = reporter(parsed.errors, name);
    const given = (annotations[name] ?? '').trim();
    const mandatory = (annotations[`${name}_mandatory`] ?? 'true').trim().toLowerCase();
    if (mandatory !== 'true' && mandatory !== 'false') refuse('_mandatory', 'must be "true" or "false"');
    const obligation = {
      type: PARAMETERS.has(given.toUpperCase()) ? given.toUpperCase() : given,
      params: parseParams(annotations[`${name}_params`] ?? '', refuse),
      mandatory: mandatory !== 'false',
      policyId,
    };
    if (given === '') refuse('', 'needs a type, such as "MASK"');
    else checkMeaning(obligation, refuse, reporter(parsed.warnings, name));
    parsed.obligations.push(obligation);
  }
  return parsed;
}
