import { SENSITIVE_KINDS, isObject, type SensitiveCounts, type SensitiveKind } from '#contracts';
import type { Fields } from '#mcp';
import { Redactor } from '#sensitive';
import { editTextBlob, isBase64 } from './blob.js';
import { JSON_KEYWORDS, JsonRedactor } from './json-redactor.js';
import type { JsonCodec } from './json-text.js';

/** Where MCP puts content blocks and resources, which may hold base64. */
const BLOCK_FIELDS = ['content', 'contents', 'messages', 'resource'];
/** A client rejects the whole message if one of these is a string. */
const NUMBER_FIELDS = ['code', 'progress', 'total', 'size', 'ttlMs', 'maxTokens'];

/** Redacts every field of an MCP result, error or message, known or not, and leaves it valid. */
export class MessageRedactor {
  private readonly redactor: Redactor;
  private readonly json: JsonRedactor;

  constructor(
    kinds: Iterable<SensitiveKind>,
    private readonly counts: SensitiveCounts,
    private readonly codec: JsonCodec,
  ) {
    this.redactor = new Redactor(kinds, counts, JSON_KEYWORDS);
    this.json = new JsonRedactor(this.redactor);
  }

  /** A find that is both in `structuredContent` and in its text copy counts once. */
  result(result: Fields): Fields {
    if (result.structuredContent === undefined) return this.fields(result);
    const [inStructure, inRest]: [SensitiveCounts, SensitiveCounts] = [{}, {}];
    try {
      this.redactor.counts = inStructure;
      const structuredContent = this.json.value(result.structuredContent, this.codec);
      this.redactor.counts = inRest;
      return { ...this.fields({ ...result, structuredContent: null }), structuredContent };
    } finally {
      this.redactor.counts = this.counts;
      for (const kind of SENSITIVE_KINDS) {
        const count = Math.max(inStructure[kind] ?? 0, inRest[kind] ?? 0);
        if (count > 0) this.counts[kind] = (this.counts[kind] ?? 0) + count;
      }
    }
  }

  fields(fields: Fields): Fields {
    const { type, text, data, blob, mimeType } = fields;
    const done: Fields = {};
    if (typeof text === 'string') done.text = this.json.text(text);
    if ((type === 'image' || type === 'audio') && typeof data === 'string' && isBase64(data)) done.data = data;
    if (typeof blob === 'string' && isBase64(blob)) {
      done.blob = editTextBlob(blob, String(mimeType), (decoded) => this.json.text(decoded));
    }
    for (const key of BLOCK_FIELDS) {
      const blocks = fields[key];
      if (Array.isArray(blocks) && blocks.every(isPlainObject)) done[key] = blocks.map((block) => this.fields(block));
      else if (isPlainObject(blocks)) done[key] = this.fields(blocks);
    }
    const others = { ...fields };
    for (const key in done) others[key] = null;
    const redacted = this.json.value(others, this.codec) as Fields;
    for (const key of NUMBER_FIELDS)
      if (typeof redacted[key] === 'string' && typeof fields[key] !== 'string') done[key] = 0;
    return { ...redacted, ...done };
  }
}

/** What any other object holds shows only in its JSON. */
function isPlainObject(value: unknown): value is Fields {
  return isObject(value) && Object.getPrototypeOf(value) === Object.prototype && !('toJSON' in value);
}
