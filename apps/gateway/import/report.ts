import { stringify } from 'yaml';
import type { Diagnostic, TargetRule } from '#contracts';
import type { BuiltCatalog } from '../catalog/build.js';
import type { ToolChange } from '../catalog/changes.js';

export interface ServerImport {
  server: string;
  /** Whether the catalog was written. */
  stored: boolean;
  changes: ToolChange[];
  skipped: BuiltCatalog['skipped'];
  /** Policies that no longer fit. */
  flagged: Diagnostic[];
  unmatchedTargets: string[];
  suggestedTargets?: TargetRule;
  firstPermit?: string;
}

export interface FailedImport {
  server: string;
  error: string;
  /** The end of what the server wrote to standard error. */
  output: string[];
}

const SIGNS = { added: '+', removed: '-', changed: '~' };

export function describeImport(outcome: ServerImport | FailedImport): string[] {
  if ('error' in outcome) {
    return [`${outcome.server}: not imported: ${outcome.error}`, ...outcome.output.map((line) => `  | ${line}`)];
  }
  const { server, stored, changes, suggestedTargets, firstPermit } = outcome;
  const counts = Object.keys(SIGNS).map((kind) => `${changes.filter(({ change }) => change === kind).length} ${kind}`);
  const summary = changes.length === 0 ? 'no change' : `${counts.join(', ')}${stored ? '' : ' (not stored)'}`;
  const lines = [
    `${server}: ${summary}`,
    ...changes.map(describeChange),
    ...outcome.skipped.map(({ tool, reason }) => `  ! ${tool} is left out: ${reason}`),
    ...outcome.flagged.map(({ policyId, message }) => `  ! policy ${policyId} no longer fits: ${message}`),
    ...outcome.unmatchedTargets.map((name) => `  ! targets names the argument ${name}, which no tool declares`),
  ];
  if (suggestedTargets) {
    const rule = stringify([suggestedTargets], { collectionStyle: 'flow', lineWidth: 0 }).trim();
    lines.push('', `Some arguments look like paths. To write rules on them, add this to ${server} and import again:`);
    lines.push(`    targets: ${rule}`);
  }
  if (firstPermit) {
    lines.push('', 'The catalog is closed: a call needs a permit, in enforcement mode FULL. One to start from:');
    lines.push(...firstPermit.split('\n').map((line) => `    ${line}`));
  }
  return lines;
}

function describeChange({ tool, change, group, fields, previousGroup }: ToolChange): string {
  const what = fields?.map((field) => (field === 'group' ? `moved from ${previousGroup}` : field)).join(', ');
  return `  ${SIGNS[change]} ${tool} (${group})${what ? `: ${what}` : ''}`;
}
