import type { IncomingHttpHeaders } from 'node:http';
import { toolActionId, type CatalogTool, type JsonObject, type TraceContext } from '#contracts';
import { UnconfirmedCallerError, isSafeguardCode } from '#gate';
import type { Call, Caller, EnforcementPoint, Refusal, RunResult, RunningCall } from '#gate';
import { keepLargeIntegers, stringifyJson } from '#json';
import type { Fields, Message } from '#mcp';
import { NotLinkedError } from '../accounts/account-tokens.js';
import { NOT_LINKED, linkRefusal, type CallerAccounts } from '../accounts/caller-accounts.js';
import type { CatalogCache } from '../catalog/cache.js';
import type { Log } from '../log.js';
import {
  ActionableRefusal,
  ToolChangedError,
  UnavailableError,
  denied,
  unavailable,
  type RequestError,
} from '../messages/errors.js';
import { fieldsOf, type Answer } from '../messages/json-rpc.js';
import { CATALOG_LISTS, DATA_METHODS } from '../messages/methods.js';
import { checkRequestHeaders, requestHeaders } from '../messages/request-headers.js';
import { forward, type ForwardOptions } from '../upstream/forward.js';
import type { Upstream } from '../upstream/upstream.js';
import { CatalogCheck } from './catalog-check.js';
import type { Operation } from './operation.js';

/** Refusals whose message says nothing of any policy. */
const ABOUT_CALLER = new Set(['AGENT_REFUSED', 'PERSON_REFUSED', 'UNAUTHENTICATED']);
const ABOUT_ARGUMENTS = new Set(['INVALID_TARGET', 'TOO_LARGE', 'MALFORMED_REQUEST', 'UNDECLARED_ARGUMENT']);
/** A large request that waits longer than this for a server lets the next have its turn. */
const READY_MS = 50;

/** A client's request or, with only the caller, an open stream whose subscription is decided again. */
interface AuthorizationContext {
  caller: Caller;
  callerKey: string;
  method?: string;
  modern?: boolean;
  headers?: IncomingHttpHeaders;
  trace?: TraceContext;
  hasLargeIntegers?: boolean;
  releaseLargeRequestSlot?(): void;
}

/** A caller's only way to the server. Its functions send the operation that was authorized, and take no other. */
export interface AuthorizedCall {
  trimmer: RunningCall['trimmer'];
  forward(options: Pick<ForwardOptions, 'requester' | 'signal' | 'meta'>): Promise<Answer | undefined>;
  subscribe(onSubscribed: (unsubscribe: () => void) => void): Promise<Answer>;
}

/** Decides the operations on one server, through the gate. */
export class Authorizer {
  readonly catalogCheck: CatalogCheck;
  private readonly server: string;

  constructor(
    private readonly upstream: Upstream,
    private readonly accounts: CallerAccounts,
    private readonly gate: EnforcementPoint,
    private readonly catalogs: CatalogCache,
    log: Log,
    importCommand: string,
  ) {
    this.server = upstream.config.name;
    this.catalogCheck = new CatalogCheck(upstream, gate, catalogs, log, importCommand);
  }

  /**
   * Checks the operation against the catalog, asks for a decision and, on a permit, calls `run`. The gate applies
   * obligations to the answer and logs the outcome. Rejects with a `RequestError`; gives undefined if cancelled.
   */
  async runIfAllowed(
    context: AuthorizationContext,
    sent: Operation,
    run: (authorized: AuthorizedCall) => Promise<Answer | undefined>,
    { hold, alreadyCounted }: Pick<Call, 'hold' | 'alreadyCounted'> = {},
  ): Promise<Answer | undefined> {
    const operation = this.upstream.config.ignoreArguments ? await this.catalogCheck.withoutIgnored(sent) : sent;
    const { method, name } = operation;
    const input = (context.hasLargeIntegers ? rounded(operation.input) : operation.input) as JsonObject;
    const { caller, trace } = context;
    const action = toolActionId(this.server, name);
    const call: Call = { caller, action, arguments: input, method, trace, hold, alreadyCounted };
    const found = await this.catalogCheck.find(operation);
    if ('kind' in found)
      throw await this.errorFor({ ...found, decisionId: this.gate.recordRefusal(call, found.code) }, call);
    let tool = found;
    if (context.modern && method === context.method) {
      checkRequestHeaders(requestHeaders(method, operation.params, tool.inputSchema), context.headers!, false);
    }
    if (this.upstream.config.auth && !CATALOG_LISTS.has(method)) await this.checkAccount(context, call);
    call.otherReadings = (await this.catalogCheck.otherReadingsOf(method, tool, input)) as JsonObject[];
    const recheck = async (): Promise<JsonObject[] | Refusal> => {
      await this.catalogs.refresh();
      const current = await this.catalogCheck.find(operation);
      if ('kind' in current) return current;
      tool = current;
      return (await this.catalogCheck.otherReadingsOf(method, tool, input)) as JsonObject[];
    };
    const checkReady = (): Promise<Refusal | undefined> => this.checkReady(context, operation, tool);
    // V8 takes a function that is written straight into a property for long-lived, and would keep each finished call for it.
    call.recheck = recheck;
    call.checkReady = checkReady;
    if (this.upstream.config.identityToken) call.withReceipt = true;
    let reason = '';
    let notLinked: RequestError | undefined;
    const outcome = await this.gate.call(call, async (running): Promise<RunResult> => {
      context.releaseLargeRequestSlot?.();
      try {
        const current = await this.catalogCheck.confirm(operation, tool, running);
        const answer = await run(this.authorizedCall(context.callerKey, operation, current, running));
        return !answer ? { cancelled: true } : answer.error ? { error: answer.error } : { result: answer.result };
      } catch (error) {
        if (!(error instanceof UnavailableError)) throw error;
        if (error instanceof NotLinkedError) notLinked = linkRefusal(error, this.server, caller, running.decisionId);
        // Before a request is sent, the reason is about the deployment, and only the log has it.
        if (error.forwarded || error instanceof ToolChangedError) reason = `: ${error.message}`;
        return { unavailable: true, forwarded: error.forwarded };
      }
    });
    if ('refusal' in outcome) {
      if (hold?.signal.aborted) return undefined;
      throw await this.errorFor(outcome.refusal, call);
    }
    if ('unavailable' in outcome)
      throw notLinked ?? unavailable(`The server ${this.server} is unavailable${reason}`, outcome.forwarded);
    return 'cancelled' in outcome ? undefined : outcome;
  }

  /** Logs a call that was rejected for its form or for a limit, and so never reached a decision. */
  recordRejected(
    caller: Caller,
    { method = '', params }: Message,
    { rpcError, status }: RequestError,
    trace?: TraceContext,
  ): void {
    // Only the gate's refusals carry this code, which the GPARS standard defines, and the gate logs those itself.
    const isAlreadyLogged = status === 200 && fieldsOf(rpcError.data).gpars_code !== undefined;
    if (isAlreadyLogged || (method !== 'tools/call' && !DATA_METHODS.has(method))) return;
    const { name } = fieldsOf(params);
    const action = toolActionId(this.server, method === 'tools/call' && typeof name === 'string' ? name : method);
    this.gate.recordRefusal({ caller, action, method, trace }, status === 429 ? 'OVER_LIMIT' : 'MALFORMED_REQUEST');
  }

  /** It comes before the decision, so that a call with no token uses no allowance or approval. */
  private async checkAccount(context: AuthorizationContext, call: Call): Promise<void> {
    const { caller, callerKey } = context;
    if (caller.refusal || caller.stale) return;
    const timer = setTimeout(() => context.releaseLargeRequestSlot?.(), READY_MS);
    const problem = await this.accounts.check(callerKey, this.upstream.config).finally(() => clearTimeout(timer));
    // A hidden tool is left to be denied like any other.
    if (!problem || !(await this.isVisible(call))) return;
    if (problem instanceof NotLinkedError)
      throw linkRefusal(problem, this.server, caller, this.gate.recordRefusal(call, NOT_LINKED));
    this.gate.recordRefusal(call, 'ACCOUNT_UNAVAILABLE');
    throw unavailable(`The server ${this.server} is unavailable`, false);
  }

  /** A call that can't be forwarded must not use an allowance or an approval. */
  private async checkReady(
    context: AuthorizationContext,
    operation: Operation,
    tool: CatalogTool,
  ): Promise<Refusal | undefined> {
    if (CATALOG_LISTS.has(operation.method)) return undefined;
    if (context.caller.unconfirmed) {
      // Its key may have been revoked, so it must start no process and send the server nothing.
      if (this.catalogCheck.isKnownReady(context.callerKey, operation, tool)) return undefined;
      throw new UnconfirmedCallerError();
    }
    const timer = setTimeout(() => context.releaseLargeRequestSlot?.(), READY_MS);
    try {
      await this.upstream.use(
        context.callerKey,
        async () => ({ result: {} }),
        this.catalogCheck.liveCheck(operation, tool, false),
      );
      return undefined;
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      if (error instanceof NotLinkedError) throw linkRefusal(error, this.server, context.caller);
      const reason = error instanceof ToolChangedError ? `: ${error.message}` : '';
      return {
        kind: 'UNAVAILABLE',
        code: 'SERVER_UNAVAILABLE',
        message: `The server ${this.server} is unavailable${reason}`,
      };
    } finally {
      clearTimeout(timer);
    }
  }

  private async errorFor(refusal: Refusal, call: Call): Promise<RequestError> {
    const { kind, code, message, policyMessage, decisionId } = refusal;
    if (kind === 'UNAVAILABLE') return unavailable(message, false);
    if (isSafeguardCode(code)) return new ActionableRefusal(refusal);
    const isExplained = ABOUT_CALLER.has(code) || (ABOUT_ARGUMENTS.has(code) && (await this.isVisible(call)));
    if (isExplained && code === 'UNDECLARED_ARGUMENT') return new ActionableRefusal(refusal, message);
    const why = isExplained ? message : policyMessage;
    return denied(decisionId, why && `The request is not permitted: ${why}`);
  }

  /** Saying what is wrong with the arguments of a hidden tool would show that it exists. */
  private async isVisible({ caller, action }: Call): Promise<boolean> {
    const visible = await this.gate.visibleTools(caller, this.server).catch(() => new Set());
    return !visible || visible.has(action);
  }

  private authorizedCall(
    callerKey: string,
    operation: Operation,
    tool: CatalogTool,
    { trimmer, caller, receipt }: RunningCall,
  ): AuthorizedCall {
    const { upstream } = this;
    const call = { caller, action: toolActionId(this.server, operation.name), receipt };
    const check = this.catalogCheck.liveCheck(operation, tool, trimmer?.hidesFields ?? false);
    return {
      trimmer,
      forward: ({ requester, signal, meta }) =>
        forward(upstream, operation, { requester, signal, meta, call, inputSchema: tool.inputSchema }, check),
      subscribe: (onSubscribed) => upstream.subscribe(callerKey, operation.params.uri as string, onSubscribed),
    };
  }
}

/** Policies get plain numbers. The digest still has the digits that are forwarded. */
function rounded(input: Fields): unknown {
  const text = stringifyJson(input);
  const plain: unknown = JSON.parse(text);
  keepLargeIntegers(text, plain, (args) => [args]);
  return plain;
}
