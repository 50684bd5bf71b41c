import type { CallChange, Obligation, Verdict } from '#contracts';
import { OBLIGATION_TYPES } from '#obligations';

const isWaiting = ({ reason }: Verdict): boolean => reason === 'APPROVAL_REQUIRED';

/** How a call's outcome differs. One refusal in place of another makes no difference to the caller. */
export function changeBetween(before: Verdict, after: Verdict): Exclude<CallChange, 'notReplayable'> | undefined {
  if (isWaiting(after)) return isWaiting(before) ? undefined : 'newlyWaiting';
  if (!after.allowed) {
    if (!before.allowed && !isWaiting(before)) return undefined;
    return after.reason === 'LIMIT_REACHED' ? 'newlyLimited' : 'newlyRefused';
  }
  if (!before.allowed) return 'newlyAllowed';
  if (sameObligations(before.obligations, after.obligations)) return undefined;
  const redacted = redactedKinds(before);
  return redactedKinds(after).every((kind) => redacted.includes(kind)) ? 'obligationsChanged' : 'newlyRedacted';
}

/** Whether a call stays allowed, without a mandatory obligation that it had. */
export function losesObligation(before: Verdict, after: Verdict): boolean {
  if (!before.allowed || !after.allowed) return false;
  const isKept = (had: Obligation): boolean =>
    after.obligations.some((has) => obligationKey(has) === obligationKey(had));
  return before.obligations.some((had) => had.mandatory && !isKept(had));
}

/** One verdict that stands for all of them, if they are alike. It names the fewest policies. */
export function commonVerdict([first, ...others]: Verdict[]): Verdict | undefined {
  if (!first) return undefined;
  if (others.some((other) => changeBetween(first, other))) return undefined;
  if (others.some((other) => changeBetween(other, first))) return undefined;
  return others.reduce((least, other) => (other.policyIds.length < least.policyIds.length ? other : least), first);
}

function redactedKinds({ obligations }: Verdict): string[] {
  return obligations.flatMap(({ type, params }) => OBLIGATION_TYPES.get(type)?.redactedKinds?.(params) ?? []);
}

/** Which policy asks for an obligation, and in what order, makes no difference to a result. */
function sameObligations(before: Obligation[], after: Obligation[]): boolean {
  if (before.length !== after.length) return false;
  if (before.every((obligation, index) => obligation === after[index])) return true;
  return before.map(obligationKey).toSorted().join() === after.map(obligationKey).toSorted().join();
}

const obligationKeys = new WeakMap<Obligation, string>();

function obligationKey(obligation: Obligation): string {
  const { type, mandatory, params } = obligation;
  const key =
    obligationKeys.get(obligation) ?? JSON.stringify([type, mandatory, params], Object.keys(params).toSorted());
  obligationKeys.set(obligation, key);
  return key;
}
