import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { CallProgress, Cancellation, withheldAnswer, type Hold } from '#gate';
import { INTERNAL_ERROR, pick, type Fields } from '#mcp';
import { invalidParams } from '../messages/errors.js';
import { fieldsOf, isFields, type Answer } from '../messages/json-rpc.js';
import { logLevelOf, reachesLevel } from './client-settings.js';
import type { McpRequest } from './request.js';

const ANSWER_WAIT_MS = 10 * 60_000;
const MAX_INPUT_REQUESTS = 32;
const UNANSWERED: Answer = { error: { code: INTERNAL_ERROR, message: 'The client did not answer' } };

interface InputRequest {
  call: PendingCall;
  method: string;
  params: Fields;
  respond(answer: Answer): void;
}

/** The calls of one server that are waiting for their clients. Every key is random, and good for one caller only. */
export class PendingCalls {
  readonly inputRequests = new Map<unknown, InputRequest>();
  readonly paused = new Map<unknown, PendingCall>();

  /** Takes a response that a client posted. */
  acceptResponse(callerKey: string, id: unknown, answer: Answer | undefined): void {
    const input = this.inputRequests.get(id);
    if (answer && input?.call.request.callerKey === callerKey) input.respond(answer);
  }

  /** Takes a 2026-07-28 client's retry. It continues the call that was authorized, and sends no new one. */
  resume(request: McpRequest): Promise<Answer | undefined> {
    const { callerKey, caller, method, params } = request;
    const call = this.paused.get(params.requestState);
    const target = (of: Fields): Fields => pick(of, ['name', 'uri', 'arguments']);
    if (
      call?.request.callerKey !== callerKey ||
      call.request.method !== method ||
      !isDeepStrictEqual(target(call.request.params), target(params))
    ) {
      throw invalidParams('The requestState has expired, or belongs to another request');
    }
    if (caller.refusal) {
      call.cancellation.abort();
      return Promise.resolve(withheldAnswer('the caller is no longer active, so the call was cancelled', method));
    }
    for (const [id, result] of Object.entries(fieldsOf(params.inputResponses))) {
      if (isFields(result)) this.acceptResponse(callerKey, id, { result });
    }
    return call.attach(request);
  }
}

/**
 * The client's side of one running call. Before 2026-07-28 a server's request for input goes down the reply's stream. From then
 * on it ends the reply, and the call waits here for the retry that brings the answer.
 */
export class PendingCall {
  readonly cancellation = new Cancellation();
  /** How the gate holds the call for approval. */
  readonly hold: Hold;
  /** Any client that leaves ends a wait, though it doesn't cancel a call that is running. */
  private readonly left = new Cancellation();
  private readonly unanswered = new Map<string, InputRequest>();
  /** Forgotten once it ends: this object lasts as long as the reply, and must not keep the result. */
  private work: Promise<Answer | undefined> | undefined;
  private pauseForInput: (() => void) | undefined;
  private requestState: string | undefined;

  constructor(
    private readonly all: PendingCalls,
    public request: McpRequest,
  ) {
    const wantsProgress = fieldsOf(request.params._meta).progressToken !== undefined;
    this.hold = {
      signal: this.left,
      progress: wantsProgress ? new CallProgress((params) => this.sendProgress(params)) : undefined,
      begin: () => request.beginWait(),
      authenticate: () => request.authenticate(),
    };
    this.cancellation.addEventListener('abort', () => this.left.abort());
  }

  /** Resolves with this request's answer, or with undefined if the call was cancelled. */
  run(work: () => Promise<Answer | undefined>): Promise<Answer | undefined> {
    const { id, session } = this.request;
    session?.running.set(id, this.cancellation);
    session?.onEnd.add(this.left);
    const finish = (): void => {
      if (session?.running.get(id) === this.cancellation) session.running.delete(id);
      session?.onEnd.delete(this.left);
      for (const input of this.unanswered.values()) input.respond(UNANSWERED);
      this.all.paused.delete(this.requestState);
      this.work = this.pauseForInput = undefined;
    };
    this.work = work();
    this.work.then(finish, finish);
    this.request.holdUntil(this.work);
    return this.attach(this.request);
  }

  attach(request: McpRequest): Promise<Answer | undefined> {
    this.request = request;
    this.all.paused.delete(this.requestState);
    this.watchForDisconnect(request);
    const work = this.work!;
    if (!request.modern) return work;
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      const pauseForInput = (): unknown => this.unanswered.size > 0 && resolve(this.pause());
      this.pauseForInput = pauseForInput;
      pauseForInput();
    });
  }

  notify(method: string, params: Fields): void {
    const { reply, modern } = this.request;
    if (method === 'notifications/progress') {
      this.sendProgress(this.hold.progress?.fromServer(params) ?? params);
    } else if (method === 'notifications/message' ? reachesLevel(params.level, logLevelOf(this.request)) : !modern) {
      reply.send({ method, params });
    }
  }

  requestInput(method: string, params: Fields): Promise<Answer> {
    if (this.unanswered.size >= MAX_INPUT_REQUESTS || this.cancellation.aborted) return Promise.resolve(UNANSWERED);
    return new Promise((resolve) => {
      const id = randomUUID();
      const giveUp = (): void => input.respond(UNANSWERED);
      const timer = setTimeout(giveUp, ANSWER_WAIT_MS).unref();
      const input: InputRequest = {
        call: this,
        method,
        params,
        respond: (answer) => {
          clearTimeout(timer);
          this.cancellation.removeEventListener('abort', giveUp);
          this.unanswered.delete(id);
          this.all.inputRequests.delete(id);
          resolve(answer);
        },
      };
      this.cancellation.addEventListener('abort', giveUp);
      this.unanswered.set(id, input);
      this.all.inputRequests.set(id, input);
      // Requests for input that arrive together go to the client in one answer.
      if (this.request.modern) queueMicrotask(() => this.pauseForInput?.());
      else if (!this.request.reply.send({ id, method, params })) giveUp();
    });
  }

  private sendProgress(params: Fields): void {
    const { progressToken } = fieldsOf(this.request.params._meta);
    if (progressToken !== undefined)
      this.request.reply.send({ method: 'notifications/progress', params: { ...params, progressToken } });
  }

  private watchForDisconnect({ reply, modern }: McpRequest): void {
    void reply.closed.then(() => {
      if (!reply.abandoned) return;
      this.left.abort();
      // Only from 2026-07-28 does disconnecting cancel a call.
      if (modern) this.cancellation.abort();
      for (const input of this.unanswered.values()) input.respond(UNANSWERED);
    });
  }

  private pause(): Answer {
    this.pauseForInput = undefined;
    const requestState = (this.requestState = randomUUID());
    this.all.paused.set(requestState, this);
    const asked = [...this.unanswered].map(([id, { method, params }]) => [id, { method, params }]);
    return { result: { resultType: 'input_required', inputRequests: Object.fromEntries(asked), requestState } };
  }
}
