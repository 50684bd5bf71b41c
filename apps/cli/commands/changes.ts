import { Option, type Command } from 'commander';
import { CHANGE_KINDS, formatRef, type Change, type ChangeFilter } from '#client';
import { checkExportFormat, cursorFileOption } from '../log/export-options.js';
import { feedPages, followFeed, type Feed } from '../log/follow.js';
import { changeToOcsf } from '../log/ocsf.js';
import { choice, defineWithJson, integer, pastInstant } from '../options.js';
import { listAll, pages } from '../paging.js';
import { connect, parseRef } from '../service.js';
import { jsonLines, print, stream, type JsonOption } from '../terminal/output.js';

interface ChangeOptions extends JsonOption, ChangeFilter {
  limit?: number;
  format?: 'table' | 'jsonl' | 'ocsf';
  follow?: boolean;
  cursorFile?: string;
}

const DEFAULT_ROWS = 50;
const DEFAULT_INITIAL_ROWS = 10;

export function addChangesCommand(program: Command): void {
  const subjectOf = (text: string): string => {
    const ref = parseRef(text);
    return ref ? formatRef(ref) : text;
  };
  defineWithJson(program, 'changes', 'list, follow or export who changed what, with old and new values', [
    'changes --subject report-bot --from 7d',
    'changes --kind policy --subject MCP-05',
    'changes --follow --cursor-file changes.cursor --format ocsf >> changes.ocsf',
  ])
    .addOption(choice('--kind <kind>', 'changes of this kind', CHANGE_KINDS))
    .option('--subject <id>', 'changes to the policy, entity, catalog or key with this id', subjectOf)
    .option('--actor <name>', 'changes by the key with this name or id')
    .option('--revision <number>', 'the changes of one write, however many', integer(0))
    .option('--from <time>', 'changes from this date, instant, or time ago (30m, 12h, 7d)', pastInstant)
    .option('--to <time>', 'changes before this date, instant, or time ago', pastInstant)
    .option(
      '--limit <count>',
      `newest rows to print (default: ${DEFAULT_ROWS}; ${DEFAULT_INITIAL_ROWS} with --follow; all in an export)`,
      integer(0),
    )
    .addOption(
      choice('--format <format>', 'jsonl and ocsf export every match', ['table', 'jsonl', 'ocsf']).conflicts('json'),
    )
    .addOption(
      new Option('-f, --follow', 'keep printing changes as they are made; with --json, one a line').conflicts('to'),
    )
    .addOption(cursorFileOption())
    .action(showChanges);
}

async function showChanges({ json, limit, format, follow, cursorFile, ...filter }: ChangeOptions): Promise<void> {
  const client = connect();
  const list = (page: object): ReturnType<typeof client.listChanges> => client.listChanges({ ...filter, ...page });
  const feed: Feed<Change> = (query, options) => client.readChangeFeed({ ...filter, ...query }, options);
  const convert = format === 'ocsf' ? changeToOcsf : undefined;
  const exports = format === 'jsonl' || format === 'ocsf';

  if (cursorFile !== undefined) {
    checkExportFormat(format);
    const { exportFeed } = await import('../log/export.js');
    await exportFeed({ command: 'changes', filter, cursorFile, follow, feed, convert });
  } else if (follow) {
    const tail = { newest: () => listAll(list, limit ?? DEFAULT_INITIAL_ROWS), idOf: ({ id }: Change) => id };
    const batches = followFeed(feed, filter.from && limit === undefined ? undefined : tail);
    await stream(exports || json ? jsonLines(batches, convert) : described(batches));
  } else if (exports) {
    await stream(jsonLines(limit === undefined ? wholeFeed(feed) : pages(list, limit), convert));
  } else {
    const changes = await listAll(list, limit ?? DEFAULT_ROWS);
    if (json) print(JSON.stringify(changes, null, 2));
    else if (changes.length === 0) print('No changes match.');
    else await stream(described([changes]));
  }
}

/** Unlike the list, the feed has each entity's change in a large write. */
async function* wholeFeed(feed: Feed<Change>): AsyncGenerator<Change[]> {
  for await (const { items } of feedPages(feed, {})) yield items;
}

async function* described(batches: AsyncIterable<Change[]> | Change[][]): AsyncGenerator<string> {
  const { describeChange } = await import('../log/change-text.js');
  for await (const batch of batches) yield batch.map(describeChange).join('');
}
