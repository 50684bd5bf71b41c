import { PdpError, type PdpClient, type Policy, type PolicyApply, type Preview, type TimeRange } from '#client';
import { note, oneLine, paragraphs, print, warn, type FileDiagnostic } from '../terminal/output.js';
import { breaksBounds, hasBound, warnOfEmptyLog, type Bounds } from './bounds.js';
import { confirm, type ConfirmOptions } from './confirmation.js';
import { droppedTerms } from './dropped-terms.js';
import { findsChange, listChanges, runPreview, type ListOptions, type View } from './previews.js';
import { describePreview } from './reports.js';

const URGENT_PREVIEW_SECONDS = 5;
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
  /** A way back from a bad change, which a slow or failing preview must not hold up. */
  urgent?: boolean;
  /** Writes the change, unless a policy was changed after the plan's were read. */
  store(change: Change): Promise<Result>;
}

export interface Previews {
  preview?: Preview;
  onceFull?: Preview;
}

/** Previews a change, prints that, checks the bounds, asks, and stores it. There is no `result` if it was stopped. */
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
  // Whoever gives a bound, or skips the preview or its report, has answered already.
  const isAnswered = hasBound(options) || options.json || options.preview === false;
  if (!(await confirm(plan.warnings ?? [], !isAnswered && (!preview || findsChange(preview)), options)))
    return previews;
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
  const isOptional = plan.urgent && !hasBound(options) && !options.dryRun;
  const signal = isOptional ? AbortSignal.timeout(URGENT_PREVIEW_SECONDS * 1000) : undefined;
  const [now, later] = viewsOf(plan, options);
  try {
    const preview = await runPreview(client, now!.request, signal);
    return { preview, onceFull: later && (await runPreview(client, later.request, signal)) };
  } catch (error) {
    // Any other error is about the change itself, or the key.
    if (!(error instanceof PdpError) || (error.status < 500 && error.code !== 'LIMIT_EXCEEDED')) throw error;
    const cause = signal?.aborted ? `it took more than ${URGENT_PREVIEW_SECONDS} s` : error.message;
    if (!isOptional) {
      const advice = 'Nothing was changed; --from shortens a preview, and --no-preview skips it';
      throw new PdpError(error.code, `the preview failed: ${cause}. ${advice}`);
    }
    note(oneLine(`warning: there is no preview, so what this changes is not known: ${cause}`));
    return {};
  }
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
