import { isDeepStrictEqual } from 'node:util';
import {
  LIMITS,
  PdpError,
  TYPES,
  messageOf,
  traceIdOf,
  type CallOutcome,
  type DecisionAnswer,
  type DecisionRequest,
  type JsonObject,
  type Obligation,
  type SensitiveCounts,
  type ToolCallEvent,
} from '#contracts';
import { argumentDigest, hasLargeIntegers } from '#json';
import { logId } from '#log-id';
import { objectsIn } from '#mcp';
import { combineObligations } from '#obligations';
import type { Call, Grant, RunningCall, RunResult } from './call.js';
import { callRequest, guardRequest } from './decision-requests.js';
import type { Caller, CallerResolver } from './identity/caller-resolver.js';
import type { GateMetrics } from './metrics.js';
import { ResultTrimmer } from './trimming/result-trimmer.js';
import {
  UNAVAILABLE,
  denied,
  isSafeguardCode,
  refusalFor,
  refusalText,
  unmetObligation,
  withheldAnswer,
  type Refusal,
} from './refusal.js';
import { isOutage, type ResilientClient } from './resilient-client.js';
import type { CoveredTools } from './safeguards/covered-tools.js';
import type { HeldCalls, Hold } from './safeguards/held-calls.js';
import { safeguardRefusal } from './safeguards/refusals.js';
import type { GateSettings } from './settings.js';

/** The messages of these errors name arguments and limits, and never a value, so they may be logged. */
const LOGGED_CAUSES = new Set(['INVALID_TARGET', 'TOO_LARGE']);

const UNCONFIRMED = denied('UNAUTHENTICATED', 'the credential has changed');
const CANCELLED = denied('CANCELLED', 'the call was cancelled, and has not run');

/** In a grant, the key of the call itself. A guard's key is the person's id. */
const THE_CALL = Symbol('the call');

interface Attempt {
  otherReadings: JsonObject[];
  alreadyCounted?: true;
  timeoutMs?: number;
}

type Decide = (attempt: Attempt) => Promise<DecisionAnswer | Refusal>;

export interface GateDependencies {
  settings: GateSettings;
  service: ResilientClient;
  callers: CallerResolver;
  metrics: GateMetrics;
  held: HeldCalls;
  covered: CoveredTools;
}

/** One call on its way through the gate. */
export class GatedCall implements RunningCall {
  caller: Caller;
  trimmer: ResultTrimmer | undefined;
  private readonly startedAtMs = Date.now();
  private readonly monotonicStartMs = performance.now();
  private obligations: Obligation[] = [];
  private applied: string[] = [];
  /** Kept here, since the guard can replace the trimmer during the call. */
  private redacted: SensitiveCounts | undefined;
  private answer: DecisionAnswer | undefined;
  /** What the event records when the service gave no decision. */
  private fallbackDecision: 'UNAVAILABLE' | 'DENY' | undefined;
  private badInput: Pick<ToolCallEvent, 'cause' | 'argumentNames'> | undefined;
  private guardRefusal: Refusal | undefined;
  /** The guard's decisions that are under way, by person. */
  private guards: Map<string, Promise<Refusal | undefined>> | undefined;
  private readonly safeguardIds: Map<string | symbol, string[]>;
  /** One for all the waits of the call, so that they end before the client gives up. */
  private holdDeadline: number | undefined;
  /** Taken before the tool runs, since it may change its arguments. */
  private readonly digest: string;

  constructor(
    private readonly dependencies: GateDependencies,
    private readonly call: Call,
  ) {
    this.caller = call.caller;
    this.digest = digestOf(call.arguments ?? {});
    this.safeguardIds = new Map(call.continues?.safeguardIds);
  }

  get decisionId(): string | undefined {
    return this.answer?.decisionId;
  }

  get receipt(): string | undefined {
    return this.answer?.receipt;
  }

  get revision(): number | undefined {
    return this.answer?.revision;
  }

  get grant(): Grant {
    return { argumentDigest: this.digest, safeguardIds: this.safeguardIds };
  }

  /** Admission and decision. Resolves to undefined if the call may run. */
  async authorize(): Promise<Refusal | undefined> {
    const { settings, callers } = this.dependencies;
    const inactive = this.caller.refusal && refusalFor(this.caller.refusal);
    if (settings.mode === 'OFF') return inactive;

    // The service is asked about an inactive caller too, so that the log has the decision.
    const answer = await this.decideAndHold(THE_CALL, (attempt) => this.decide(attempt));
    if (isRefusal(answer)) return inactive ?? (settings.mode === 'ENFORCE' ? answer : undefined);
    if (answer.reason === 'AGENT_REFUSED' || answer.reason === 'PERSON_REFUSED') {
      callers.recordStatus(this.caller, answer.reason);
      return refusalFor(answer.reason);
    }
    this.safeguardIds.set(THE_CALL, answer.safeguardIds ?? []);
    if (settings.mode === 'SHADOW') return undefined;
    if (answer.allowed) return await this.addObligations(answer.obligations);
    if (isSafeguardCode(answer.reason)) return safeguardRefusal(answer);
    return refusalFor(answer.reason, answer.policyIds, answer.message);
  }

  /** How a refused call ended. */
  outcomeOf({ kind, code }: Refusal): CallOutcome {
    if (code === 'CANCELLED' || (code === 'APPROVAL_REQUIRED' && this.call.hold?.signal.aborted)) return 'CANCELLED';
    return kind === 'DENIED' ? 'REFUSED' : 'UNAVAILABLE';
  }

  async checkMayViewUser(userId: string): Promise<void> {
    const { principal } = this.caller;
    if (!this.dependencies.settings.guardEnabled || (principal.type === TYPES.human && principal.id === userId)) return;
    const guards = (this.guards ??= new Map());
    if (!guards.has(userId))
      guards.set(
        userId,
        this.decideGuard(userId).finally(() => guards.delete(userId)),
      );
    const refusal = await this.guards.get(userId);
    if (!refusal) return;
    this.guardRefusal ??= refusal;
    throw new PdpError(refusal.kind === 'DENIED' ? 'ACCESS_DENIED' : 'UNREACHABLE', refusalText(refusal));
  }

  /** What may leave, and the outcome and refusal code to record. */
  toAnswer(runResult: RunResult): [RunResult | { refusal: Refusal }, CallOutcome, string?] {
    const refusal = this.guardRefusal;
    if (refusal && wasStoppedBy(refusal, runResult)) return [{ refusal }, this.outcomeOf(refusal), refusal.code];
    // A tool that catches the guard's error has run on, and still doesn't lift the refusal.
    if (refusal && ('result' in runResult || 'error' in runResult)) return this.withhold(refusal.code, refusal.message);
    if ('cancelled' in runResult) return [runResult, 'CANCELLED'];
    if ('unavailable' in runResult) return [runResult, 'UNAVAILABLE'];
    if ('error' in runResult) return [{ error: this.trimmer?.error(runResult.error) ?? runResult.error }, 'TOOL_ERROR'];
    const outcome = runResult.result.isError ? 'TOOL_ERROR' : 'OK';
    if (!this.trimmer) return [runResult, outcome];
    const result = this.trimmer.result(runResult.result, this.call.method);
    if (!result) {
      const why = `a policy ${this.trimmer.hidesFields ? 'hides fields' : 'redacts text'}, and the result is ${this.trimmer.withheldBecause}`;
      return this.withhold('OBLIGATION_UNSUPPORTED', why);
    }
    if (outcome === 'OK') this.dependencies.metrics.unknownFields.inc(this.trimmer.unknownFields);
    return [{ result }, outcome];
  }

  toEvent(outcome: CallOutcome, ran: boolean, refusal?: string): ToolCallEvent {
    const { principal, agentId, clientId } = this.caller;
    const durationMs = performance.now() - this.monotonicStartMs;
    const refusedHere = outcome === 'REFUSED' && !ran ? 'DENY' : undefined;
    return {
      id: logId(this.startedAtMs),
      type: 'MCP_TOOL_CALL',
      timestamp: new Date(this.startedAtMs).toISOString(),
      decisionId: this.decisionId,
      traceId: this.call.trace && !this.answer ? traceIdOf(this.call.trace) : undefined,
      principal,
      agentId,
      clientId,
      // A name that is over the limit was refused for it, and its event must still fit.
      tool: Buffer.byteLength(this.call.action) > LIMITS.idBytes ? this.call.action.slice(0, 256) : this.call.action,
      argumentDigest: this.digest,
      outcome,
      ran,
      refusal,
      cause: this.badInput?.cause,
      argumentNames: this.badInput?.argumentNames,
      durationMs: Math.round(durationMs * 1000) / 1000,
      valuesChanged: this.trimmer?.valuesChanged ?? 0,
      redacted: this.redacted && Object.keys(this.redacted).length > 0 ? { ...this.redacted } : undefined,
      attributes: {
        MCP_POLICY_MODE: this.dependencies.settings.mode,
        MCP_POLICY_DECISION: this.answer?.decision ?? refusedHere ?? this.fallbackDecision,
        MCP_POLICY_IDS: this.answer?.policyIds.join(',') ?? '',
        MCP_OBLIGATIONS_APPLIED: this.applied.join(','),
      },
    };
  }

  private withhold(code: string, why: string): [RunResult, CallOutcome, string] {
    return [withheldAnswer(why, this.call.method), 'WITHHELD', code];
  }

  /** What was allowed earlier in the call is not counted again, unless another safeguard has come to cover it since. */
  private decideFirst(key: string | symbol, decide: Decide): Promise<DecisionAnswer | Refusal> {
    const { otherReadings = [], alreadyCounted } = this.call;
    const met = this.safeguardIds.get(key);
    if (!met) return decide({ otherReadings, alreadyCounted });
    return decide({ otherReadings, alreadyCounted: true }).then((answer) =>
      isRefusal(answer) || !answer.safeguardIds?.some((id) => !met.includes(id))
        ? answer
        : decide({ otherReadings, alreadyCounted }),
    );
  }

  /** While the answer is that a person has been asked, waits for them and then asks again. */
  private async decideAndHold(key: string | symbol, decide: Decide): Promise<DecisionAnswer | Refusal> {
    const { settings, service, held } = this.dependencies;
    const { hold } = this.call;
    let answer = await this.decideFirst(key, decide);
    if (!hold || settings.mode !== 'ENFORCE') return answer;
    while (!isRefusal(answer) && answer.reason === 'APPROVAL_REQUIRED' && answer.approval) {
      this.holdDeadline ??= performance.now() + settings.approvalWaitSeconds * 1000;
      const status = await held.waitFor(answer.approval, this.caller, hold, this.holdDeadline);
      if (status === 'pending') break;
      // Asking again would make a new request, which the client has not asked for.
      if (status === 'expired') return safeguardRefusal(answer, 'APPROVAL_EXPIRED');
      const otherReadings = await this.checkAgain(hold);
      if (!Array.isArray(otherReadings)) return otherReadings;
      if (hold.signal.aborted) break;
      answer = await decide({ otherReadings, timeoutMs: service.stateTimeoutMs });
    }
    return answer;
  }

  /** Whatever was checked before a wait may have changed during it. Gives the other readings as they are now. */
  private async checkAgain(hold: Hold): Promise<JsonObject[] | Refusal> {
    try {
      const caller = await hold.authenticate();
      if (!isDeepStrictEqual(caller.principal, this.caller.principal) || caller.clientId !== this.caller.clientId)
        return denied('UNAUTHENTICATED', 'the credential now names another caller');
      this.caller = caller;
    } catch (error) {
      if (!(error instanceof PdpError)) throw error;
      return error.status >= 500 ? UNAVAILABLE : denied(error.code, error.message);
    }
    return (await this.call.recheck?.()) ?? this.call.otherReadings ?? [];
  }

  private async decide({ otherReadings, alreadyCounted, timeoutMs }: Attempt): Promise<DecisionAnswer | Refusal> {
    const { settings, metrics, covered } = this.dependencies;
    const { action, arguments: args, hold } = this.call;
    const gateMode = settings.mode === 'ENFORCE' ? 'ENFORCE' : 'SHADOW';
    const takes = gateMode === 'ENFORCE' && !alreadyCounted;
    const wasCovered = takes && covered.has(this.caller, action);
    if (wasCovered && !this.caller.refusal && !this.caller.stale) {
      const refusal = await this.call.checkReady?.();
      if (refusal) return refusal;
    }
    if (hold?.signal.aborted) return CANCELLED;
    const start = performance.now();
    const request = callRequest(this.caller, this.call, otherReadings);
    request.gateMode = gateMode;
    request.alreadyCounted = alreadyCounted;
    // The service gets such integers rounded, so it can't make the digest itself.
    if (hasLargeIntegers(args)) request.mcp = { ...request.mcp, argumentDigest: this.digest };
    const answer = await this.requestDecision(request, timeoutMs, wasCovered);
    if (!isRefusal(answer) && answer.safeguardIds) covered.add(this.caller, action);
    metrics.latency.observe((performance.now() - start) / 1000);
    if (isRefusal(answer)) this.fallbackDecision = answer.kind === 'DENIED' ? 'DENY' : 'UNAVAILABLE';
    else this.answer = answer;
    if (isRefusal(answer) && LOGGED_CAUSES.has(answer.code)) {
      this.badInput = { cause: answer.message.slice(0, LIMITS.idBytes), argumentNames: loggableNames(args ?? {}) };
    }
    return answer;
  }

  /** The guard is in force in every mode, so it refuses in an outage in every mode. */
  private async decideGuard(userId: string): Promise<Refusal | undefined> {
    const answer = await this.decideAndHold(userId, ({ alreadyCounted, timeoutMs }) =>
      this.requestDecision({ ...guardRequest(this.caller, this.call.action, userId), alreadyCounted }, timeoutMs),
    );
    if (isRefusal(answer)) return answer;
    if (answer.allowed) {
      this.safeguardIds.set(userId, answer.safeguardIds ?? []);
      return this.addObligations(answer.obligations);
    }
    if (isSafeguardCode(answer.reason)) return safeguardRefusal(answer);
    const why = answer.reason === 'NO_POLICY' ? 'NO_PERMIT' : answer.reason;
    const { message } = refusalFor(why, answer.policyIds, answer.message);
    return denied('OBJECT_GUARD', `the caller may not view this user: ${message}`);
  }

  private async requestDecision(
    request: DecisionRequest,
    timeoutMs?: number,
    wasCovered = false,
  ): Promise<DecisionAnswer | Refusal> {
    // Identifying the caller has just failed, so don't wait for a second timeout.
    if (this.caller.stale) return UNAVAILABLE;
    const { caller, dependencies } = this;
    const { unconfirmed: credential, agentId } = caller;
    try {
      if (!credential) return await dependencies.service.decide(request, timeoutMs, this.call.trace);
      const confirm = (): void => void (caller.unconfirmed = undefined);
      return (
        (await dependencies.service.decidePresumed({ request, credential, agentId }, wasCovered, confirm)) ??
        UNCONFIRMED
      );
    } catch (error) {
      return isOutage(error) ? UNAVAILABLE : denied((error as PdpError).code, messageOf(error));
    }
  }

  private async addObligations(obligations: Obligation[]): Promise<Refusal | undefined> {
    if (obligations.length === 0) return undefined;
    // The guard may bring the same obligations once for each person that a tool reads.
    this.obligations = this.obligations.length > 0 ? union(this.obligations, obligations) : obligations;
    let effects = combineObligations(this.obligations);
    let secret: string | undefined;
    if ([...effects.fields.values()].includes('HASH')) {
      secret = await this.dependencies.service.maskSecret().catch(() => undefined);
      if (secret === undefined) return UNAVAILABLE;
      // Another guard may have added obligations during the wait.
      effects = combineObligations(this.obligations);
    }
    if (effects.unsupported !== undefined) return unmetObligation(`the gate cannot apply ${effects.unsupported}`);
    if (effects.strict || effects.fields.size > 0 || effects.kinds.size > 0)
      this.trimmer = new ResultTrimmer(effects, secret, this.dependencies.settings.json, (this.redacted ??= {}));
    this.applied = effects.applied;
    return undefined;
  }
}

const isRefusal = (answer: DecisionAnswer | Refusal): answer is Refusal => 'kind' in answer;

function union(first: Obligation[], second: Obligation[]): Obligation[] {
  return [...new Map([...first, ...second].map((each) => [JSON.stringify(each), each])).values()];
}

/** Whether the tool ended with the guard's own error. The high-level servers turn it into an error result. */
function wasStoppedBy(refusal: Refusal, runResult: RunResult): boolean {
  const text = refusalText(refusal);
  if ('error' in runResult) return runResult.error.message.includes(text);
  if (!('result' in runResult) || !runResult.result.isError) return false;
  return objectsIn(runResult.result.content).some((block) => String(block.text).includes(text));
}

/** The call may have been refused for its names, and its event must still fit. */
function loggableNames(args: JsonObject): string[] {
  return Object.keys(args)
    .slice(0, LIMITS.argumentNames)
    .filter((name) => Buffer.byteLength(name) <= LIMITS.argumentNameBytes);
}

/** Arguments that have no canonical form, such as ones nested too deep, have no digest. */
export function digestOf(args: JsonObject): string {
  try {
    return argumentDigest(args);
  } catch {
    return '';
  }
}
