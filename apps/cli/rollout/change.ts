import { PdpError, type PdpClient, type Policy, type PolicyApply, type Preview, type TimeRange } from '#client';
import { note, oneLine, paragraphs, print, warn, type FileDiagnostic } from '../terminal/output.js';
import { breaksBounds, hasBound, warnOfEmptyLog, type Bounds } from './bounds.js';
import { confirmWarnings, type ConfirmOptions } from './confirmation.js';
import { droppedTerms } from './dropped-terms.js';
import { findsChange, listChanges, runPreview, type ListOptions, type View } from './previews.js';
import { describePreview } from './reports.js';

const OPTIONAL_PREVIEW_SECONDS = 5;
const FULL = { status: 'ACTIVE', enforcementMode: 'FULL' } as const;

export interface ChangeOptions extends Bounds, TimeRange, ConfirmOptions, ListOptions {
  /** False with `--no-preview`. */
  preview?: boolean;
}

export type Change = Pick<PolicyApply, 'policies' | 'prune' | 'delete'>;

export interface ChangePlan<Result> {
  change: Change;
  /** The stored policies that it edits or deletes. */
  touched: Policy[];
  /** The ids of policies that it leaves on their way to FULL. A second preview takes them as FULL. */
  notYetFull?: string[];
  /** The bounds hold for that second preview too. */
  boundsOnceFull?: boolean;
  warnings?: FileDiagnostic[];
  /** Otherwise a slow or failing preview holds up only a command that has a bound or a time range. */
  needsPreview?: boolean;
  /** Writes the change, unless a policy was changed after the plan's were read. */
  store(change: Change): Promise<Result>;
}

export interface Previews {
  preview?: Preview;
  onceFull?: Preview;
}

/** Previews a change, prints that, checks the bounds and warnings, and stores it. There is no `result` if it was stopped. */
export async function makeChange<Result>(
  client: PdpClient,
  plan: ChangePlan<Result>,
  options: ChangeOptions,
): Promise<Previews & { result?: Result }> {
  const previews = options.preview === false ? {} : await previewsOf(client, plan, options);
  const { preview, onceFull } = previews;
  if (preview && !options.json) print(`${describe(plan, preview, onceFull)}\n`);
  warn(droppedTerms(plan.touched, plan.change));
  if (preview) {
    warnOfEmptyLog(preview, options);
    if (breaksBounds(preview, options)) return previews;
    if (onceFull && plan.boundsOnceFull && breaksBounds(onceFull, options, 'once FULL, ')) return previews;
  }
  if (!(await confirmWarnings(plan.warnings ?? [], options))) return previews;
  return { ...previews, result: await plan.store(plan.change).catch(explainStale) };
}

/** For `--list`: prints all that the change would change, and stores nothing. */
export function listChange(client: PdpClient, plan: ChangePlan<unknown>, options: ChangeOptions): Promise<void> {
  return listChanges(client, viewsOf(plan, options).slice(0, plan.boundsOnceFull ? 2 : 1), options);
}

function viewsOf({ change, notYetFull = [] }: ChangePlan<unknown>, { from, to }: TimeRange): View[] {
  const now: View = { when: 'now', request: { ...change, from, to } };
  if (notYetFull.length === 0) return [now];
  const ids = new Set(notYetFull);
  const policies = change.policies.map((input) => (ids.has(input.id) ? { ...input, ...FULL } : input));
  return [now, { when: 'once FULL', request: { ...now.request, policies } }];
}

async function previewsOf(client: PdpClient, plan: ChangePlan<unknown>, options: ChangeOptions): Promise<Previews> {
  const isNeeded = plan.needsPreview || hasBound(options) || (options.from ?? options.to) !== undefined;
  const signal = isNeeded ? undefined : AbortSignal.timeout(OPTIONAL_PREVIEW_SECONDS * 1000);
  const [now, later] = viewsOf(plan, options);
  const previews: Previews = {};
  try {
    previews.preview = await runPreview(client, now!.request, signal);
    if (later) previews.onceFull = await runPreview(client, later.request, signal);
  } catch (error) {
    // Any other error is about the change itself, or the key.
    if (!(error instanceof PdpError) || (error.status < 500 && error.code !== 'LIMIT_EXCEEDED')) throw error;
    if (isNeeded) {
      const advice = 'Nothing was changed; --from shortens a preview, and --no-preview skips it';
      throw new PdpError(error.code, `the preview failed: ${error.message}. ${advice}`);
    }
    const cause = signal!.aborted
      ? `its preview took more than ${OPTIONAL_PREVIEW_SECONDS} s. With --from or a bound, the command waits for it.`
      : `its preview failed: ${error.message}`;
    note(oneLine(`warning: what this changes${previews.preview ? ' once FULL' : ''} is not known: ${cause}`));
  }
  return previews;
}

function describe({ boundsOnceFull }: ChangePlan<unknown>, preview: Preview, onceFull?: Preview): string {
  const listed = [preview, ...(onceFull && boundsOnceFull ? [onceFull] : [])];
  return paragraphs(
    describePreview('What changes now, on', preview),
    onceFull && describePreview('What will have changed once FULL, on', onceFull),
    listed.some(findsChange) && 'With --list calls or --list access, the command lists them all and changes nothing.',
  );
}

export function explainStale(error: unknown): never {
  if (!(error instanceof PdpError) || error.code !== 'STALE_WRITE') throw error;
  throw new PdpError(error.code, 'a stored policy changed meanwhile; nothing was stored, so run the command again');
}
