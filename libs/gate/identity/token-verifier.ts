import { errors, jwtVerify, type JWTPayload } from 'jose';
import { PdpError } from '#contracts';
import { invalidToken } from '#mcp';
import { Issuer } from './issuer.js';
import { hasOneScope } from './scopes.js';
import { isServiceAccount, readClaims, type OAuthOptions, type VerifiedClaims } from './token-claims.js';
import { isAccessToken } from './token-kind.js';

const CLOCK_TOLERANCE_SECONDS = 5;

/** Checks OAuth access tokens against their issuer's published keys. No error of its own repeats any of a token. */
export class TokenVerifier {
  readonly issuer: Issuer;
  private hasCheckedGroups = false;

  constructor(
    private readonly options: OAuthOptions,
    private readonly warn: (message: string) => void,
  ) {
    this.issuer = new Issuer(options, warn);
  }

  /**
   * Throws UNAUTHENTICATED for a bad token, ACCESS_DENIED for one with none of the scopes, and UNREACHABLE when the
   * issuer's keys can't be had.
   */
  async verify(token: string, serverUrl: string | undefined, scopes: string[] | undefined): Promise<VerifiedClaims> {
    const audience = this.options.audience ?? serverUrl;
    if (!audience) throw new PdpError('UNAUTHENTICATED', 'tokens are not accepted: no audience is configured');
    const { payload, protectedHeader } = await jwtVerify(token, this.issuer.keyFor, {
      issuer: this.issuer.spellings,
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    }).catch((error: unknown) => {
      throw error instanceof PdpError ? error : invalidToken(describe(error));
    });
    if (!isAccessToken(protectedHeader, payload))
      throw invalidToken('it is an ID token, or another that is no access token');
    const accepted = [audience].flat();
    if (!audiencesOf(payload).some((each) => accepted.includes(each))) {
      throw invalidToken(`its "aud" claim does not name ${accepted.join(' or ')}`);
    }
    if ((payload.cnf ?? undefined) !== undefined)
      throw invalidToken('it is bound to a key by "cnf", and is no bearer token');
    const facts = readClaims(payload, this.options);
    if (this.options.allowedClients?.includes(facts.clientId ?? '') === false) {
      throw new PdpError('UNAUTHENTICATED', "the token's client is not allowed");
    }
    if (scopes && !hasOneScope(payload, isServiceAccount(payload, facts.clientId), scopes)) {
      throw new PdpError('ACCESS_DENIED', `the token needs one of these scopes: ${scopes.join(' ')}`);
    }
    this.checkGroupsArrive(facts);
    return facts;
  }

  /** Issuers leave the claim out for a member of no group, so a token without it can't be refused. It may show a wrong setting. */
  private checkGroupsArrive({ subject, groups }: VerifiedClaims): void {
    const { groupsClaim } = this.options;
    if (groupsClaim === undefined || this.hasCheckedGroups || subject === undefined) return;
    this.hasCheckedGroups = true;
    if (groups.length > 0) return;
    this.warn(`no token has had groups in its "${groupsClaim}" claim yet, so rules on the issuer's groups miss`);
  }
}

/** A Cognito access token has an audience only if its client asked for one. Its client id stands in for it. */
function audiencesOf({ aud, token_use, client_id }: JWTPayload): string[] {
  return [aud ?? (token_use === 'access' && typeof client_id === 'string' ? client_id : [])].flat();
}

/** jose's other messages can quote the token's header. */
function describe(error: unknown): string {
  const { JWTExpired, JWTClaimValidationFailed, JWKSNoMatchingKey, JWKSMultipleMatchingKeys } = errors;
  const kinds = [JWTExpired, JWTClaimValidationFailed, JWKSNoMatchingKey, JWKSMultipleMatchingKeys];
  const isSafeToShow = [...kinds, errors.JWSSignatureVerificationFailed].some((kind) => error instanceof kind);
  return isSafeToShow ? (error as Error).message : 'it is not a JWT signed with a supported public key';
}
