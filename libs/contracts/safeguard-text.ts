// What the CLI and the console say of a call's safeguards.
import type { LogEntry } from './log.js';
import {
  describeSafeguard,
  formatDuration,
  INEXACT_KINDS,
  type LoggedApproval,
  type LoggedArguments,
} from './safeguards.js';

type Outcome = Partial<
  Pick<
    LogEntry,
    'reason' | 'needs' | 'retryAfterSeconds' | 'approvals' | 'amounts' | 'found' | 'remembered' | 'toolCall'
  >
>;

function roomText({ reason, retryAfterSeconds }: Outcome): string | undefined {
  if (reason !== 'LIMIT_REACHED') return undefined;
  if (retryAfterSeconds === undefined) return 'never: the amount is more than the limit';
  return `after ${formatDuration(retryAfterSeconds * 1000)}`;
}

const approvalText = ({ id, answeredBy }: LoggedApproval): string =>
  answeredBy ? `${id}, answered by ${answeredBy}` : id;

const listText = (items: string[] | undefined): string | undefined => items && (items.join(', ') || 'none');

/** `2 secret, 1 card` */
export function redactedText({ toolCall }: Outcome): string | undefined {
  return listText(toolCall?.redacted && Object.entries(toolCall.redacted).map(([kind, count]) => `${count} ${kind}`));
}

const INEXACT_WORDS = {
  redacted: 'redacted',
  cut: 'cut',
  omitted: 'left out',
  partial: 'only the named members',
  largeIntegers: 'integers past 2^53, perhaps rounded',
};

/** `redacted: "token"; cut: "body"`. The names are quoted, since a caller chooses them. */
export function inexactArgumentsText({ inexactArguments }: LoggedArguments): string | undefined {
  if (!inexactArguments) return undefined;
  return INEXACT_KINDS.filter((kind) => inexactArguments[kind])
    .map((kind) => `${INEXACT_WORDS[kind]}: ${inexactArguments[kind]!.map((name) => JSON.stringify(name)).join(', ')}`)
    .join('; ');
}

/** By label. Undefined for what a call doesn't have. */
export function safeguardFacts(outcome: Outcome): Record<string, string | undefined> {
  const { needs, approvals, amounts, found, remembered } = outcome;
  return {
    Needs: needs?.map((each) => `${describeSafeguard(each).join(', and ')} (${each.policyId})`).join('; '),
    'Room again': roomText(outcome),
    Approvals: approvals?.map(approvalText).join('; '),
    Amounts: listText(amounts && Object.entries(amounts).map(([name, amount]) => `${name} ${amount ?? 'unreadable'}`)),
    'Found in arguments': listText(found),
    Remembered: listText(remembered),
    Redacted: redactedText(outcome),
  };
}
