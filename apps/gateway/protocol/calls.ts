import { NO_SUCH_METHOD, pick } from '#mcp';
import type { AuthorizedCall } from '../authorization/authorizer.js';
import { operationOf } from '../authorization/operation.js';
import { fieldsOf, type Answer } from '../messages/json-rpc.js';
import { DATA_LISTS, INPUT_METHODS } from '../messages/methods.js';
import type { Requester } from '../upstream/connection.js';
import { answerListsFromCatalog } from './catalog-text.js';
import { capabilitiesOf, logLevelOf } from './client-settings.js';
import { PendingCall } from './pending-calls.js';
import type { ProxiedServer } from './proxied-server.js';
import type { McpRequest } from './request.js';

/** Has a tool call or another request for data authorized, and then forwarded. */
export function handleCall(server: ProxiedServer, request: McpRequest): Promise<Answer | undefined> {
  if (request.modern && request.params.requestState !== undefined) {
    request.releaseLargeRequestSlot();
    return server.pendingCalls.resume(request);
  }
  const operation = operationOf(request.method, request.params);
  const pending = new PendingCall(server.pendingCalls, request);
  const forward = (authorized: AuthorizedCall): Promise<Answer | undefined> =>
    answerListsFromCatalog(server.catalogs.get(server.name), operation, () =>
      authorized.forward({
        requester: requesterFor(server, request, pending, authorized),
        signal: pending.cancellation,
        meta: Object.assign(pick(fieldsOf(request.params._meta), server.config.passMeta ?? []), request.trace),
      }),
    );
  return pending.run(() => server.authorizer.runIfAllowed(request, operation, forward, { hold: pending.hold }));
}

/** Many clients ask for every list, whatever was offered. One that the catalog lacks is empty, and needs no decision. */
export async function handleList(server: ProxiedServer, request: McpRequest): Promise<Answer | undefined> {
  const { name, catalogs } = server;
  const isOffered = (): boolean => catalogs.get(name)?.byName.has(request.method) ?? false;
  // An import may have just finished.
  if (!isOffered()) await catalogs.refresh();
  if (isOffered() || !catalogs.loaded) return handleCall(server, request);
  return { result: { [DATA_LISTS.get(request.method)!]: [] } };
}

function requesterFor(
  server: ProxiedServer,
  request: McpRequest,
  pending: PendingCall,
  { trimmer }: AuthorizedCall,
): Requester {
  // A request for input is free text, which could hold the hidden values.
  const capabilities = trimmer?.strict ? {} : capabilitiesOf(request, server.config);
  return {
    callerKey: request.callerKey,
    hides: trimmer !== undefined,
    wantsProgress: fieldsOf(request.params._meta).progressToken !== undefined,
    logLevel: logLevelOf(request),
    capabilities,
    notify: (method, params) => {
      const trimmed = trimmer ? trimmer.notification({ method, params }) : { params };
      if (trimmed) pending.notify(method, trimmed.params ?? {});
    },
    requestInput: async (method, params) => {
      if (!capabilities[INPUT_METHODS.get(method) ?? '']) return { error: NO_SUCH_METHOD };
      const trimmed = trimmer ? trimmer.request(params) : params;
      return trimmed ? pending.requestInput(method, trimmed) : { error: NO_SUCH_METHOD };
    },
  };
}
