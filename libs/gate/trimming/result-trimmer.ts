import { unescape } from 'node:querystring';
import { isDeepStrictEqual } from 'node:util';
import { PdpError, isObject, type SensitiveCounts } from '#contracts';
import { objectsIn, omit, pick, type Fields, type RpcError, type RpcNotification } from '#mcp';
import type { ObligationEffects } from '#obligations';
import { isDocument, type JsonCodec } from './json-text.js';
import { JsonTrimmer } from './json-trimmer.js';
import { MessageRedactor } from './message-redactor.js';

export const WITHHELD_TEXT = 'The text is withheld, because a policy hides part of this result';
const WITHHELD_URI = 'urn:mcp-pdp:withheld';
const LONGEST_CHECKED_URI = 2048;
const PROTOCOL_META = ['io.modelcontextprotocol/serverInfo', 'io.modelcontextprotocol/subscriptionId'];

/** The client chose these, and matches messages by them. */
const CLIENT_IDS = ['progressToken', 'requestId'];

/** Applies one call's obligations to everything that the call sends: first the masks, and then redaction. It never changes its input. */
export class ResultTrimmer {
  /** Whether what can't be trimmed is held back. */
  readonly strict: boolean;
  /** Whether a mask names fields, as opposed to redaction alone. */
  readonly hidesFields: boolean;
  /** A value that is both in `structuredContent` and in its text copy counts once. */
  valuesChanged = 0;
  /** Why `result` last gave undefined. */
  withheldBecause = '';
  private readonly json: JsonTrimmer;
  private readonly redactor: MessageRedactor | undefined;

  constructor(
    private readonly effects: ObligationEffects,
    secret?: string,
    private readonly codec: JsonCodec = JSON,
    readonly redacted: SensitiveCounts = {},
  ) {
    this.strict = effects.strict;
    this.hidesFields = effects.strict || effects.fields.size > 0;
    this.json = new JsonTrimmer(effects.fields, secret);
    if (effects.kinds.size > 0) this.redactor = new MessageRedactor(effects.kinds, redacted, codec);
  }

  /** How many of the named fields nothing has had so far. */
  get unknownFields(): number {
    return this.effects.fields.size - this.json.fieldsFound.size;
  }

  /** The result of `method` as it may leave, or undefined if none of it may. */
  result(result: Fields, method = 'tools/call'): Fields | undefined {
    this.withheldBecause = 'a request for input or a task';
    // A task's result would be fetched later, past the gate; a request for input is prose and opaque state.
    if (result.task !== undefined || result.resultType === 'task') return undefined;
    const isComplete = (result.resultType ?? 'complete') === 'complete';
    if (!isComplete && this.strict) return undefined;
    this.withheldBecause = 'not JSON that can be trimmed';
    try {
      const own = result.cacheScope === undefined ? result : { ...result, cacheScope: 'private' };
      const masked = this.hidesFields && isComplete ? this.maskResult(own, method) : own;
      if (!masked || !this.redactor) return masked;
      const redacted = this.redactor.result(masked);
      // The client must send it back unchanged.
      this.withheldBecause = 'a request for input whose state holds sensitive text';
      return redacted.requestState === masked.requestState ? redacted : undefined;
    } catch (error) {
      // Any other failure is a value that is circular, or too deep for JSON.stringify.
      if (error instanceof PdpError) this.withheldBecause = `too large to trim: ${error.message}`;
      return undefined;
    }
  }

  error(error: RpcError): RpcError {
    if (this.strict) return { code: error.code, message: WITHHELD_TEXT };
    try {
      const masked = { ...error, ...(error.data !== undefined && { data: this.value(error.data) }) };
      return this.redact(masked) as unknown as RpcError;
    } catch {
      return { code: error.code, message: this.redactor ? WITHHELD_TEXT : error.message };
    }
  }

  /** The params of a request to the client, such as for input, as they may leave, or undefined if they may not. */
  request(params: Fields): Fields | undefined {
    try {
      return this.strict ? undefined : this.redact(params);
    } catch {
      return undefined;
    }
  }

  /** A notification as it may leave, or undefined if it may not. */
  notification({ method, params = {} }: RpcNotification): RpcNotification | undefined {
    try {
      const masked = this.maskNotification(method, params);
      return masked && { method, params: { ...this.redact(omit(masked, CLIENT_IDS)), ...pick(masked, CLIENT_IDS) } };
    } catch {
      return undefined;
    }
  }

  private redact(fields: Fields): Fields {
    return this.redactor?.fields(fields) ?? fields;
  }

  private maskResult(result: Fields, method: string): Fields | undefined {
    const body = this.body(result, method);
    const kept = pick(result, ['resultType', 'isError', 'nextCursor', 'ttlMs', 'cacheScope']);
    return body && this.withMeta({ ...body, ...kept }, result);
  }

  private maskNotification(method: string, params: Fields): Fields | undefined {
    if (!this.strict) return 'data' in params ? { ...params, data: this.value(params.data) } : params;
    const _meta = isObject(params._meta) ? pick(params._meta, PROTOCOL_META) : undefined;
    const keep = (...keys: string[]): Fields => pick({ ...params, _meta }, [...keys, '_meta']);
    if (method === 'notifications/message') return { ...keep('level'), data: WITHHELD_TEXT };
    if (method === 'notifications/cancelled') return keep('requestId');
    if (method.endsWith('/list_changed')) return keep();
    if (method !== 'notifications/progress') return undefined;
    const message = params.message === undefined ? {} : { message: WITHHELD_TEXT };
    return { ...keep('progressToken', 'progress', 'total'), ...message };
  }

  private body(result: Fields, method: string): Fields | undefined {
    if (method === 'tools/call') return this.toolResult(result);
    const body = this.otherBody(result, method);
    this.valuesChanged = this.json.valuesChanged;
    return body;
  }

  private otherBody(result: Fields, method: string): Fields | undefined {
    if (method === 'resources/read') {
      const contents = trimItems(result.contents, (resource) => this.resource(resource));
      return contents && { contents };
    }
    if (method === 'prompts/get') {
      const messages = trimItems(result.messages, ({ role, content }) => {
        const block = isObject(content) ? this.block(content) : undefined;
        return block && { role, content: block };
      });
      return messages && { ...(!this.strict && pick(result, ['description'])), messages };
    }
    // Completions are bare strings, with no field name to go by.
    if (method === 'completion/complete') return this.strict ? undefined : pick(result, ['completion']);
    return this.value({ ...result, _meta: undefined }) as Fields;
  }

  private toolResult(result: Fields): Fields | undefined {
    if (this.strict && result.isError) return { content: [{ type: 'text', text: WITHHELD_TEXT }] };
    const before = this.json.valuesChanged;
    const isRecord = result.structuredContent !== undefined && (!this.strict || holdsRecords(result, this.codec));
    const structuredContent = isRecord ? this.value(result.structuredContent) : undefined;
    const inStructure = this.json.valuesChanged - before;
    const content = trimItems(result.content, (block) => this.block(block));
    this.valuesChanged = Math.max(inStructure, this.json.valuesChanged - before - inStructure);

    if (!isRecord) {
      const lostEverything = !content || (content.length === 0 && result.structuredContent !== undefined);
      return lostEverything ? undefined : { content };
    }
    return { content: content ?? [{ type: 'text', text: this.codec.stringify(structuredContent) }], structuredContent };
  }

  private block(block: Fields): Fields | undefined {
    if (block.type === 'text' && typeof block.text === 'string') {
      const text = this.json.document(block.text);
      if (text !== undefined) return this.withMeta({ type: 'text', text }, block);
    } else if (block.type === 'resource' && isObject(block.resource)) {
      const resource = this.resource(block.resource);
      return resource && this.withMeta({ type: 'resource', resource }, block);
    }
    return this.strict ? undefined : this.withMeta(block, block);
  }

  private resource(resource: Fields): Fields | undefined {
    // A record's address is often made from one of its fields.
    const address = unescape(String(resource.uri));
    let uriReveals = address.length > LONGEST_CHECKED_URI;
    const onHide = (value: string): void => void (uriReveals ||= value !== '' && address.includes(value));
    const text = typeof resource.text === 'string' ? this.json.document(resource.text, onHide) : undefined;
    if (text === undefined) return this.strict ? undefined : this.withMeta(resource, resource);
    const uri = uriReveals ? WITHHELD_URI : resource.uri;
    return this.withMeta({ uri, ...pick(resource, ['mimeType']), text }, resource);
  }

  private withMeta(trimmed: Fields, { _meta, annotations }: Fields): Fields {
    return {
      ...trimmed,
      ...(isObject(annotations) && { annotations: this.value(annotations) }),
      ...(isObject(_meta) && { _meta: { ...(this.value(_meta) as Fields), ...pick(_meta, PROTOCOL_META) } }),
    };
  }

  private value(value: unknown): unknown {
    return this.json.value(value, this.codec);
  }
}

/** The items that may leave, or undefined if there were some and none may. */
function trimItems(list: unknown, trim: (item: Fields) => Fields | undefined): Fields[] | undefined {
  const items = objectsIn(list);
  const kept = items.map(trim).filter((item) => item !== undefined);
  return kept.length > 0 || items.length === 0 ? kept : undefined;
}

/** False for a bare value, and for the `{result: "prose"}` or list of prose that SDKs wrap round a tool's blocks. */
function holdsRecords({ structuredContent, content }: Fields, codec: JsonCodec): boolean {
  if (isBare(structuredContent)) return false;
  const [[key, only] = [], ...others] = isObject(structuredContent) ? Object.entries(structuredContent) : [];
  const isWrapper = others.length === 0 && ['result', 'content', 'text', 'output'].includes(key ?? '');
  const wrapped = isWrapper ? only : structuredContent;
  if (Array.isArray(wrapped) && wrapped.length > 0 && isDeepStrictEqual(wrapped, content)) return false;
  const texts = new Set(objectsIn(content).map(({ text }) => text));
  const isProse = (item: unknown): boolean =>
    typeof item === 'string'
      ? texts.has(item) && !isDocument(item)
      : isBare(item) && texts.has(codec.stringify(item) ?? '');
  return ![wrapped].flat(Infinity).some(isProse);
}

/** An object with `toJSON`, such as a date or a number too long for a double, has no fields either. */
function isBare(value: unknown): boolean {
  return typeof value !== 'object' || value === null || typeof (value as Fields).toJSON === 'function';
}
