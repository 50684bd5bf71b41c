import { LIMITS, PdpError, POLICY_DEFAULTS, type Diagnostic, type PolicyFields, type PolicyInput } from '#contracts';
import type { PolicySource } from '#engine';
import { malformed } from '../http/validation.js';
import type { Replica, StoredPolicy } from '../store/replica.js';
import { summarize, type ValidationCache } from './validation-cache.js';

export interface PolicyEdit {
  id: string;
  before: StoredPolicy | undefined;
  fields: PolicyFields;
  /** Present when the text is new. */
  syntax?: PolicySource['syntax'];
  /** What validation says of the new text. */
  warnings?: Diagnostic[];
}

/** What laying some policies over the stored ones would do. */
export interface PolicyEdits {
  edits: PolicyEdit[];
  unchanged: string[];
  deleted: string[];
}

export function fieldsOf(input: PolicyInput, stored: Partial<PolicyFields> = {}): PolicyFields {
  return {
    name: input.name ?? stored.name ?? input.id,
    description: input.description ?? stored.description ?? '',
    cedar: input.cedar ?? stored.cedar ?? '',
    status: input.status ?? stored.status ?? POLICY_DEFAULTS.status,
    enforcementMode: input.enforcementMode ?? stored.enforcementMode ?? POLICY_DEFAULTS.enforcementMode,
    percentage: input.percentage === undefined ? (stored.percentage ?? null) : input.percentage,
    priority: input.priority ?? stored.priority ?? POLICY_DEFAULTS.priority,
  };
}

/** Text that is already current isn't validated again, so a flagged policy can be demoted. */
export function newTexts(snapshot: Replica, inputs: PolicyInput[]): string[] {
  const isNew = ({ id, cedar }: PolicyInput): boolean => cedar !== snapshot.storedPolicies.get(id)?.cedar;
  return inputs.filter(isNew).flatMap(({ cedar }) => cedar ?? []);
}

/** Merges `inputs` with the stored policies. `validations` must have checked their `newTexts`. */
export function planEdits(
  snapshot: Replica,
  validations: ValidationCache,
  inputs: PolicyInput[],
  prune = false,
  deleted: string[] = [],
): PolicyEdits {
  const stored = snapshot.storedPolicies;
  const plan: PolicyEdits = { edits: [], unchanged: [], deleted: [] };
  const errors: Diagnostic[] = [];
  const positions = new Map<string, number>();

  for (const [index, input] of inputs.entries()) {
    const { id } = input;
    const before = stored.get(id);
    if (!before && input.cedar === undefined) throw malformed(`cedar is required for the new policy ${id}`);
    const fields = fieldsOf(input, before);
    if (positions.has(id)) errors.push({ message: 'this id is listed twice', policyId: id, index });
    positions.set(id, index);
    if (fields.enforcementMode === 'PARTIAL' && fields.percentage === null) {
      errors.push({ message: 'PARTIAL needs a percentage from 0 to 100', policyId: id, index });
    }
    const isSame =
      before && Object.entries(fields).every(([name, value]) => before[name as keyof PolicyFields] === value);
    if (isSame) plan.unchanged.push(id);
    else plan.edits.push({ id, before, fields });
  }
  for (const id of deleted) {
    if (!stored.has(id)) throw new PdpError('NOT_FOUND', `there is no policy ${id} to delete`);
    if (positions.has(id)) throw malformed(`the policy ${id} is listed both to keep and to delete`);
  }
  plan.deleted = [...(prune ? stored.keys() : new Set(deleted))].filter((id) => !positions.has(id)).sort();

  const total = stored.size + plan.edits.filter(({ before }) => !before).length - plan.deleted.length;
  if (total > LIMITS.policies)
    throw new PdpError('LIMIT_EXCEEDED', `that makes ${total} policies; the limit is ${LIMITS.policies}`);

  for (const edit of plan.edits.filter(({ before, fields }) => fields.cedar !== before?.cedar)) {
    const check = validations.resultOf(snapshot.vocabulary, edit.fields.cedar);
    errors.push(...check.errors.map((error) => ({ ...error, policyId: edit.id, index: positions.get(edit.id) })));
    edit.syntax = check.syntax;
    edit.warnings = check.warnings;
  }
  if (errors.length > 0) throw new PdpError('INVALID_POLICY', ...summarize(errors));
  return plan;
}
