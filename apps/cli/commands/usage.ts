import type { Command } from 'commander';
import { describeSafeguard } from '#client';
import { defineWithJson } from '../options.js';
import { connect, findRef, shortRef } from '../service.js';
import { oneLine, paragraphs, show, table, type JsonOption } from '../terminal/output.js';

export function addUsageCommands(program: Command): void {
  defineWithJson(program, 'usage <principal>', "show a principal's counts under limits, and its remembered names", [
    'usage report-bot',
    'usage person:jane.doe --clear',
  ])
    .option('--clear', 'reset its own counts, and forget the names; counts that it shares stay')
    .action(async (text: string, options: JsonOption & { clear?: boolean }) => {
      const client = connect();
      const principal = await findRef(client, text);
      if (options.clear) {
        await client.clearUsage(principal);
        show(options, { cleared: principal }, () => `Cleared the usage of ${oneLine(shortRef(principal))}.`);
        return;
      }
      const usage = await client.getUsage(principal);
      show(options, usage, () =>
        paragraphs(
          table(
            usage.limits,
            {
              POLICY: (limit) => limit.policyId,
              USED: (limit) => limit.used,
              LIMIT: (limit) => describeSafeguard({ limit }).join(),
              'NEXT RELEASE': (limit) => limit.nextReleaseAt,
            },
            'Nothing is counted under any limit.',
          ),
          table(
            usage.remembered,
            { REMEMBERED: ({ name }) => name, UNTIL: ({ expiresAt }) => expiresAt },
            'No name is remembered.',
          ),
        ),
      );
    });
}
