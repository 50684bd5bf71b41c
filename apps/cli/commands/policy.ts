import { Option, type Command } from 'commander';
import { ENFORCEMENT_MODES, POLICY_STATUSES, type EnforcementMode, type PolicyStatus } from '#client';
import { choice, defineWithJson, integer, lazy } from '../options.js';
import { listAll } from '../paging.js';
import type * as Stages from '../rollout/stages.js';
import { findVersion } from '../rollout/versions.js';
import { connect, ifMissing } from '../service.js';
import { rolloutText } from '../terminal/decisions.js';
import { fields, formatDiagnostic, paragraphs, show, showTable, table, type JsonOption } from '../terminal/output.js';
import { addPolicyFileCommands } from './policy-files.js';
import { withPreview } from './what-if.js';

export function addPolicyCommands(program: Command): void {
  const policy = program.command('policy').description('read, write, test and roll out policies');

  policy.commandsGroup('Read:');
  defineWithJson(policy, 'list', 'list the stored policies', ['policy list', 'policy list --mode shadow'])
    .addOption(choice('--status <status>', 'only policies with this status', POLICY_STATUSES))
    .addOption(choice('--mode <mode>', 'only policies in this mode', ENFORCEMENT_MODES))
    .option('--search <text>', 'only policies with this in their id or name')
    .action(listPolicies);
  defineWithJson(policy, 'show <id>', "show a policy's text, roll-out and versions", [
    'policy show MCP-05',
    'policy show MCP-05 --at-version 1',
  ])
    .option('--at-version <number>', 'print the text of this version, also of a deleted policy', integer(1))
    .action(showPolicy);

  policy.commandsGroup('Files:');
  addPolicyFileCommands(policy);

  policy.commandsGroup('Roll out:');
  const stages = (): Promise<typeof Stages> => import('../rollout/stages.js');
  withPreview(
    defineWithJson(policy, 'promote <ids...>', 'preview making policies FULL, then do it', [
      'policy promote MCP-05 --percent 10',
      'policy promote MCP-04 MCP-05 --max-newly-refused 20 --from 7d',
    ])
      .option('--percent <share>', 'govern only this share of principals', integer(0, 100))
      .addOption(new Option('--shadow', 'only take a draft or deprecated policy into shadow').conflicts('percent')),
  ).action(lazy(async () => (await stages()).promote));
  withPreview(
    defineWithJson(policy, 'demote <ids...>', 'preview taking policies back to shadow, then do it', [
      'policy demote MCP-05 --no-preview',
      'policy demote MCP-02 --percent 10 --list access',
    ]).option('--percent <share>', 'keep governing this share of principals', integer(0, 100)),
  ).action(lazy(async () => (await stages()).demote));
  withPreview(
    defineWithJson(policy, 'rollback <id>', "preview going back to a policy's previous text, then do it", [
      'policy rollback MCP-05',
      'policy rollback MCP-05 --to-version 1',
    ]).option('--to-version <number>', 'go to this version', integer(1)),
  ).action(lazy(async () => (await stages()).rollBack));
  withPreview(
    defineWithJson(policy, 'deprecate <ids...>', 'preview switching policies off, then do it and keep them', [
      'policy deprecate MCP-07',
    ]),
  ).action(lazy(async () => (await stages()).deprecate));
  withPreview(
    defineWithJson(policy, 'delete <ids...>', 'preview deleting policies, then do it; their versions stay', [
      'policy delete MCP-07 --max-newly-allowed 0',
    ]),
  ).action(lazy(async () => (await stages()).remove));
}

async function listPolicies(
  options: JsonOption & { status?: PolicyStatus; mode?: EnforcementMode; search?: string },
): Promise<void> {
  const { status, mode: enforcementMode, search: q } = options;
  const client = connect();
  const policies = await listAll((page) => client.listPolicies({ ...page, status, enforcementMode, q }));
  showTable(options, policies, {
    ID: (policy) => policy.id,
    EFFECT: (policy) => policy.effect,
    'ROLL-OUT': (policy) =>
      rolloutText(policy) + (policy.flags.length > 0 ? ' (flagged)' : policy.warnings.length > 0 ? ' (warning)' : ''),
    VERSION: (policy) => policy.version,
    NAME: (policy) => policy.name,
  });
}

async function showPolicy(id: string, options: JsonOption & { atVersion?: number }): Promise<void> {
  const client = connect();
  if (options.atVersion !== undefined) {
    const version = await findVersion(client, id, options.atVersion);
    return show(options, version, () => version.cedar.trim());
  }
  const listing = listAll((page) => client.listVersions(id, page));
  const [policy, versions = []] = await Promise.all([client.getPolicy(id), listing.catch(ifMissing)]);
  show(options, { ...policy, versions }, () =>
    paragraphs(
      fields({
        Id: policy.id,
        Name: policy.name,
        Description: policy.description || undefined,
        'Roll-out': rolloutText(policy),
        Priority: String(policy.priority),
        Updated: `${policy.updatedAt} by ${policy.updatedBy}`,
      }),
      policy.cedar.trim(),
      [...policy.flags, ...policy.warnings].map((finding) => formatDiagnostic(finding, 'warning')).join('\n'),
      table(versions, {
        VERSION: (version) => `${version.version}${version.current ? ' (current)' : ''}`,
        CREATED: (version) => version.createdAt,
        BY: (version) => version.createdBy,
        COMMENT: (version) => version.comment,
      }),
    ),
  );
}
