import { traceContextIn, type TraceContext } from '#contracts';
import { bearerHash } from '../auth/key-hash.js';
import { SMALL_BODY_BYTES } from '../http/overload/body-limits.js';

const MAX_HEAD_BYTES = 4096;
const REMEMBERED_HEADS = 2000;
const END_OF_HEAD = Buffer.from('\r\n\r\n');

// Far narrower than HTTP: printable ASCII, one space after the colon, no folding. Nothing in it can be read two ways.
const REQUEST_LINE = /POST ([\w/-]+) HTTP\/1\.1\r\n/y;
const HEADER_LINE = /([\w-]+): ([!-~](?:[ -~]*[!-~])?)\r\n/y;
const LENGTH = /^[1-9]\d*$/;
const JSON_TYPE = /^application\/json(?:; ?charset=utf-8)?$/i;

export interface RequestHead {
  url: string;
  keyHash: string;
  requestId: string | undefined;
  trace: TraceContext | undefined;
  /** Where the body starts and ends in the bytes that were read. */
  start: number;
  end: number;
}

/** A client's heads differ in little but their length. The key is still looked up for each request. */
const recent = new Map<string, RequestHead>();

/**
 * Recognizes the plainest form of a small JSON POST at the start of `bytes`. It refuses nothing: whatever it doesn't
 * recognize, valid or not, is for Node's HTTP parser to judge.
 */
export function parseSimpleHead(bytes: Buffer): RequestHead | undefined {
  const blankLine = bytes.indexOf(END_OF_HEAD);
  if (blankLine < 0 || blankLine > MAX_HEAD_BYTES) return undefined;
  const text = bytes.toString('latin1', 0, blankLine + 2);
  let head = recent.get(text);
  if (!head && (head = read(text)) && head.requestId === undefined && !head.trace) {
    if (recent.size >= REMEMBERED_HEADS) recent.clear();
    recent.set(text, head);
  }
  return head;
}

function read(text: string): RequestHead | undefined {
  REQUEST_LINE.lastIndex = 0;
  const url = REQUEST_LINE.exec(text)?.[1];
  if (url === undefined) return undefined;

  const headers = new Map<string, string>();
  for (HEADER_LINE.lastIndex = REQUEST_LINE.lastIndex; HEADER_LINE.lastIndex < text.length;) {
    const line = HEADER_LINE.exec(text);
    const name = line?.[1]!.toLowerCase();
    if (name === undefined || headers.has(name) || changesFraming(name, line![2]!)) return undefined;
    headers.set(name, line![2]!);
  }

  const length = headers.get('content-length') ?? '';
  const keyHash = bearerHash(headers.get('authorization'));
  if (!LENGTH.test(length) || Number(length) > SMALL_BODY_BYTES || keyHash === undefined) return undefined;
  if (!headers.has('host') || !JSON_TYPE.test(headers.get('content-type') ?? '')) return undefined;
  const start = text.length + 2;
  const trace = traceContextIn({ traceparent: headers.get('traceparent'), tracestate: headers.get('tracestate') });
  return { url, keyHash, requestId: headers.get('x-request-id'), trace, start, end: start + Number(length) };
}

function changesFraming(name: string, value: string): boolean {
  if (name === 'connection' || name === 'proxy-connection') return value.toLowerCase() !== 'keep-alive';
  return name === 'transfer-encoding' || name === 'expect' || name === 'upgrade';
}
