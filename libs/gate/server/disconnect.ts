import type { ServerResponse } from 'node:http';
import type { Server } from 'node:net';
import type { AuthInfo, MessageInfo, SdkTransport } from './sdk-types.js';

/** The response to each request that `requireCaller` admitted. SDK 1.x doesn't say when its client has left. */
export const responses = new WeakMap<AuthInfo, ServerResponse>();

/** Gives a test of whether the HTTP server that received a message has been closed since. Node has no event for that. */
export function watchServer(info: MessageInfo | undefined): () => boolean {
  const socket = info?.authInfo && responses.get(info.authInfo)?.socket;
  const server = (socket as { server?: Server } | null | undefined)?.server;
  // A server that is handed its connections never listens.
  return server?.listening ? () => !server.listening : () => false;
}

/** Calls `onDisconnect` when the sender of a message has left, at once if it already has. Gives the way to stop. */
export function watchForDisconnect(
  { _stdin: stdin }: SdkTransport,
  info: MessageInfo | undefined,
  onDisconnect: () => void,
): () => void {
  const { authInfo, request } = info ?? {};
  const response = authInfo && responses.get(authInfo);
  const check = (): void => {
    if (stdin?.readableEnded || request?.signal?.aborted || (response?.closed && !response.writableEnded))
      onDisconnect();
  };
  // Each held call of a stdio server listens here.
  stdin?.setMaxListeners(0).on('end', check);
  request?.signal?.addEventListener('abort', check);
  response?.on('close', check);
  check();
  return () => {
    stdin?.off('end', check);
    request?.signal?.removeEventListener('abort', check);
    response?.off('close', check);
  };
}
