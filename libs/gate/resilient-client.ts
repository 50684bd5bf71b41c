import { CircuitState, ConsecutiveBreaker, circuitBreaker, handleWhen, type CircuitBreakerPolicy } from 'cockatiel';
import { PdpClient } from '#client';
import {
  APPROVAL_STATUSES,
  LIMITS,
  PdpError,
  checkRequestLimits,
  messageOf,
  type ApprovalStatus,
  type DecisionAnswer,
  type DecisionRequest,
  type Identity,
  type IdentityRequest,
  type PresumedCall,
  type PresumedCallsAnswer,
  type PresumedCallsRequest,
  type ToolsRequest,
  type TraceContext,
} from '#contracts';
import { isDecisionAnswer, isIdentityAnswer, isPresumedResult, isTextList } from './answer-shapes.js';
import type { GateMetrics } from './metrics.js';
import { RequestBatcher } from './request-batcher.js';
import type { GateSettings } from './settings.js';

const WARNING_INTERVAL_MS = 10_000;
const STATE_TIMEOUT_MS = 5000;
/** A request above this size may be slow by its own fault, so its failure says nothing about the service. */
const ORDINARY_REQUEST_BYTES = 64 * 1024;

/** Every failure is an outage, a rejected gate key too, unless the service found fault with the request itself. */
export function isOutage(error: unknown): boolean {
  return !(error instanceof PdpError && [400, 413, 422].includes(error.status));
}

/** The state of limits and approvals can fail while every other call is still decided. */
function countsForBreaker(error: unknown): boolean {
  return isOutage(error) && !(error instanceof PdpError && error.code === 'STATE_UNAVAILABLE');
}

/** The gate's requests to the service, each with a time limit, a circuit breaker and a check of the answer's shape. */
export class ResilientClient {
  readonly client: PdpClient;
  /** One for each kind of request: a service that can identify callers but not decide must still open a breaker. */
  private readonly breakers: Record<'identities' | 'decisions' | 'lookups', CircuitBreakerPolicy>;
  private readonly plainCalls = new RequestBatcher((calls: PresumedCall[]) => this.sendPresumed({ calls }));
  private readonly sendCovered = (calls: PresumedCall[]): Promise<PresumedCallsAnswer['results']> =>
    this.sendPresumed({ calls, mayWait: true });
  /** Calls of tools that have needed the database. A safeguard's condition may leave some of them uncovered. */
  private readonly coveredCalls = new RequestBatcher(this.sendCovered);
  /** Calls that the service has just said need it. */
  private readonly deferredCalls = new RequestBatcher(this.sendCovered);
  private secret: string | undefined;
  private warnedAt = 0;
  private readiness: Promise<boolean> | undefined;

  constructor(
    private readonly settings: GateSettings,
    private readonly metrics: GateMetrics,
  ) {
    this.client = new PdpClient(settings);
    this.breakers = { identities: this.newBreaker(), decisions: this.newBreaker(), lookups: this.newBreaker() };
  }

  /** For requests about an approval. Giving up on one that the service goes on to allow would waste a person's answer. */
  get stateTimeoutMs(): number {
    return Math.max(this.settings.timeoutMs, STATE_TIMEOUT_MS);
  }

  async identify(request: IdentityRequest): Promise<Identity | null> {
    return (await this.request(this.breakers.identities, () => this.client.identify(request), isIdentityAnswer))
      .identity;
  }

  async decide(
    request: DecisionRequest,
    timeoutMs = this.settings.timeoutMs,
    trace?: TraceContext,
  ): Promise<DecisionAnswer> {
    checkRequestLimits(request);
    const bytes = Buffer.byteLength(JSON.stringify(request));
    if (bytes > LIMITS.requestBytes) {
      throw new PdpError('TOO_LARGE', `the call is larger than the limit of ${LIMITS.requestBytes} bytes`);
    }
    const { decisions } = this.breakers;
    const exempt = bytes > ORDINARY_REQUEST_BYTES && decisions.state === CircuitState.Closed;
    return this.request(
      exempt ? undefined : decisions,
      () => this.mayWaitForState(timeoutMs, () => this.client.decide(request, { timeoutMs, trace })),
      isDecisionAnswer,
    );
  }

  /**
   * Decides a small call in a request that it shares with concurrent ones. Gives undefined, with nothing decided, if its
   * credential no longer names its caller. Calls that wait for the database share another request, and so delay no others.
   */
  async decidePresumed(
    call: PresumedCall,
    wasCovered: boolean,
    onConfirmed: () => void,
  ): Promise<DecisionAnswer | undefined> {
    checkRequestLimits(call.request);
    let result = await (wasCovered ? this.coveredCalls : this.plainCalls).add(call);
    if (result === 'NEEDS_STATE') result = await this.deferredCalls.add(call);
    if (result === 'IDENTIFY') return undefined;
    onConfirmed();
    if (typeof result === 'string') return this.decide(call.request);
    if (!('error' in result)) return result;
    const error = new PdpError(result.error.code, result.error.detail);
    if (isOutage(error)) this.warn(error);
    throw error;
  }

  async approvalStatus(id: string, signal: AbortSignal): Promise<ApprovalStatus> {
    const { status } = await this.client.getApprovalStatus(id, { signal, timeoutMs: this.stateTimeoutMs });
    return APPROVAL_STATUSES.includes(status) ? status : 'pending';
  }

  async listTools(request: ToolsRequest): Promise<string[]> {
    const isList = ({ tools }: { tools: unknown }): boolean => isTextList(tools);
    // A catalog that has not been stored yet has no tools. That is no outage.
    const list = (): Promise<{ tools: string[] }> =>
      this.client.listTools(request).catch((error: unknown) => {
        if (error instanceof PdpError && error.code === 'NOT_FOUND') return { tools: [] };
        throw error;
      });
    return (await this.request(this.breakers.lookups, list, isList)).tools;
  }

  async maskSecret(): Promise<string> {
    const isSecret = ({ secret }: { secret: unknown }): boolean => typeof secret === 'string' && secret.length >= 16;
    this.secret ??= (await this.request(this.breakers.lookups, () => this.client.getMaskSecret(), isSecret)).secret;
    return this.secret;
  }

  private async sendPresumed(body: PresumedCallsRequest): Promise<PresumedCallsAnswer['results']> {
    const { calls, mayWait } = body;
    const send = (): Promise<PresumedCallsAnswer> => this.client.decidePresumed(body);
    const sendAndWait = (): Promise<PresumedCallsAnswer> => this.mayWaitForState(this.settings.timeoutMs, send);
    const isValid = ({ results }: PresumedCallsAnswer): boolean =>
      Array.isArray(results) && results.length === calls.length && results.every(isPresumedResult);
    try {
      return (await this.request(this.breakers.decisions, mayWait ? sendAndWait : send, isValid)).results;
    } catch (error) {
      if (isOutage(error)) throw error;
      // The service refused the request as a whole. It has decided nothing, and each call can go alone.
      return calls.map(() => 'IDENTIFY');
    }
  }

  /** A late decision may be waiting for the database, as only a safeguard's does. The health route tells that from a hung service. */
  private async mayWaitForState<Answer>(timeoutMs: number, send: () => Promise<Answer>): Promise<Answer> {
    let isReady = false;
    const timer = setTimeout(() => void this.isServiceReady().then((ready) => (isReady = ready)), timeoutMs / 2);
    try {
      return await send();
    } catch (cause) {
      if (!isReady || (cause as PdpError).code !== 'UNREACHABLE') throw cause;
      throw new PdpError('STATE_UNAVAILABLE', `one decision was late: ${messageOf(cause)}`, undefined, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  private isServiceReady(): Promise<boolean> {
    return (this.readiness ??= this.client
      .getReadiness()
      .then(
        ({ status }) => status === 'UP',
        () => false,
      )
      .finally(() => (this.readiness = undefined)));
  }

  private async request<Answer>(
    breaker: CircuitBreakerPolicy | undefined,
    send: () => Promise<Answer>,
    isValid: (answer: Answer) => boolean,
  ): Promise<Answer> {
    const attempt = async (): Promise<Answer> => {
      try {
        const answer = await send();
        if (answer && isValid(answer)) return answer;
        throw new Error(`the answer from ${this.settings.url} is not the decision service's`);
      } catch (error) {
        if (isOutage(error)) this.warn(error);
        throw error;
      }
    };
    try {
      return await (breaker ? breaker.execute(attempt) : attempt());
    } catch (cause) {
      if (!isOutage(cause)) throw cause;
      throw new PdpError('UNREACHABLE', 'the decision service is unavailable', undefined, { cause });
    }
  }

  private warn(error: unknown): void {
    if (Date.now() - this.warnedAt < WARNING_INTERVAL_MS) return;
    this.warnedAt = Date.now();
    const keyRefused = error instanceof PdpError && (error.status === 401 || error.status === 403);
    this.settings.warn(`${keyRefused ? "the service refuses the gate's own key: " : ''}${messageOf(error)}`);
  }

  private newBreaker(): CircuitBreakerPolicy {
    const breaker = circuitBreaker(handleWhen(countsForBreaker), {
      breaker: new ConsecutiveBreaker(this.settings.breakerFailures),
      halfOpenAfter: this.settings.breakerOpenSeconds * 1000,
    });
    breaker.onStateChange(() => {
      const open = Object.values(this.breakers).some(({ state }) => state !== CircuitState.Closed);
      this.metrics.breakerOpen.set(Number(open));
    });
    return breaker;
  }
}
