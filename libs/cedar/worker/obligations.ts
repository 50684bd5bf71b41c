import type { PolicyJson } from '@cedar-policy/cedar-wasm/nodejs';
import { LIMITS, type Diagnostic } from '#contracts';
import { isSafeguardAnnotation, nearest, parseObligations, parseSafeguard, type ParsedObligations } from '#engine';
import { OBLIGATION_TYPES, maskedFields } from '#obligations';
import { onAnnotations } from './annotations.js';

/** Checks the obligation and safeguard annotations, and places each diagnostic on the annotation at fault. */
export function checkObligations(
  text: string,
  { effect, annotations = {} }: PolicyJson,
  toolsInScope: readonly string[],
  resultFields: ReadonlyMap<string, string[]>,
): { errors: Diagnostic[]; warnings: Diagnostic[] } {
  const { obligations, errors, warnings } = effect === 'forbid' ? ofForbid(annotations) : ofPermit(annotations);
  const trimmed = obligations
    .filter(({ type }) => OBLIGATION_TYPES.get(type)?.fieldRule !== undefined)
    .flatMap(maskedFields);
  const unlisted = new Set(trimmed);
  for (const tool of toolsInScope) {
    if (unlisted.size === 0) break;
    for (const field of resultFields.get(tool) ?? []) unlisted.delete(field);
  }
  const unlistedWarnings = [...unlisted].slice(0, LIMITS.diagnostics).map((field) => ({
    message: `no tool in the policy's scope lists the result field \`${field}\``,
    help: unlistedHelp(
      field,
      toolsInScope.flatMap((tool) => resultFields.get(tool) ?? []),
    ),
    attribute: Object.keys(annotations).find(
      (key) => /_params$|^unless_/.test(key) && annotations[key]?.includes(field),
    ),
  }));
  return { errors: onAnnotations(text, errors), warnings: onAnnotations(text, [...warnings, ...unlistedWarnings]) };
}

function unlistedHelp(field: string, listed: string[]): string {
  const match = nearest(field, new Set(listed));
  if (match) return `did you mean \`${match}\`?`;
  return "compare it with the catalog's `resultFields`: a field that no result has hides nothing";
}

type Annotations = NonNullable<PolicyJson['annotations']>;

function ofPermit(annotations: Annotations): ParsedObligations {
  const parsed = parseObligations('', annotations);
  for (const attribute of Object.keys(annotations).filter(isSafeguardAnnotation)) {
    const help = 'put it on a forbid of its own: another permit would let the call past this one';
    parsed.errors.push({ message: `@${attribute} does nothing on a permit`, help, attribute });
  }
  return parsed;
}

function ofForbid(annotations: Annotations): ParsedObligations {
  const { obligations, errors } = parseSafeguard('', annotations);
  const attribute = Object.keys(annotations).find((name) => /^obligation/i.test(name));
  const help = 'use @unless_masked, @unless_minimized or @unless_redacted, or put the obligation on a permit';
  if (attribute) errors.push({ message: `@${attribute} does nothing on a forbid`, help, attribute });
  return { obligations, errors, warnings: [] };
}
