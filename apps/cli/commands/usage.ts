import type { Command } from 'commander';
import { describeSafeguard } from '#client';
import { byName, defineWithJson } from '../options.js';
import { connect, lookupForWrite, lookupIn, resolveRef, shortRef, type ByNameOption } from '../service.js';
import { badInput } from '../terminal/failure.js';
import { oneLine, paragraphs, show, table, type JsonOption } from '../terminal/output.js';

interface UsageOptions extends JsonOption, ByNameOption {
  clear?: boolean;
  clearShared?: string;
}

export function addUsageCommands(program: Command): void {
  defineWithJson(program, 'usage [principal]', "show a principal's counts under limits, and its remembered names", [
    'usage report-bot',
    'usage person:jane.doe --clear',
    'usage --clear-shared company-budget',
  ])
    .option('--clear', "reset its counts, and forget the names; its sponsor's counts and those of all callers stay")
    .addOption(byName())
    .option('--clear-shared <policy>', "reset the count that all callers share under this policy's by=all")
    .action(async (text: string | undefined, options: UsageOptions) => {
      if (options.clearShared !== undefined) return clearShared(options.clearShared, text, options);
      if (text === undefined) throw badInput('name a person or an agent, or give --clear-shared and a policy');
      const client = connect();
      const principal = await resolveRef(text, options.clear ? lookupForWrite(client, options) : lookupIn(client));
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

async function clearShared(policyId: string, principal: string | undefined, options: UsageOptions): Promise<void> {
  if (principal !== undefined || options.clear) {
    throw badInput('--clear-shared is for all callers, so it takes no principal and no --clear');
  }
  await connect().clearSharedUsage(policyId);
  show(
    options,
    { cleared: { policyId } },
    () => `Cleared the count that all callers share under ${oneLine(policyId)}.`,
  );
}
