import type { Breakdown, Impact, LogEntry, PdpClient, Replay, ReplayRequest } from '#client';
import { withName } from '../names.js';
import { obligationText, outcomeText, targetsText } from '../terminal/decisions.js';
import { failCheck } from '../terminal/failure.js';
import { count, fields, note, paragraphs, table } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';

const IMPACT_LABELS = {
  wouldRefuse: 'Would refuse',
  wouldLimit: 'Would limit',
  wouldWait: 'Would wait',
  wouldAllow: 'Would allow',
  wouldRedact: 'Would redact',
  wouldTrim: 'Would trim',
};
const REPLAY_LABELS = {
  newlyRefused: 'Newly refused',
  newlyLimited: 'Newly over a limit',
  newlyWaiting: 'Newly waiting',
  newlyAllowed: 'Newly allowed',
  newlyRedacted: 'Newly redacted',
  obligationsChanged: 'Obligations changed',
  notReplayable: 'Not replayable',
};
const SHOWN_ROWS = 8;

export function runReplay(client: PdpClient, request: ReplayRequest): Promise<Replay> {
  return withProgress('Replaying calls', (report) =>
    client.replay(request, { onProgress: ({ done, total }) => report(done, total) }),
  );
}

/** A call that can't be replayed may be refused, so it counts. */
export const refusalsOf = (replay: Replay): number => replay.newlyRefused + replay.newlyLimited + replay.notReplayable;

/** Applies `--max-newly-refused`: above it, says so and fails the command. */
export function overLimit(replay: Replay, limit: number): boolean {
  if (replay.total === 0) note('warning: the log has no calls in this range, so the replay shows nothing.');
  if (refusalsOf(replay) <= limit) return false;
  const found = `${replay.newlyRefused + replay.newlyLimited} newly refused and ${replay.notReplayable} not replayable`;
  note(`Stopped: ${found}, which is more than ${limit}. Nothing was changed.`);
  failCheck();
  return true;
}

/** Calls that were not measured with the policy's present text. */
export const unmeasured = (impact: Pick<Impact, 'notEvaluated' | 'otherVersion'>): number =>
  impact.notEvaluated + impact.otherVersion;

export function describeImpact(id: string, impact: Impact): string {
  return paragraphs(
    describe(`Impact of ${id} as FULL, on ${count(impact.total, 'logged call')}:`, impact, IMPACT_LABELS, {}),
    unmeasured(impact) > 0 &&
      `${count(unmeasured(impact), 'call is', 'calls are')} not counted: the outcome hangs on data that was not logged.`,
  );
}

export function describeReplay(replay: Replay): string {
  return describe(`Replay of ${count(replay.total, 'logged call')}:`, replay, REPLAY_LABELS, {
    BEFORE: ({ before }: Replay['sample'][number]) => before?.decision,
    AFTER: ({ after }) => after && [outcomeText(after), ...after.obligations.map(obligationText)].join(' '),
  });
}

function describe<Name extends string, Sample extends LogEntry & { change: Name }>(
  heading: string,
  result: Record<NoInfer<Name>, number> & Breakdown<Record<NoInfer<Name>, number>> & { sample: Sample[] },
  labels: Record<Name, string>,
  moreColumns: Record<string, (entry: Sample) => string | undefined>,
): string {
  const names = Object.keys(labels) as Name[];
  const found = names.filter((name) => result[name] > 0);
  const counts = Object.fromEntries(
    found.map((name) => [labels[name].toUpperCase(), (row: Record<Name, number>) => row[name]]),
  );
  const examples = found.flatMap((name) =>
    result.sample.filter(({ change }) => change === name).slice(0, SHOWN_ROWS / found.length),
  );
  const columns = {
    EXAMPLE: (entry: Sample) => labels[entry.change].toLowerCase(),
    TIME: (entry: Sample) => entry.timestamp,
    PRINCIPAL: (entry: Sample) => withName(entry.principal, entry.principalName),
    ACTION: (entry: Sample) => entry.action,
    ON: ({ targets, resource, action }: Sample) =>
      targetsText(targets) ?? (resource?.id === action ? '' : resource?.id),
  };
  return paragraphs(
    `${heading}\n${fields(Object.fromEntries(names.map((name) => [`  ${labels[name]}`, result[name]])))}`,
    table(
      result.byPrincipal.slice(0, SHOWN_ROWS),
      { PRINCIPAL: (row) => withName(row.principal, row.principalName), ...counts },
      '',
    ),
    table(result.byTool.slice(0, SHOWN_ROWS), { TOOL: (row) => row.tool, ...counts }, ''),
    table(examples, { ...columns, ...moreColumns }, ''),
  );
}
