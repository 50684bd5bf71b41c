import { createRemoteJWKSet, errors, jwtVerify, type JWTVerifyGetKey } from 'jose';
import { PdpError, messageOf } from '#contracts';
import { isFields } from '../mcp.js';
import { readClaims, type OAuthOptions, type TokenFacts } from './token-claims.js';

const FETCH_TIMEOUT_MS = 5000;
const DISCOVERY_RETRY_MS = 1000;
const CLOCK_TOLERANCE_SECONDS = 5;

/** Checks OAuth access tokens against their issuer's published keys. */
export class TokenVerifier {
  private keys: Promise<JWTVerifyGetKey> | undefined;
  /** Auth0's issuer ends in a slash, and people leave it out. */
  private readonly issuers: [string, string];

  constructor(private readonly options: OAuthOptions) {
    const bare = options.issuer.replace(/\/$/, '');
    this.issuers = [bare, `${bare}/`];
  }

  /** Throws UNAUTHENTICATED for a bad token, and UNREACHABLE when the issuer's keys can't be had. */
  async verify(token: string, serverUrl: string | undefined): Promise<TokenFacts> {
    const audience = this.options.audience ?? serverUrl;
    if (!audience) throw new PdpError('UNAUTHENTICATED', 'tokens are not accepted: no audience is configured');
    const { payload } = await jwtVerify(token, this.keyFor, {
      issuer: this.issuers,
      audience,
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    }).catch((error: unknown) => {
      throw error instanceof PdpError ? error : new PdpError('UNAUTHENTICATED', `invalid token: ${messageOf(error)}`);
    });
    const facts = readClaims(payload, this.options);
    if (this.options.allowedClients?.includes(facts.clientId ?? '') === false) {
      throw new PdpError('UNAUTHENTICATED', "the token's client is not allowed");
    }
    return facts;
  }

  private readonly keyFor: JWTVerifyGetKey = async (header, token) => {
    try {
      const keys = await (this.keys ??= this.discover());
      return await keys(header, token);
    } catch (cause) {
      const tokenFaults = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      if (tokenFaults.some((fault) => cause instanceof fault)) throw cause;
      throw new PdpError('UNREACHABLE', `cannot get the keys of ${this.options.issuer}: ${messageOf(cause)}`);
    }
  };

  private async discover(): Promise<JWTVerifyGetKey> {
    try {
      const jwksUri = this.options.jwksUri ?? (await this.publishedJwksUri());
      return createRemoteJWKSet(new URL(jwksUri), { timeoutDuration: FETCH_TIMEOUT_MS });
    } catch (error) {
      setTimeout(() => (this.keys = undefined), DISCOVERY_RETRY_MS).unref();
      throw error;
    }
  }

  private async publishedJwksUri(): Promise<string> {
    const [issuer] = this.issuers;
    const { origin, pathname } = new URL(issuer);
    const rfc8414 = `${origin}/.well-known/oauth-authorization-server${pathname.replace(/\/$/, '')}`;
    for (const url of [`${issuer}/.well-known/openid-configuration`, rfc8414]) {
      const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
      const metadata: unknown = await response.json().catch(() => undefined);
      if (response.ok && isFields(metadata) && typeof metadata.jwks_uri === 'string') return metadata.jwks_uri;
    }
    throw new Error('it has no discovery document that names a jwks_uri');
  }
}
