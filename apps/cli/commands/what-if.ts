import type { Command } from 'commander';
import type { PolicyInput, Replay, TimeRange } from '#client';
import { choice, defineWithJson, integer, pastInstant, repeated, withTimeRange, jsonObject } from '../options.js';
import { mapRequests } from '../paging.js';
import { describeImpact, describeReplay, overLimit, runReplay, unmeasured } from '../rollout/reports.js';
import { simulate } from '../rollout/simulation.js';
import { connect } from '../service.js';
import { badInput } from '../terminal/failure.js';
import { count, note, paragraphs, show, table, type JsonOption } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';

interface ReplayOptions extends JsonOption, TimeRange {
  policy?: string[];
  prune?: boolean;
  maxNewlyRefused?: number;
}

export function withRefusalLimit(command: Command): Command {
  const description = "replay the log, and stop if more calls than this are newly refused or can't be replayed";
  return withTimeRange(command.option('--max-newly-refused <count>', description, integer(0)));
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

  withRefusalLimit(
    defineWithJson(
      program,
      'replay [paths...]',
      "decide the logged calls again, with a file's policies or a folder's changes as FULL",
      [
        'replay rule.cedar --from 7d',
        'replay policies --prune --max-newly-refused 0',
        'replay --policy MCP-04 --policy MCP-05',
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
      `Impact of each policy that isn't FULL, on ${count(ranking.total, 'logged call')}:`,
      table(ranking.items, {
        POLICY: (item) => item.policyId,
        'WOULD REFUSE': (item) => item.wouldRefuse ?? '?',
        'WOULD WAIT': (item) => item.wouldWait ?? '?',
        'WOULD ALLOW': (item) => item.wouldAllow ?? '?',
        'WOULD REDACT': (item) => item.wouldRedact ?? '?',
        'WOULD TRIM': (item) => item.wouldTrim ?? '?',
        'NEEDS REPLAY': unmeasured,
      }),
    ),
  );
}

async function showReplay(paths: string[], options: ReplayOptions): Promise<void> {
  const { from, to, policy: ids = [], maxNewlyRefused } = options;
  if (paths.length === 0 && (ids.length === 0 || options.prune)) {
    throw badInput('name a .cedar file or a folder, or a stored policy with --policy');
  }
  const client = connect({ noTimeLimit: true });
  await mapRequests(ids, (id) => client.getPolicy(id));
  const replayWith = (drafts: PolicyInput[]): Promise<Replay> => {
    const stored = ids.map((id): PolicyInput => ({ id, status: 'ACTIVE', enforcementMode: 'FULL' }));
    const policies = [...new Map([...stored, ...drafts].map((draft) => [draft.id, draft])).values()];
    if (policies.length === 0)
      note('The files hold what the service has. To try a stored policy as FULL, add --policy.');
    return runReplay(client, { policies, from, to });
  };
  const replay =
    paths.length === 0
      ? await replayWith([])
      : await (await import('../policy-files/drafts.js')).withDrafts(client, paths, options, replayWith);
  show(options, replay, () => describeReplay(replay));
  if (maxNewlyRefused !== undefined) overLimit(replay, maxNewlyRefused);
}
