import { TOOL_CHANGES, describeIndirect, describeToolAccess } from '#client';
import type { AccessChange, AccessChangeKind, AccessPreview, NamedPrincipal, ShareChange } from '#client';
import { withName } from '../names.js';
import { count, fields, oneLine, paragraphs, shortList, table } from '../terminal/output.js';

const LABELS: Record<AccessChangeKind, string> = {
  lost: 'loses',
  gained: 'gains',
  approvalAdded: 'needs approval',
  approvalRemoved: 'needs less approval',
  narrowed: 'fewer calls',
  widened: 'more calls',
  changed: 'other calls',
  entersShare: 'enters the share',
  leavesShare: 'leaves the share',
};
const COUNT_LABELS = {
  lost: 'Lose a tool',
  gained: 'Gain a tool',
  approvalAdded: 'Need approval for more',
  approvalRemoved: 'Need approval for less',
  narrowed: 'May make fewer calls of a tool',
  widened: 'May make more calls of a tool',
  changed: 'May make other calls of a tool',
};
export const SHOWN_ROWS = 8;

export const principalText = ({ principal, principalName }: NamedPrincipal): string =>
  withName(principal, principalName);

type AccessRow = NamedPrincipal & { change: AccessChangeKind; subject: string; before?: string; after?: string };

/** A row for each tool and each share of a principal. */
export function accessRows<Item extends AccessChange>(item: Item): (Item & AccessRow)[] {
  return [
    ...item.tools.map(({ tool, change, before, after }) => ({
      ...item,
      change,
      subject: tool,
      before: describeToolAccess(before),
      after: describeToolAccess(after),
    })),
    ...(['entersShare', 'leavesShare'] as const).flatMap((change) =>
      item[change].map((subject) => ({ ...item, change, subject })),
    ),
  ];
}

export const ACCESS_COLUMNS: Record<string, (row: AccessRow) => string | undefined> = {
  PRINCIPAL: principalText,
  CHANGE: ({ change }) => LABELS[change],
  'TOOL OR POLICY': ({ subject }) => subject,
  BEFORE: ({ before }) => before,
  AFTER: ({ after }) => after,
};

export function describeAccess({ total, principals, byTool, indirect, shares, sample }: AccessPreview): string {
  const found = TOOL_CHANGES.filter((kind) => principals[kind] > 0);
  const everyone = count(total, 'person or agent', 'people and agents');
  const examples = found.flatMap((change) =>
    sample
      .map((item) => ({ ...item, change, tools: item.tools.filter((tool) => tool.change === change) }))
      .filter(({ tools }) => tools.length > 0)
      .slice(0, SHOWN_ROWS / found.length),
  );
  const counts = found.map(
    (kind) => [LABELS[kind].toUpperCase(), (row: (typeof byTool)[number]) => row[kind]] as const,
  );
  return paragraphs(
    found.length === 0
      ? `Of ${everyone} in the directory, none gains or loses a tool${indirect.length > 0 ? ' when calling directly' : ''}.`
      : `Of ${everyone} in the directory:\n${fields(Object.fromEntries(found.map((kind) => [`  ${COUNT_LABELS[kind]}`, principals[kind]])))}`,
    table(byTool.slice(0, SHOWN_ROWS), { TOOL: (row) => row.tool, ...Object.fromEntries(counts) }, ''),
    table(
      examples,
      {
        EXAMPLE: principalText,
        CHANGE: ({ change }) => LABELS[change],
        TOOLS: ({ tools }) => shortList(tools.map(({ tool }) => tool)),
      },
      '',
    ),
    describeIndirect(indirect, shortList).map(oneLine).join('\n'),
    shares.map(describeShare).join('\n'),
  );
}

function describeShare({ policyId, inScope, before, after, sample }: ShareChange): string {
  const more = after > sample.length ? ` and ${after - sample.length} more` : '';
  const members = after > 0 ? `: ${sample.map(principalText).join(', ')}${more}` : '';
  return oneLine(
    `${policyId} goes from ${before} to ${after} of the ${count(inScope, 'principal')} in its scope${members}.`,
  );
}
