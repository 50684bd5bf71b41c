import type { IncomingMessage, ServerResponse } from 'node:http';
import { METADATA_PATH, parseBearerToken, type ProtectedResource } from '#mcp';
import type { EnforcementPoint } from '../enforcement-point.js';
import type { Caller } from '../identity/caller-resolver.js';
import { admissionRefusal, refusalText } from '../refusal.js';
import { responses } from './disconnect.js';
import type { AuthInfo } from './sdk-types.js';

const STREAM_RECHECK_MS = 2000;

export interface HttpOptions {
  /** The server's public URL, such as `https://tools.example.com/mcp`. It is a token's default audience. */
  resourceUrl?: string;
  /** A token needs one of these, and clients are told to ask for them. The default is `oauth.scopes`. */
  scopes?: string[];
}

/** Express middleware, or a step of a plain handler: it resolves to false when it has answered the request itself. */
export type HttpAuth = (request: IncomingMessage, response: ServerResponse, next?: () => void) => Promise<boolean>;

export function createHttpAuth(
  gate: EnforcementPoint,
  resource: ProtectedResource,
  toAuthInfo: (bearer: string, caller: Caller) => AuthInfo,
): HttpAuth {
  const metadataPaths = resource.metadataUrl ? [resource.metadataUrl.pathname, METADATA_PATH] : [];

  return async (request, response, next) => {
    const reply = (status: number, body: object, headers?: object): false => {
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
      return false;
    };
    const unavailable = (): false => {
      const description = 'UNAVAILABLE: The caller could not be identified';
      return reply(503, { error: 'temporarily_unavailable', error_description: description }, { 'retry-after': 5 });
    };
    if (request.method === 'GET' && metadataPaths.includes(request.url!)) return reply(200, await resource.metadata());
    const bearer = parseBearerToken(request.headers.authorization);
    const identify = (): Promise<Caller> => gate.authenticate(bearer, resource.url, resource.scopes);
    let caller: Caller;
    try {
      caller = await identify();
    } catch (failure) {
      const challenge = resource.challengeFor(failure, bearer);
      if (!challenge) return unavailable();
      const { status, error, description, headers } = challenge;
      return reply(status, { error, error_description: description }, headers);
    }
    if (opensStream(request)) {
      const refusal = admissionRefusal(caller, gate.mode);
      if (refusal?.kind === 'UNAVAILABLE') return unavailable();
      if (refusal) return reply(403, { error: 'access_denied', error_description: refusalText(refusal) });
      closeWhenRefused(response, identify);
    }
    // Both SDKs' Node transports pass `auth` on with each message.
    const auth = toAuthInfo(bearer!, caller);
    Object.assign(request, { auth });
    responses.set(auth, response);
    next?.();
    return true;
  };
}

/** The SDKs serve these streams themselves, so the protected server never sees the request. */
function opensStream({ method, headers }: IncomingMessage): boolean {
  return method === 'GET' || headers['mcp-method'] === 'subscriptions/listen';
}

function closeWhenRefused(response: ServerResponse, identify: () => Promise<Caller>): void {
  const recheck = async (): Promise<void> => {
    if (response.closed) return;
    const caller = await identify().catch(() => undefined);
    if (!caller || caller.refusal) response.destroy();
    else timer.refresh();
  };
  const timer = setTimeout(() => void recheck(), STREAM_RECHECK_MS).unref();
}
