import type { Readable } from 'node:stream';
import type { Message, RequestId } from '#mcp';

/** The SDKs' `AuthInfo`. */
export interface AuthInfo {
  token: string;
  clientId: string;
  scopes: string[];
  /** In seconds since the epoch. */
  expiresAt?: number;
  extra?: Record<string, unknown>;
}

/** What a transport knows of a message besides its content. */
export interface MessageInfo {
  authInfo?: AuthInfo;
  /** The HTTP request, in SDK 1.x. */
  requestInfo?: { headers: Record<string, string | string[] | undefined> };
  /** The HTTP request, in SDK 2.x. */
  request?: { headers: { get(name: string): string | null }; signal?: AbortSignal };
}

export interface SendOptions {
  relatedRequestId?: RequestId;
}

/** The part of the transport interface that both SDKs share. */
export interface SdkTransport {
  start(): Promise<void>;
  send(message: Message, options?: SendOptions): Promise<void>;
  onmessage?: (message: Message, info?: MessageInfo) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  /** A stdio transport's input. In SDK 1.x its end doesn't close the transport. */
  _stdin?: Readable;
}
