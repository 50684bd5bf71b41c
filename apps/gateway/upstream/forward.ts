import { setTimeout as sleep } from 'node:timers/promises';
import type { CancelSignal } from '#gate';
import type { Fields } from '#mcp';
import { UnavailableError } from '../messages/errors.js';
import { fieldsOf, type Answer } from '../messages/json-rpc.js';
import type { RequestOptions, Requester, UpstreamConnection } from './connection.js';
import type { Upstream } from './upstream.js';

const MAX_ROUNDS = 32;
const ROUND_PAUSE_MS = 250;

export interface ForwardOptions extends RequestOptions {
  requester: Requester;
  signal: CancelSignal;
}

/** Sends a request on its caller's connection. Resolves to undefined if it was cancelled after it had been sent. */
export async function forward(
  upstream: Upstream,
  request: { method: string; params: Fields },
  options: ForwardOptions,
  check?: (connection: UpstreamConnection) => Promise<void>,
): Promise<Answer | undefined> {
  const { requester, signal } = options;
  let sent = false;
  const send = (connection: UpstreamConnection): Promise<Answer> => {
    sent = !signal.aborted;
    return requestWithInput(connection, request, options);
  };
  try {
    if (Object.keys(requester.capabilities).length > 0) upstream.prepareForInput(requester.callerKey);
    return await upstream.use(requester.callerKey, send, check);
  } catch (error) {
    if (!signal.aborted) throw error;
    if (sent) return undefined;
    throw new UnavailableError('the request was cancelled', false);
  }
}

/** A 2026-07-28 server asks for input by ending the request, and asks to be sent it again with the answers. */
async function requestWithInput(
  connection: UpstreamConnection,
  { method, params }: { method: string; params: Fields },
  options: ForwardOptions,
): Promise<Answer> {
  let continued = params;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const sent = requestWithCredentials(connection, method, continued, options);
    const answer = await (round === 0 ? sent : sent.catch(throwAsForwarded));
    const { resultType = 'complete', task, inputRequests, requestState } = answer.result ?? {};
    if (resultType === 'complete' && task === undefined)
      return method.endsWith('/list') ? withLastPageEnded(answer, params.cursor) : answer;
    if (resultType !== 'input_required' || !connection.modern) {
      throw new UnavailableError('it answered with a task or another kind of result that is not offered', true);
    }
    const answers = await Promise.all(
      Object.entries(fieldsOf(inputRequests)).map(async ([key, inputRequest]) => {
        const { method: asked, params: details } = fieldsOf(inputRequest);
        return [key, (await options.requester.requestInput(String(asked), fieldsOf(details))).result] as const;
      }),
    );
    if (answers.some(([, result]) => !result))
      throw new UnavailableError('it needs input that it cannot be given', true);
    if (answers.length === 0) await sleep(ROUND_PAUSE_MS);
    continued = {
      ...params,
      requestState,
      inputResponses: answers.length > 0 ? Object.fromEntries(answers) : undefined,
    };
  }
  throw new UnavailableError(`it still needs input after ${MAX_ROUNDS} rounds`, true);
}

function throwAsForwarded(error: unknown): never {
  throw error instanceof UnavailableError ? new UnavailableError(error.message, true) : error;
}

function requestWithCredentials(
  connection: UpstreamConnection,
  method: string,
  params: Fields,
  options: ForwardOptions,
): Promise<Answer> {
  const { credentials } = connection;
  if (credentials.isEmpty) return connection.request(method, params, options);
  return credentials
    .meta({ callerKey: options.requester.callerKey, call: options.call })
    .then((own) => connection.request(method, params, { ...options, meta: { ...options.meta, ...own } }));
}

/** A client would follow an empty or repeated cursor for ever. */
function withLastPageEnded(answer: Answer, cursor: unknown): Answer {
  if (!answer.result) return answer;
  const { nextCursor, ...result } = answer.result;
  return !nextCursor || nextCursor === cursor ? { result } : answer;
}
