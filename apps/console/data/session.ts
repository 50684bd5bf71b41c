import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import { PdpClient, PdpError, holds, type ErrorCode, type KeyInfo, type Permission } from '#client';
import { createStore } from './store';

type Session = { key: string; info: KeyInfo } | { key?: undefined; info?: undefined; notice?: string };

export const session = createStore<Session>({}, 'mcp-pdp.session');

const clientFor = (key: string): PdpClient => new PdpClient({ url: location.origin, key, timeoutMs: 60_000 });

export function api(): PdpClient {
  return clientFor(session.get().key ?? '');
}

/** What to show. The service checks every request itself. */
export function can(permission: Permission): boolean {
  const { info } = session.get();
  return info !== undefined && holds(info.role, permission);
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof PdpError && error.code === code;
}

export async function signIn(key: string): Promise<void> {
  const refused = new Error('The service does not know this key. It may have expired or been revoked.');
  const wrongRole = new Error(
    'This key is for a gate or a caller. Sign in with an admin, author, auditor or approver key.',
  );
  if (!/^[ -~]+$/.test(key)) throw refused;
  const info = await clientFor(key)
    .getOwnKey()
    .catch((error: unknown) => {
      if (hasCode(error, 'UNAUTHENTICATED')) throw refused;
      throw hasCode(error, 'ACCESS_DENIED') ? wrongRole : error;
    });
  if (!holds(info.role, 'read') && !holds(info.role, 'approve')) throw wrongRole;
  session.set({ key, info });
}

export function signOut(notice?: string): void {
  session.set({ notice });
  queryClient.clear();
}

/** One outage fails every card on a screen, so one click retries them all. */
export function retryFailed(): Promise<void> {
  return queryClient.refetchQueries({ type: 'active', predicate: ({ state }) => state.status === 'error' });
}

function onError(error: Error): void {
  if (hasCode(error, 'UNAUTHENTICATED')) signOut('Your key has expired or been revoked. Sign in again.');
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  defaultOptions: {
    // The service is often on loopback, where the browser's idea of being offline doesn't matter.
    queries: { retry: false, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});
