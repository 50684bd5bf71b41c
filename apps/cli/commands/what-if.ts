import { Option, type Command } from 'commander';
import { isUnmeasured } from '#client';
import type { ImpactCounts, PolicyInput, RankedImpact, TimeRange } from '#client';
import { choice, defineWithJson, integer, pastInstant, repeated, withTimeRange, jsonObject } from '../options.js';
import { mapRequests } from '../paging.js';
import { breaksBounds, warnOfEmptyLog, type Bounds } from '../rollout/bounds.js';
import { LISTS, listChanges, runPreview, type ListOptions } from '../rollout/previews.js';
import { IMPACT_LABELS, describeImpact, describePreview, unmeasured } from '../rollout/reports.js';
import { simulate } from '../rollout/simulation.js';
import { connect } from '../service.js';
import { badInput } from '../terminal/failure.js';
import { count, note, paragraphs, show, table, type JsonOption } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';

interface ReplayOptions extends Bounds, ListOptions, TimeRange {
  policy?: string[];
  prune?: boolean;
}

const BOUNDS = ['maxNewlyRefused', 'maxNewlyAllowed'];

function withBounds(command: Command): Command {
  return withTimeRange(command)
    .option('--max-newly-refused <count>', 'stop if more calls could be newly refused, limited or waiting', integer(0))
    .option(
      '--max-newly-allowed <count>',
      'stop if more calls could be newly allowed or unmasked, counting each tool that a principal gains as one',
      integer(0),
    )
    .addOption(
      choice('--list <what>', 'only list every change of this kind, and store nothing', LISTS).conflicts(BOUNDS),
    );
}

/** The options of a command that changes policies. */
export function withPreview(command: Command): Command {
  return withBounds(command)
    .option('--dry-run', 'preview and check it, and change nothing')
    .addOption(new Option('--no-preview', 'store it at once').conflicts([...BOUNDS, 'list', 'from', 'to']))
    .option('--yes', 'enforce a policy even if it has warnings');
}

export function addWhatIfCommands(program: Command): void {
  defineWithJson(program, 'simulate [principal] [action]', 'decide one call without logging it, and show why', [
    'simulate report-bot get_user --arg userId=jane.doe',
    'simulate report-bot search_users --arg query=doe --arg limit:=100 --draft rule.cedar',
    'simulate jane.doe whoami --agent report-bot --at 2026-03-01T23:00:00Z',
  ])
    .option('--arg <name=text>', 'a string argument, or name:=JSON for any other; repeatable', repeated)
    .option('--args <json>', 'the arguments as a JSON object', jsonObject)
    .option('--resource <entity>', 'the resource (default: from the arguments)')
    .option('--agent <id>', 'the agent through which a person calls')
    .option('--client-id <id>', 'the OAuth client of the call')
    .option('--action-type <type>', 'MCP_TOOL (the default), USER_MANAGEMENT, or a Cedar action type')
    .option('--context <json>', 'context fields that your schema declares', jsonObject)
    .option('--at <time>', 'decide at this instant, or time ago', pastInstant)
    .option('--request <file>', 'start from a decision request in JSON; - is standard input')
    .option(
      '--draft <path>',
      "lay a file's policies, or a folder's changes, over the stored ones as FULL; repeatable",
      repeated,
    )
    .addOption(choice('--expect <outcome>', 'exit with 1 on the other outcome', ['allow', 'deny']))
    .action(simulate);

  withTimeRange(
    defineWithJson(program, 'impact [policy]', 'count the logged calls that a policy in shadow would change as FULL', [
      'impact',
      'impact MCP-05 --from 7d',
    ]),
  ).action(showImpact);

  withBounds(
    defineWithJson(
      program,
      'replay [paths...]',
      "decide the logged calls again, with a file's policies or a folder's changes as FULL",
      [
        'replay rule.cedar --from 7d',
        'replay policies --prune --max-newly-refused 0',
        'replay --policy MCP-04 --policy MCP-05 --list calls',
      ],
    )
      .option('--policy <id>', 'also take this stored policy as FULL; repeatable', repeated)
      .option('--prune', 'also leave out the stored policies that are in no file'),
  ).action(showReplay);
}

async function showImpact(id: string | undefined, { json, ...range }: JsonOption & TimeRange): Promise<void> {
  const client = connect({ noTimeLimit: true });
  if (id !== undefined) {
    const impact = await withProgress('Measuring the impact', () => client.getImpact(id, range));
    show({ json }, impact, () => describeImpact(id, impact));
    return;
  }
  const ranking = await withProgress('Measuring the impact', () => client.getImpactRanking({ ...range, limit: 100 }));
  show({ json }, ranking, () =>
    paragraphs(
      `Impact of each policy that isn't FULL, by the results logged at the time, on ${count(ranking.total, 'logged call')}:`,
      table(ranking.items, {
        POLICY: (item) => item.policyId,
        ...Object.fromEntries(
          (Object.keys(IMPACT_LABELS) as (keyof ImpactCounts)[]).map((kind) => [
            IMPACT_LABELS[kind].toUpperCase(),
            (item: RankedImpact) => (isUnmeasured(item) ? 'not measured' : item[kind]),
          ]),
        ),
        'NEEDS REPLAY': unmeasured,
      }),
      ranking.items.some((item) => unmeasured(item) > 0) &&
        'To measure a policy by deciding the calls again, run: mcp-pdp impact <policy>',
    ),
  );
}

async function showReplay(paths: string[], options: ReplayOptions): Promise<void> {
  const { from, to, policy: ids = [] } = options;
  if (paths.length === 0 && (ids.length === 0 || options.prune)) {
    throw badInput('name a .cedar file or a folder, or a stored policy with --policy');
  }
  const client = connect({ noTimeLimit: true });
  await mapRequests(ids, (id) => client.getPolicy(id));
  const replayWith = async (drafts: PolicyInput[]): Promise<void> => {
    const stored = ids.map((id): PolicyInput => ({ id, status: 'ACTIVE', enforcementMode: 'FULL' }));
    const policies = [...new Map([...stored, ...drafts].map((draft) => [draft.id, draft])).values()];
    if (policies.length === 0)
      note('The files hold what the service has. To try a stored policy as FULL, add --policy.');
    const request = { policies, from, to };
    if (options.list) return listChanges(client, [{ when: 'once FULL', request }], options);
    const preview = await runPreview(client, request);
    show(options, preview, () => describePreview('Replay of', preview));
    warnOfEmptyLog(preview, options);
    breaksBounds(preview, options);
  };
  if (paths.length === 0) await replayWith([]);
  else await (await import('../policy-files/drafts.js')).withDrafts(client, paths, options, replayWith);
}
