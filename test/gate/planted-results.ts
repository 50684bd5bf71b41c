import fc from 'fast-check';
import { SENSITIVE_KINDS } from '#sensitive';
import { SensitiveValues } from '#support/sensitive-values';

const escaped = (json) =>
  json.replace(/"(?:[^"\\]|\\.)*"/g, (string) => {
    const units = JSON.parse(string).split('');
    return `"${units.map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`).join('')}"`;
  });
const WRAPPERS = [
  (text) => text,
  (text) => `Found it: ${text}\nand more`,
  (text) => `12 ${text} 2027`,
  (text) => `(${text}), then`,
  (text) => JSON.stringify({ note: text }, null, 2),
  (text) => JSON.stringify({ [text]: 1 }),
  (text) => escaped(JSON.stringify([text])),
  (text) => JSON.stringify({ body: JSON.stringify({ body: JSON.stringify([text]) }) }),
  (text) => `{"a":1}\n${JSON.stringify({ line: `first\n${text}` })}\n`,
  (text) => `The server said ${JSON.stringify({ line: `first\n${text}` })}`,
];

/** A sensitive value of any kind, in prose or in JSON text. */
export const plantedText = fc
  .tuple(fc.integer(), fc.constantFrom(...SENSITIVE_KINDS), fc.constantFrom(...WRAPPERS))
  .map(([seed, kind, wrap]) => {
    const planted = new SensitiveValues(seed).planted(kind);
    return { ...planted, text: wrap(planted.text) };
  });

const text = (value) => ({ type: 'text', text: value });
const blob = (value, encoding, mimeType) => ({
  uri: 'a:b',
  mimeType,
  blob: Buffer.from(value, encoding).toString('base64'),
});
const resource = (value) => ({ content: [{ type: 'resource', resource: value }] });

/** Each place in a tool's result that can hold text. */
export const TOOL_RESULTS = [
  (it) => ({ content: [text(it)] }),
  (it) => ({ content: [text(it)], isError: true }),
  (it) => ({ content: [{ ...text('a'), _meta: { it }, unknown: it }] }),
  (it) => ({ content: [], structuredContent: { rows: [{ cell: [it] }] } }),
  (it) => ({ content: [], structuredContent: { [it]: true } }),
  (it) => ({ content: [], _meta: { it, 'io.modelcontextprotocol/serverInfo': { name: it, version: '1' } } }),
  (it) => ({ content: [], unknown: { it }, [it]: 1 }),
  (it) => ({ content: [{ type: 'resource_link', uri: `a:${it}`, name: it, description: it }] }),
  (it) => ({ content: [{ type: 'image', data: 'AAAA', mimeType: 'image/png', _meta: { it } }] }),
  (it) => resource({ uri: 'a:b', text: it }),
  (it) => resource({ uri: `https://example.com/?q=${encodeURIComponent(it)}`, text: 'a' }),
  (it) => resource(blob(it, 'utf8', 'text/plain')),
  (it) => resource(blob(it, 'utf8', undefined)),
  (it) => ({ content: [], structuredContent: resource(blob(it, 'utf8', 'application/octet-stream')) }),
  (it) => resource(blob(`\ufeff${it}`, 'utf16le', 'text/csv')),
];

export const OTHER_RESULTS = [
  ['resources/read', (it) => ({ contents: [{ uri: 'a:b', text: it }, blob(it, 'utf8', 'application/json')] })],
  ['resources/list', (it) => ({ resources: [{ uri: 'a:b', name: it }], nextCursor: it })],
  ['prompts/get', (it) => ({ description: it, messages: [{ role: 'user', content: text(it) }] })],
  ['completion/complete', (it) => ({ completion: { values: [it] } })],
  ['tools/call', (it) => ({ resultType: 'input_required', inputRequests: { a: { params: { message: it } } } })],
];

/** Every text that a reader could get from the value, by decoding blobs, JSON and percent-encoding. */
export function readable(value, key = ''): string {
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value)
      .flatMap(([name, item]) => [readable(name), readable(item, name)])
      .join('\n');
  }
  if (typeof value !== 'string') return String(value);
  if (key === 'blob')
    return ['utf8', 'utf16le'].map((as) => readable(Buffer.from(value, 'base64').toString(as).trim())).join('\n');
  const decoded = [JSON.parse, decodeURIComponent].map((decode) => {
    try {
      return decode(value) === value ? '' : readable(decode(value));
    } catch {
      return '';
    }
  });
  return [value, ...decoded].join('\n');
}
