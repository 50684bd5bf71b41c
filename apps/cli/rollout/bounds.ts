import { REFUSING_CHANGES, type Preview, type Replay } from '#client';
import { failCheck } from '../terminal/failure.js';
import { count, note } from '../terminal/output.js';

export interface Bounds {
  maxNewlyRefused?: number;
  maxNewlyAllowed?: number;
}

export const hasBound = ({ maxNewlyRefused, maxNewlyAllowed }: Bounds): boolean =>
  (maxNewlyRefused ?? maxNewlyAllowed) !== undefined;

const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);

/** The most calls that the change could refuse, limit or make wait. */
export const mostRefused = (replay: Replay): number =>
  sum(REFUSING_CHANGES.map((kind) => replay[kind])) + replay.mayBeRefused;

/** Says which bounds a preview breaks, and fails the command if it breaks any. `when` starts the message. */
export function breaksBounds(preview: Preview, { maxNewlyRefused, maxNewlyAllowed }: Bounds, when = ''): boolean {
  const { newlyAllowed, obligationsLost, mayBeRefused, mayBeAllowed, access } = preview;
  const refused = mostRefused(preview);
  const tools =
    sum(access.byTool.map((row) => row.gained + row.widened + row.changed + row.approvalRemoved)) +
    access.indirect.filter(({ change }) => change === 'widened').length;
  const broken: string[] = [];
  if (refused > (maxNewlyRefused ?? Infinity)) {
    broken.push(
      `${refused - mayBeRefused} newly refused and ${mayBeRefused} not replayable, which is more than --max-newly-refused ${maxNewlyRefused}`,
    );
  }
  if (newlyAllowed + obligationsLost + mayBeAllowed + tools > (maxNewlyAllowed ?? Infinity)) {
    const found = [
      `${newlyAllowed} newly allowed`,
      obligationsLost > 0 && `${obligationsLost} losing a mask or other obligation`,
      mayBeAllowed > 0 && `${mayBeAllowed} not replayable`,
      tools > 0 && `${count(tools, 'tool')} gained, widened or freed of approval`,
    ];
    broken.push(`${found.filter(Boolean).join(', ')}, which is more than --max-newly-allowed ${maxNewlyAllowed}`);
  }
  for (const reason of broken) note(`Stopped: ${when}${reason}. Nothing was changed.`);
  if (broken.length > 0) failCheck();
  return broken.length > 0;
}

export function warnOfEmptyLog({ total }: Replay, bounds: Bounds): void {
  if (total === 0 && hasBound(bounds)) note('warning: the log has no calls in this range, so a bound counts none.');
}
