import { formatDuration, type ApprovalRef, type DecisionAnswer } from '#contracts';
import { denied, type Refusal } from '../refusal.js';

/** These texts are for a model, which must learn that nothing ran, and what to do next. They name no policy. */
export function safeguardRefusal(answer: DecisionAnswer, code: string = answer.reason): Refusal {
  const { approval, retryAfterSeconds, message: policyMessage } = answer;
  const text = code === 'LIMIT_REACHED' ? limitText(retryAfterSeconds) : approvalText(code, approval);
  const message = policyMessage ? `${text} The policy says: ${policyMessage}` : text;
  return { ...denied(code, message), policyMessage, approval, retryAfterSeconds };
}

function limitText(retryAfterSeconds: number | undefined): string {
  return retryAfterSeconds === undefined
    ? 'the call has not run, because its amount is more than a limit ever allows. Repeating it will not help.'
    : `the call has not run, because it is over a limit. Try again in ${formatDuration(retryAfterSeconds * 1000)}.`;
}

function approvalText(code: string, approval: ApprovalRef | undefined): string {
  if (code === 'APPROVAL_REJECTED') return 'a person rejected the call, and it has not run. Do not repeat it.';
  if (code === 'APPROVAL_EXPIRED')
    return 'the request for approval has expired, and the call has not run. Repeating it will ask again.';
  const where = approval ? ` It can be approved at ${approval.url} until ${approval.expiresAt}.` : '';
  return `the call is waiting for a person's approval, and has not run.${where} Repeat the same call later, with the same arguments.`;
}
