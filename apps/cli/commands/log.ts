import { Option, type Command } from 'commander';
import {
  GATE_MODES,
  LOGGED_DECISIONS,
  REASONS,
  TYPES,
  type LogEntry,
  type LogFilter,
  type LogRow,
  type PdpClient,
} from '#client';
import { checkExportFormat, cursorFileOption } from '../log/export-options.js';
import { followFeed, type Feed } from '../log/follow.js';
import { csvRows, describeEntry, entryTable, liveRows } from '../log/formats.js';
import { logRowToOcsf } from '../log/ocsf.js';
import { choice, defineWithJson, integer, withTimeRange } from '../options.js';
import { listAll, pages } from '../paging.js';
import { connect, lookupIn, parseRef } from '../service.js';
import { badInput } from '../terminal/failure.js';
import {
  fields,
  jsonArray,
  jsonLines,
  note,
  oneLine,
  print,
  show,
  stream,
  type JsonOption,
} from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';

interface LogOptions extends JsonOption, LogFilter {
  policy?: string;
  system?: string;
  limit?: number;
  format?: 'table' | 'jsonl' | 'csv' | 'ocsf';
  follow?: boolean;
  cursorFile?: string;
  summary?: boolean;
}

const DEFAULT_ROWS = 50;
const DEFAULT_INITIAL_ROWS = 10;

export function addLogCommands(program: Command): void {
  const log = defineWithJson(program, 'log [decision-id]', 'list, follow or export decisions, or show one', [
    'log --agent report-bot --decision deny --from 7d',
    'log --principal jane.doe@example.com --target /srv/docs',
    'log --refused-by MCP-05 --from 7d',
    'log --follow --policy MCP-05',
    'log --from 24h --format csv > decisions.csv',
    'log --follow --cursor-file log.cursor --format ocsf >> decisions.ocsf',
  ]);
  const idOf = (text: string): string => parseRef(text)?.id ?? text;
  withTimeRange(log)
    .option('--principal <name>', "calls by this person or agent: an id, or a person's address or login", idOf)
    .option('--agent <id>', 'calls by this agent, alone or for a person', idOf)
    .option('--tool <action>', 'calls of this tool')
    .option('--target <value>', 'calls on this target, or within this folder, domain, schema, table or program')
    .option('--policy <id>', 'calls whose answer or shadow outcome names this policy')
    .option('--refused-by <id>', 'calls that went through, and that this policy would refuse or hold once enforced')
    .option('--system <name>', 'calls from this invoking system, such as mcp')
    .addOption(choice('--decision <decision>', 'calls with this decision', LOGGED_DECISIONS))
    .addOption(choice('--reason <reason>', 'calls with this reason', REASONS))
    .addOption(choice('--gate-mode <mode>', 'calls through a gate in this mode', GATE_MODES))
    .option(
      '--limit <count>',
      `newest rows to print (default: ${DEFAULT_ROWS}; ${DEFAULT_INITIAL_ROWS} with --follow; all in an export)`,
      integer(0),
    )
    .addOption(
      choice('--format <format>', 'all but table export every match', ['table', 'jsonl', 'csv', 'ocsf']).conflicts(
        'json',
      ),
    )
    .addOption(
      new Option('-f, --follow', 'keep printing decisions as they arrive; with --json, one a line').conflicts('to'),
    )
    .addOption(cursorFileOption())
    .addOption(new Option('--summary', 'print counts by decision').conflicts(['follow', 'format', 'limit']))
    .action((id: string | undefined, options: LogOptions) =>
      id === undefined ? showLog(options) : showEntry(id, options),
    );
}

const refusedByNote = (id: string): string =>
  `These calls went through, and the results logged for ${id} at the time refuse or hold them. "impact ${id}" also ` +
  `counts the calls from before its present text was active. For what it did refuse: --policy ${id} --decision deny`;

async function showEntry(id: string, { json, ...others }: LogOptions): Promise<void> {
  if (Object.keys(others).length > 0) throw badInput('a decision id takes no option but --json');
  const entry = await connect().getDecision(id);
  show({ json }, entry, () => describeEntry(entry));
}

async function showLog({
  json,
  limit,
  format,
  follow,
  cursorFile,
  summary,
  policy,
  system,
  ...rest
}: LogOptions): Promise<void> {
  const client = connect();
  const filter: LogFilter = { ...rest, policyId: policy, invokingSystem: system };
  if (filter.refusedBy !== undefined && !json) note(oneLine(refusedByNote(filter.refusedBy)));
  const list = (page: object): ReturnType<typeof client.listDecisions> => client.listDecisions({ ...filter, ...page });
  const convert = format === 'ocsf' ? logRowToOcsf : undefined;
  const lines = (batches: AsyncIterable<LogEntry[]>): AsyncIterable<string> => jsonLines(batches, convert);
  const exporter = format === 'csv' ? csvRows : format === 'jsonl' || format === 'ocsf' ? lines : undefined;

  if (summary) {
    const counts = await client.getSummary(filter);
    show({ json }, counts, () =>
      fields({
        ...counts.byDecision,
        Total: counts.total,
        Refused: counts.refused,
        'Ran behind a gate in shadow': counts.ranInShadow,
      }),
    );
  } else if (cursorFile !== undefined) {
    checkExportFormat(format);
    const { exportFeed } = await import('../log/export.js');
    const feed: Feed<LogRow> = (query, options) => client.readLogFeed({ ...filter, ...query, events: true }, options);
    await exportFeed({ command: 'log', filter, cursorFile, follow, feed, convert });
  } else if (follow) {
    const feed: Feed<LogRow> = (query, options) => client.readLogFeed({ ...filter, ...query }, options);
    const tail = {
      newest: () => listAll(list, limit ?? DEFAULT_INITIAL_ROWS),
      idOf: (row: LogEntry) => row.decisionId,
    };
    const batches = followFeed(feed as Feed<LogEntry>, filter.from && limit === undefined ? undefined : tail);
    await stream((exporter ?? (json ? lines : liveRows))(batches));
  } else if (exporter) {
    await withProgress('Exporting decisions', (report) => stream(exporter(pages(list, limit, report))));
  } else if (json) {
    await stream(jsonArray(pages(list, limit ?? DEFAULT_ROWS)));
  } else {
    const entries = await listAll(list, limit ?? DEFAULT_ROWS);
    print(entryTable(entries));
    if (entries.length === 0 && filter.principal !== undefined) await noteIfUnknown(client, filter.principal);
    if (limit === undefined && entries.length === DEFAULT_ROWS)
      note(`These are the newest ${DEFAULT_ROWS}; --limit shows more.`);
  }
}

/** The address of a person who has been deleted finds nothing, which must not read as "made no calls". */
async function noteIfUnknown(client: PdpClient, name: string): Promise<void> {
  const directory = lookupIn(client);
  if ((await directory.has({ type: TYPES.agent, id: name })) || (await directory.findPerson(name))) return;
  note(`Nobody in the directory is "${oneLine(name)}". A person who was deleted is found only by id.`);
}
