import type { IncomingMessage, ServerResponse } from 'node:http';
import { PdpError, messageOf } from '#contracts';
import type { AuthInfo } from './transport.js';

const METADATA_PATH = '/.well-known/oauth-protected-resource';

export interface HttpOptions {
  /** The server's public URL, such as `https://tools.example.com/mcp`. It is a token's default audience. */
  resourceUrl?: string;
  /** The scopes to advertise to clients that sign in. */
  scopes?: string[];
}

/** Express middleware, or a step of a plain handler: it resolves to false when it has answered the request itself. */
export type HttpAuth = (request: IncomingMessage, response: ServerResponse, next?: () => void) => Promise<boolean>;

export function bearerOf(authorization: unknown): string | undefined {
  return typeof authorization === 'string' ? /^Bearer +(\S+) *$/i.exec(authorization)?.[1] : undefined;
}

export function createHttpAuth(
  authenticate: (bearer: string | undefined) => Promise<AuthInfo>,
  issuer: string | undefined,
  { resourceUrl, scopes }: HttpOptions,
): HttpAuth {
  const resource = issuer !== undefined && resourceUrl !== undefined ? new URL(resourceUrl) : undefined;
  const metadataPath = METADATA_PATH + (resource?.pathname.replace(/\/$/, '') ?? '');
  const pointer = resource ? [`resource_metadata="${resource.origin}${metadataPath}"`] : [];

  return async (request, response, next) => {
    const reply = (status: number, body: object, headers?: object): false => {
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
      return false;
    };
    if (resource && request.method === 'GET' && (request.url === metadataPath || request.url === METADATA_PATH)) {
      return reply(200, { resource: resourceUrl, authorization_servers: [issuer], scopes_supported: scopes });
    }
    const bearer = bearerOf(request.headers.authorization);
    try {
      // Both SDKs' Node transports pass `auth` on with each message.
      Object.assign(request, { auth: await authenticate(bearer) });
    } catch (error) {
      if (!(error instanceof PdpError && error.status === 401)) {
        const description = 'UNAVAILABLE: The caller could not be identified';
        return reply(503, { error: 'temporarily_unavailable', error_description: description }, { 'retry-after': 5 });
      }
      const challenge = [...(bearer ? ['error="invalid_token"'] : []), ...pointer].join(', ') || 'realm="mcp"';
      const body = { error: 'invalid_token', error_description: messageOf(error) };
      return reply(401, body, { 'www-authenticate': `Bearer ${challenge}` });
    }
    next?.();
    return true;
  };
}
