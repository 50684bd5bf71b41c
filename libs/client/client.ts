import type * as Api from '#contracts';
import { JWKS_PATH, fitsInPath } from '#contracts';
import { BaseClient, type CallOptions, type PolicyWriteOptions, type WriteOptions } from './base-client.js';

const segment = encodeURIComponent;
const entityPath = ({ type, id }: Api.EntityRef, under = 'entities'): string =>
  `${under}/${segment(type)}/${fitsInPath(id) ? segment(id) : '-'}`;
const entityQuery = ({ id }: Api.EntityRef): object => (fitsInPath(id) ? {} : { id: JSON.stringify(id) });

type ProgressOptions = CallOptions & { onProgress?: (progress: Api.ReplayProgress['progress']) => void };

/** The decision service's REST API. Every method rejects with a `PdpError`. */
export class PdpClient extends BaseClient {
  decide(request: Api.DecisionRequest, options?: CallOptions): Promise<Api.DecisionAnswer> {
    return this.send('POST', 'decisions', { ...options, body: request, urgent: true });
  }

  /** For a gateway: see `PresumedCall`. */
  decidePresumed(body: Api.PresumedCallsRequest): Promise<Api.PresumedCallsAnswer> {
    return this.send('POST', 'decisions/presumed', { body, urgent: true });
  }

  decideBatch(requests: Api.DecisionRequest[], options?: CallOptions): Promise<Api.BatchAnswer> {
    return this.send('POST', 'decisions/batch', { ...options, body: { requests }, urgent: true });
  }

  listTools(request: Api.ToolsRequest, options?: CallOptions): Promise<{ tools: string[] }> {
    return this.send('POST', 'tools', { ...options, body: request });
  }

  simulate(request: Api.SimulationRequest): Promise<Api.SimulationAnswer> {
    return this.send('POST', 'simulations', { body: request });
  }

  identify(request: Api.IdentityRequest, options?: CallOptions): Promise<{ identity: Api.Identity | null }> {
    return this.send('POST', 'identities', { ...options, body: request, urgent: true });
  }

  /** Rejects unless the node can decide and log. */
  getReadiness(options?: CallOptions): Promise<{ status: string; revision: number }> {
    return this.send('GET', '/health/ready', options);
  }

  getMaskSecret(options?: CallOptions): Promise<{ secret: string }> {
    return this.send('GET', 'mask-secret', options);
  }

  createIdentityToken(request: Api.IdentityTokenRequest, options?: CallOptions): Promise<Api.IdentityToken> {
    return this.send('POST', 'identity-tokens', { ...options, body: request, urgent: true });
  }

  /** The public keys of identity tokens, as a JWKS. */
  getSigningKeys(): Promise<{ keys: Api.PublicSigningKey[] }> {
    return this.send('GET', JWKS_PATH);
  }

  rotateSigningKey(input: Api.RotationInput = {}): Promise<{ kid: string }> {
    return this.send('POST', 'signing-keys/rotate', { body: input });
  }

  /** An event may be given as its JSON text. */
  sendEvents(events: (Api.ToolCallEvent | string)[], options?: CallOptions): Promise<Api.EventsAnswer> {
    const texts = events.map((event) => (typeof event === 'string' ? event : JSON.stringify(event)));
    return this.send('POST', 'events', { ...options, json: `{"events":[${texts.join(',')}]}` });
  }

  /** Ordered by id. `q` is part of an id or a name. */
  listPolicies(
    query?: Api.PageQuery & {
      q?: string;
      covering?: boolean;
      status?: Api.PolicyStatus;
      enforcementMode?: Api.EnforcementMode;
    },
  ): Promise<Api.Page<Api.Policy>> {
    return this.send('GET', 'policies', { query });
  }

  getPolicy(id: string): Promise<Api.Policy> {
    return this.send('GET', `policies/${segment(id)}`);
  }

  createPolicy(policy: Api.PolicyInput): Promise<Api.Policy> {
    return this.send('POST', 'policies', { body: policy });
  }

  updatePolicy(
    id: string,
    fields: Partial<Api.PolicyFields>,
    { unchangedSince, ...options }: PolicyWriteOptions = {},
  ): Promise<Api.Policy> {
    return this.send('PATCH', `policies/${segment(id)}`, { ...options, query: { unchangedSince }, body: fields });
  }

  deletePolicy(id: string, { unchangedSince, ...options }: PolicyWriteOptions = {}): Promise<void> {
    return this.send('DELETE', `policies/${segment(id)}`, { ...options, query: { unchangedSince } });
  }

  applyPolicies(apply: Api.PolicyApply, options?: WriteOptions): Promise<Api.PolicyApplyResult> {
    return this.send('PUT', 'policies', { ...options, body: apply });
  }

  describePolicy(cedar: string, options?: CallOptions): Promise<Api.PolicyWords> {
    return this.send('POST', 'policies/describe', { ...options, body: { cedar } });
  }

  validatePolicy(cedar: string, options?: CallOptions): Promise<Api.Validation> {
    return this.send('POST', 'policies/validate', { ...options, body: { cedar } });
  }

  /** Newest first. */
  listVersions(id: string, query?: Api.PageQuery): Promise<Api.Page<Api.PolicyVersion>> {
    return this.send('GET', `policies/${segment(id)}/versions`, { query });
  }

  addVersion(
    id: string,
    version: { cedar: string; comment?: string; makeCurrent?: boolean },
    options?: WriteOptions,
  ): Promise<Api.PolicyVersion> {
    return this.send('POST', `policies/${segment(id)}/versions`, { ...options, body: version });
  }

  /** With `unchangedSince`, it is refused if any policy changed after that revision. */
  setCurrentVersion(
    id: string,
    version: number,
    { unchangedSince, ...options }: PolicyWriteOptions = {},
  ): Promise<Api.Policy> {
    return this.send('PUT', `policies/${segment(id)}/current`, { ...options, body: { version, unchangedSince } });
  }

  /** Ordered by type and id. `q` is part of an id, name, login or e-mail address. */
  listEntities(query?: Api.PageQuery & Api.EntityFilter): Promise<Api.Page<Api.Entity>> {
    return this.send('GET', 'entities', { query });
  }

  /** With `byName`, a person's id may also be a login or an address, in any letter case. */
  getEntity(uid: Api.EntityRef, query?: { byName?: boolean }): Promise<Api.Entity> {
    return this.send('GET', entityPath(uid), { query: { ...entityQuery(uid), ...query } });
  }

  getProvisioning(uid: Api.EntityRef): Promise<Api.Provisioning> {
    return this.send('GET', `${entityPath(uid)}/provisioning`, { query: entityQuery(uid) });
  }

  /** Ordered by action id. For a group or role, those of a person who has only that membership. */
  listToolsOf(
    uid: Api.EntityRef,
    query?: Api.PageQuery & { q?: string; refused?: boolean },
  ): Promise<Api.Page<Api.PrincipalTool>> {
    return this.send('GET', `${entityPath(uid)}/tools`, { query: { ...entityQuery(uid), ...query } });
  }

  putEntities(
    entities: Api.EntityInput[],
    { dryRun, ...options }: WriteOptions & { dryRun?: boolean } = {},
  ): Promise<Api.EntityWriteResult> {
    return this.send('PUT', 'entities', { ...options, body: { entities, dryRun } });
  }

  /** `force` lets an agent that is not active give up its client. */
  patchEntity(
    uid: Api.EntityRef,
    patch: Api.EntityPatch,
    { force, ...options }: WriteOptions & { force?: boolean } = {},
  ): Promise<Api.PatchedEntity> {
    return this.send('PATCH', entityPath(uid), { ...options, query: { ...entityQuery(uid), force }, body: patch });
  }

  deleteEntity(uid: Api.EntityRef, options?: Api.ForceOption): Promise<void> {
    return this.send('DELETE', entityPath(uid), { query: { ...entityQuery(uid), ...options } });
  }

  getSchema(): Promise<Api.SchemaInfo> {
    return this.send('GET', 'schema');
  }

  putSchema(cedar: string, query?: Api.ForceOption): Promise<Api.SchemaInfo> {
    return this.send('PUT', 'schema', { body: { cedar }, query });
  }

  listCatalogs(query?: Api.PageQuery): Promise<Api.Page<Api.CatalogSummary>> {
    return this.send('GET', 'catalogs', { query });
  }

  getCatalog(name: string, options?: CallOptions): Promise<Api.StoredCatalog> {
    return this.send('GET', `catalogs/${segment(name)}`, options);
  }

  putCatalog(
    name: string,
    catalog: Api.Catalog,
    query?: Api.ForceOption & { dryRun?: boolean },
  ): Promise<Api.CatalogWriteResult> {
    return this.send('PUT', `catalogs/${segment(name)}`, { body: catalog, query });
  }

  deleteCatalog(name: string, query?: Api.ForceOption): Promise<void> {
    return this.send('DELETE', `catalogs/${segment(name)}`, { query });
  }

  refreshCatalog(query?: Api.ForceOption): Promise<Api.CatalogWriteResult> {
    return this.send('POST', 'catalogs/default/refresh', { query });
  }

  listKeys(query?: Api.PageQuery & { q?: string }): Promise<Api.Page<Api.KeyInfo>> {
    return this.send('GET', 'keys', { query });
  }

  /** The key that this client uses. */
  getOwnKey(): Promise<Api.KeyInfo> {
    return this.send('GET', 'keys/self');
  }

  getSignInOptions(): Promise<Api.SignInOptions> {
    return this.send('GET', 'sign-in');
  }

  startSignIn(start: Api.SignInStart = {}): Promise<Api.SignInAttempt> {
    return this.send('POST', 'sign-in', { body: start });
  }

  finishSignIn(answer: Api.SignInFinish): Promise<Api.CreatedSession> {
    return this.send('POST', 'session', { body: answer });
  }

  signOut(): Promise<void> {
    return this.send('DELETE', 'session');
  }

  createKey(key: Api.KeyInput): Promise<Api.CreatedKey> {
    return this.send('POST', 'keys', { body: key });
  }

  revokeKey(id: string): Promise<void> {
    return this.send('DELETE', `keys/${segment(id)}`);
  }

  /** What a gate polls while it holds a call. */
  getApprovalStatus(id: string, options?: CallOptions): Promise<{ status: Api.ApprovalStatus }> {
    return this.send('GET', `approvals/${segment(id)}/status`, options);
  }

  /** Newest first, without arguments. An approver gets only the requests that they may answer. */
  listApprovals(query?: Api.PageQuery & { status?: Api.ApprovalStatus }): Promise<Api.Page<Api.Approval>> {
    return this.send('GET', 'approvals', { query });
  }

  getApproval(id: string): Promise<Api.Approval> {
    return this.send('GET', `approvals/${segment(id)}`);
  }

  approve(id: string, answer: { comment?: string } = {}): Promise<Api.Approval> {
    return this.send('POST', `approvals/${segment(id)}/approve`, { body: answer });
  }

  reject(id: string, answer: { comment?: string } = {}): Promise<Api.Approval> {
    return this.send('POST', `approvals/${segment(id)}/reject`, { body: answer });
  }

  /** Oldest first: the key's person's or, for an admin, all. */
  listAccounts(query?: Api.PageQuery & { server?: string }): Promise<Api.Page<Api.Account>> {
    return this.send('GET', 'accounts', { query });
  }

  startLink(link: Api.LinkRequest): Promise<{ authorizationUrl: string }> {
    return this.send('POST', 'accounts/links', { body: link });
  }

  completeLink(callback: Api.LinkCallback): Promise<Api.Account> {
    return this.send('POST', 'accounts', { body: callback });
  }

  revokeAccount(id: string): Promise<Api.AccountRevocation> {
    return this.send('DELETE', `accounts/${segment(id)}`);
  }

  getAccountToken(request: Api.TokenRequest, options?: CallOptions): Promise<Api.TokenAnswer> {
    return this.send('POST', 'accounts/token', { ...options, body: request });
  }

  listOAuthServers(query?: Api.PageQuery): Promise<Api.Page<Api.OAuthServer>> {
    return this.send('GET', 'oauth-servers', { query });
  }

  putOAuthServer(name: string, server: Api.OAuthServerInput): Promise<Api.OAuthServer> {
    return this.send('PUT', `oauth-servers/${segment(name)}`, { body: server });
  }

  deleteOAuthServer(name: string): Promise<void> {
    return this.send('DELETE', `oauth-servers/${segment(name)}`);
  }

  /** The counts that bind a principal, also those that it shares, and its remembered names. */
  getUsage(principal: Api.EntityRef): Promise<Api.Usage> {
    return this.send('GET', entityPath(principal, 'usage'), { query: entityQuery(principal) });
  }

  /** Clears a principal's own counts and remembered names. */
  clearUsage(principal: Api.EntityRef): Promise<void> {
    return this.send('DELETE', entityPath(principal, 'usage'), { query: entityQuery(principal) });
  }

  /** Clears the count of a limit with `by=all`. */
  clearSharedUsage(policyId: string): Promise<void> {
    return this.send('DELETE', `policies/${segment(policyId)}/usage`);
  }

  /** Newest first. */
  listChanges(query?: Api.PageQuery & Api.ChangeFilter): Promise<Api.Page<Api.Change>> {
    return this.send('GET', 'changes', { query });
  }

  /** Oldest first. */
  readChangeFeed(query?: Api.FeedQuery & Api.ChangeFilter, options?: CallOptions): Promise<Api.FeedPage<Api.Change>> {
    return this.send('GET', 'changes/feed', { ...options, query });
  }

  listNodes(query?: Api.PageQuery): Promise<Api.Page<Api.NodeInfo>> {
    return this.send('GET', 'nodes', { query });
  }

  getStatus(): Promise<Api.ServiceStatus> {
    return this.send('GET', 'status');
  }

  /** Newest first. */
  listDecisions(query?: Api.LogFilter & Api.PageQuery, options?: CallOptions): Promise<Api.Page<Api.LogEntry>> {
    return this.send('GET', 'decisions', { ...options, query });
  }

  /** In the order of arrival. Only with `events` are there rows that are not entries. */
  readLogFeed(
    query?: Api.FeedQuery & Api.LogFilter & { events?: boolean },
    options?: CallOptions,
  ): Promise<Api.FeedPage<Api.LogRow>> {
    return this.send('GET', 'decisions/feed', { ...options, query });
  }

  getDecision(id: string): Promise<Api.LogEntry> {
    return this.send('GET', `decisions/${segment(id)}`);
  }

  getSummary(query?: Api.LogFilter): Promise<Api.LogSummary> {
    return this.send('GET', 'decisions/summary', { query });
  }

  getRanking(query?: Api.LogFilter & { limit?: number }): Promise<Api.LogRanking> {
    return this.send('GET', 'decisions/ranking', { query });
  }

  getImpact(id: string, query?: Api.TimeRange): Promise<Api.Impact> {
    return this.send('GET', `policies/${segment(id)}/impact`, { query });
  }

  /** Oldest first. */
  listImpactCalls(id: string, query?: Api.ImpactCallsQuery, options?: CallOptions): Promise<Api.Page<Api.ImpactCall>> {
    return this.send('GET', `policies/${segment(id)}/impact/calls`, { ...options, query });
  }

  getImpactRanking(query?: Api.TimeRange & { limit?: number }): Promise<Api.ImpactRanking> {
    return this.send('GET', 'impact', { query });
  }

  /** What a change, as it would be stored, would do to the logged calls and to everyone's tools. */
  preview(request: Api.PreviewRequest, options?: ProgressOptions): Promise<Api.Preview> {
    return this.sendWithProgress('previews', request, options);
  }

  /** Oldest first. Every page needs the same request, apart from `cursor` and `limit`. */
  listChangedCalls(request: Api.PreviewCallsRequest, options?: CallOptions): Promise<Api.Page<Api.ChangedCall>> {
    return this.send('POST', 'previews/calls', { ...options, body: request });
  }

  listAccessChanges(request: Api.PreviewAccessRequest, options?: CallOptions): Promise<Api.Page<Api.AccessChange>> {
    return this.send('POST', 'previews/access', { ...options, body: request });
  }

  replay(request: Api.ReplayRequest, options?: ProgressOptions): Promise<Api.Replay> {
    return this.sendWithProgress('replays', request, options);
  }

  /** Drafts least-privilege permits from the log, with what to retire and a preview of it all. Stores nothing. */
  suggestPolicies(request: Api.SuggestionRequest = {}, options?: ProgressOptions): Promise<Api.Suggestion> {
    return this.sendWithProgress('suggestions', request, options);
  }

  private sendWithProgress<Result>(
    path: string,
    body: object,
    { onProgress, ...options }: ProgressOptions = {},
  ): Promise<Result> {
    const onLine = (line: unknown): void => {
      const { progress } = (line ?? {}) as Partial<Api.ReplayProgress>;
      if (progress) onProgress?.(progress);
    };
    return this.send('POST', path, { ...options, body, onLine });
  }
}

/** Walks every page of a list: `for await (const policy of everyItem((page) => client.listPolicies(page)))`. */
export async function* everyItem<Item>(list: (page: Api.PageQuery) => Promise<Api.Page<Item>>): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const page = await list({ limit: 1000, cursor });
    yield* page.items;
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined);
}
