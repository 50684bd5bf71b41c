import type { KeyInfo } from '#contracts';
import type { KeyRow } from '../database/tables.js';

export function keyInfo({ id, name, role, principal, clientId, expiresAt, createdAt, createdBy }: KeyRow): KeyInfo {
  return {
    id,
    name,
    role,
    principal: principal ?? undefined,
    clientId: clientId ?? undefined,
    expiresAt: expiresAt?.toISOString(),
    createdAt: createdAt.toISOString(),
    createdBy,
  };
}
