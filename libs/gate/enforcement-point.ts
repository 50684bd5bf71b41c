import type { Registry } from 'prom-client';
import { PdpError, type CallOutcome, type GateMode } from '#contracts';
import { ProtectedResource } from '#mcp';
import { EventOutbox } from './events/outbox.js';
import { callerFields } from './decision-requests.js';
import { GatedCall } from './gated-call.js';
import type { Call, RunResult, RunningCall } from './call.js';
import type { GateDependencies } from './gated-call.js';
import { CallerResolver, UnconfirmedCallerError, type Caller, type NamedCaller } from './identity/caller-resolver.js';
import { configuredScopes } from './identity/scopes.js';
import { GateMetrics } from './metrics.js';
import { UNAVAILABLE, type Refusal } from './refusal.js';
import { ResilientClient } from './resilient-client.js';
import { CoveredTools } from './safeguards/covered-tools.js';
import { HeldCalls } from './safeguards/held-calls.js';
import { readSettings, type Environment, type GateOptions, type GateSettings } from './settings.js';

export type CallAnswer = RunResult | { refusal: Refusal };

/** Admission, decision, obligations and events, for any way of receiving and running a call. */
export class EnforcementPoint {
  readonly registry: Registry;
  private dependencies: GateDependencies;
  private readonly outbox: EventOutbox;

  /** Throws INVALID_SETTING. It doesn't need the service to be up. */
  constructor(options: GateOptions = {}, env: Environment = process.env) {
    const settings = readSettings(options, env);
    const metrics = new GateMetrics(settings.registry);
    const held = new HeldCalls(() => this.dependencies.service);
    this.dependencies = { ...connect(settings, metrics), metrics, held, covered: new CoveredTools() };
    this.outbox = new EventOutbox(() => this.dependencies.service.client, settings, metrics, env);
    this.registry = metrics.registry;
  }

  get mode(): GateMode {
    return this.dependencies.settings.mode;
  }

  get guardEnabled(): boolean {
    return this.dependencies.settings.guardEnabled;
  }

  /** Gives later calls other settings. The spool and the registry stay. Throws INVALID_SETTING, and then changes nothing. */
  reconfigure(options: GateOptions, env: Environment): void {
    this.dependencies = { ...this.dependencies, ...connect(readSettings(options, env), this.dependencies.metrics) };
  }

  /**
   * Finds out who holds a caller key or an access token. `resourceUrl` is the server being called, and a token's default
   * audience. Rejects with UNAUTHENTICATED (status 401), with ACCESS_DENIED (403) for a token that has none of
   * `scopes`, by default `oauth.scopes`, or with UNREACHABLE (503) when there is no way to tell.
   */
  authenticate(credential: string | NamedCaller | undefined, resourceUrl?: string, scopes?: string[]): Promise<Caller> {
    return this.dependencies.callers.authenticate(credential, resourceUrl, scopes);
  }

  /**
   * Saves a call the question of who is calling: its decision confirms the credential too. Use the caller only for a small
   * `call` with no trace, which rejects with `UnconfirmedCallerError` if it ends before that. Gives undefined for a credential
   * that is new here, and outside enforce mode, where a call would run with no decision.
   */
  presume(credential: string | undefined, resourceUrl: string): Promise<Caller | undefined> {
    if (!credential || this.mode !== 'ENFORCE') return Promise.resolve(undefined);
    return this.dependencies.callers.presume(credential, resourceUrl);
  }

  /** The metadata and the challenges of the server at `url`. */
  protectedResource(url: string | undefined, scopes?: string[]): ProtectedResource {
    const { callers, settings } = this.dependencies;
    return new ProtectedResource(callers.tokens?.issuer, url, configuredScopes(scopes) ?? settings.oauth?.scopes);
  }

  /** Calls `run` at most once, and only if the call may run. What `run` throws is recorded, and passed on untrimmed. */
  async call(call: Call, run: (running: RunningCall) => Promise<RunResult>): Promise<CallAnswer> {
    const gated = new GatedCall(this.dependencies, call);
    if (call.caller.unconfirmed && this.mode !== 'ENFORCE') throw new UnconfirmedCallerError();
    const refusal = await gated.authorize();
    // In an outage nothing can confirm the caller, and the call is refused whoever it is.
    if (call.caller.unconfirmed && refusal === UNAVAILABLE)
      Object.assign(call.caller, { unconfirmed: undefined, stale: true });
    if (call.caller.unconfirmed) throw new UnconfirmedCallerError();
    if (refusal) {
      return { refusal: { ...refusal, decisionId: this.record(gated, gated.outcomeOf(refusal), false, refusal.code) } };
    }
    let runResult: RunResult;
    try {
      runResult = await run(gated);
    } catch (error) {
      this.record(gated, 'TOOL_ERROR', true);
      throw error;
    }
    const [answer, outcome, refusalCode] = gated.toAnswer(runResult);
    const ran = !('forwarded' in runResult) || runResult.forwarded !== false;
    const decisionId = this.record(gated, outcome, ran, refusalCode);
    return 'refusal' in answer ? { refusal: { ...answer.refusal, decisionId } } : answer;
  }

  /** Logs a call that was refused before any decision, and returns its id in the log. `code` is a constant, such as `UNKNOWN_TOOL`. */
  recordRefusal(call: Call, code: string): string {
    if (call.caller.unconfirmed) throw new UnconfirmedCallerError();
    return this.record(new GatedCall(this.dependencies, call), 'REFUSED', false, code);
  }

  /**
   * The action ids that the caller may be able to call, or undefined when the mode hides nothing.
   * Rejects with UNREACHABLE in an outage.
   */
  async visibleTools(caller: Caller, catalog?: string): Promise<Set<string> | undefined> {
    if (caller.refusal) return new Set();
    if (this.mode !== 'ENFORCE') return undefined;
    if (caller.stale) throw new PdpError('UNREACHABLE', 'the decision service is unavailable');
    return new Set(await this.dependencies.service.listTools({ ...callerFields(caller), catalog }));
  }

  /** For a shutdown that waits for requests before `close`: calls that are held for approval are answered now, and no later one is held. */
  stopHolding(): Promise<void> {
    return this.dependencies.held.stop();
  }

  /** Stops holding calls, and sends the events that are waiting, if the service answers. */
  async close(): Promise<void> {
    await this.stopHolding();
    await this.outbox.close();
  }

  /** Returns the id of the call's row in the log. */
  private record(call: GatedCall, outcome: CallOutcome, ran: boolean, refusal?: string): string {
    const event = call.toEvent(outcome, ran, refusal);
    const decision = event.attributes.MCP_POLICY_DECISION;
    if (decision && this.mode !== 'OFF') this.dependencies.metrics.decisions.inc({ decision, mode: this.mode });
    this.outbox.add(event);
    return event.decisionId ?? event.id;
  }
}

function connect(
  settings: GateSettings,
  metrics: GateMetrics,
): Pick<GateDependencies, 'settings' | 'service' | 'callers'> {
  const service = new ResilientClient(settings, metrics);
  return { settings, service, callers: new CallerResolver(service, settings) };
}
