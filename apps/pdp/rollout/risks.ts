import { REFUSING_CHANGES, type CallChange, type Replay } from '#contracts';
import { changeBetween, losesObligation } from '#engine';
import type { FoundCall } from './call-scan.js';

/** What a bound on a change has to count, and the kinds of change don't tell apart. */
export type Risks = Pick<Replay, 'obligationsLost' | 'mayBeRefused' | 'mayBeAllowed'>;

export function addRisks(risks: Risks, { change, verdicts }: FoundCall<CallChange>): void {
  const loses = verdicts.some((pair) => losesObligation(...pair));
  if (change !== 'notReplayable') {
    risks.obligationsLost += Number(loses);
    return;
  }
  // A call that today's schema rejects has no verdicts, and could go either way.
  const mayBe = (...kinds: CallChange[]): boolean =>
    verdicts.length === 0 || verdicts.some((pair) => kinds.some((kind) => kind === changeBetween(...pair)));
  risks.mayBeRefused += Number(mayBe(...REFUSING_CHANGES));
  risks.mayBeAllowed += Number(loses || mayBe('newlyAllowed'));
}
