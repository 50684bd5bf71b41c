import { readFileSync } from 'node:fs';
import { cutStatements } from '#cedar-text';
import { PdpClient, PdpError, TYPES } from '#client';
import type { DemoState } from '../state.js';
import type { GatewaySetup } from './gateway.js';

/** The head of security, who holds the role that approves deletions. */
export const APPROVER = 'ada.okafor';
export const SHADOW_LIMIT = 'office-lookup-limit';

/** Stores the back office's catalog and policies, and gives a key for its approver. */
export async function loadOffice(url: string, { adminKey }: DemoState, gateway: GatewaySetup): Promise<string> {
  const admin = new PdpClient({ url, key: adminKey });
  const { importCatalogs } = await import('../../gateway/import/main.js');
  const { ok, lines } = await importCatalogs({ config: gateway.configFile }, { ...gateway.env, PDP_KEY: adminKey });
  if (!ok) throw new PdpError('CONFLICT', `the back office's catalog could not be stored:\n${lines.join('\n')}`);

  const text = readFileSync(new URL(import.meta.resolve('#seeds/company/office.cedar')), 'utf8');
  const policies = cutStatements(text).map(({ cedar }) => {
    const id = /@id\("(.+)"\)/.exec(cedar)![1]!;
    return { id, cedar, enforcementMode: id === SHADOW_LIMIT ? ('SHADOW' as const) : ('FULL' as const) };
  });
  await admin.applyPolicies({ policies });
  const principal = { type: TYPES.human, id: APPROVER };
  return (await admin.createKey({ name: `${APPROVER} approves`, role: 'approver', principal })).key;
}
