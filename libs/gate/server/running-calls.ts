import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import type { RequestId } from '#mcp';
import type { RunResult, RunningCall } from '../call.js';
import { PausedCalls } from './paused-calls.js';

export interface ForwardedRequest {
  /** Absent for a request that is not a tool call. */
  running?: RunningCall;
  end(runResult: RunResult): void;
}

/**
 * The requests that a gate has handed to its servers. Each goes under an id of the gate's own, since a client that
 * reused an id could otherwise have one request's answer taken for another's, and get a result untrimmed.
 */
export class RunningCalls {
  readonly byId = new Map<RequestId | undefined, ForwardedRequest>();
  /** Follows a call that may be trimmed into its timers and callbacks, for messages that name no request. */
  readonly context = new AsyncLocalStorage<RunningCall | undefined>();
  readonly paused = new PausedCalls();
  private readonly prefix = `gate-${randomBytes(6).toString('hex')}-`;
  private count = 0;

  newId(clientId: RequestId): string {
    return `${this.prefix}${++this.count}:${JSON.stringify(clientId)}`;
  }

  /** The id that the client used, if `id` is one of the gate's. */
  clientIdOf(id: RequestId | undefined): RequestId | undefined {
    if (typeof id !== 'string' || !this.isOwn(id)) return undefined;
    return JSON.parse(id.slice(id.indexOf(':') + 1)) as RequestId;
  }

  isOwn(id: RequestId | undefined): boolean {
    return typeof id === 'string' && id.startsWith(this.prefix);
  }
}
