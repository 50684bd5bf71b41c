import type { Command } from 'commander';
import { APPROVAL_STATUSES, describeInput, mapValues, visibleText, type Approval, type ApprovalStatus } from '#client';
import { withName } from '../names.js';
import { choice, defineWithJson, integer } from '../options.js';
import { listAll } from '../paging.js';
import { connect, shortRef } from '../service.js';
import { align, fields, note, paragraphs, show, showTable, type JsonOption } from '../terminal/output.js';

const DEFAULT_ROWS = 50;

interface ListOptions extends JsonOption {
  status: ApprovalStatus | 'all';
  limit?: number;
}

export function addApprovalCommands(program: Command): void {
  const approvals = program.command('approvals').description('calls that wait for a person');

  defineWithJson(approvals, 'list', 'list requests, newest first', ['approvals list', 'approvals list --status all'])
    .addOption(choice('--status <status>', 'only these requests', [...APPROVAL_STATUSES, 'all']).default('pending'))
    .option('--limit <count>', `how many to list (default: ${DEFAULT_ROWS})`, integer(1))
    .action(listApprovals);

  defineWithJson(approvals, 'show <id>', 'show a request with its arguments', ['approvals show REQUEST_ID']).action(
    async (id: string, options: JsonOption) => {
      const approval = await connect().getApproval(id);
      show(options, approval, () => describeApproval(approval));
    },
  );

  const answers = [
    ['approve', 'allow the call, once', 'Approved'],
    ['reject', 'refuse the call until the request expires', 'Rejected'],
  ] as const;
  for (const [verb, description, done] of answers) {
    defineWithJson(approvals, `${verb} <id>`, description, [`approvals ${verb} REQUEST_ID --comment "Ticket 4711"`])
      .option('--comment <text>', 'kept with the answer')
      .action(async (id: string, options: JsonOption & { comment?: string }) => {
        const approval = await connect()[verb](id, { comment: options.comment });
        show(options, approval, () => visibleText(`${done} ${approval.tool} for ${shortRef(approval.principal)}.`));
      });
  }
}

async function listApprovals({ status, limit, ...options }: ListOptions): Promise<void> {
  const client = connect();
  const filter = { status: status === 'all' ? undefined : status };
  const found = await listAll((page) => client.listApprovals({ ...page, ...filter }), limit ?? DEFAULT_ROWS);
  showTable(options, found, {
    ID: (each) => each.id,
    STATUS: (each) => each.status,
    CALLER: (each) => visibleText(withName(each.principal, each.principalName)),
    TOOL: (each) => visibleText(each.tool),
    EXPIRES: (each) => each.expiresAt,
  });
  if (limit === undefined && found.length === DEFAULT_ROWS)
    note(`These are the newest ${DEFAULT_ROWS}; --limit shows more.`);
}

function describeApproval(approval: Approval): string {
  const { answer, resource } = approval;
  const facts = {
    Request: approval.id,
    Status: approval.status,
    Caller: withName(approval.principal, approval.principalName),
    Agent: approval.agentId,
    Client: approval.clientId,
    Sponsor: approval.sponsorId,
    Tool: approval.tool,
    Resource: resource && shortRef(resource),
    Approvers: approval.by.join(' or '),
    Asked: `${approval.createdAt}, in decision ${approval.requestDecisionId}`,
    Expires: approval.expiresAt,
    Answer: answer && `${answer.approved ? 'approved' : 'rejected'} by ${answer.by} at ${answer.at}`,
    Comment: answer?.comment,
    Used: approval.usedDecisionId && `in decision ${approval.usedDecisionId}`,
    Link: approval.url,
  };
  const shown = describeInput(approval);
  return paragraphs(
    fields(mapValues(facts, (value) => (value ? visibleText(value) : undefined))),
    align(approval.policies.map(({ policyId, version, message }) => [`${policyId} (version ${version})`, message])),
    ...(shown?.parts.map(({ title, text }) => `${title}:\n${text}`) ?? [
      'Only those who may answer see the arguments, and only until it expires.',
    ]),
    shown?.remark,
  );
}
