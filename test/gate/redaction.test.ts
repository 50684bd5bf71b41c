import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseObligations } from '#engine';
import { ResultTrimmer, WITHHELD_TEXT, relaxOutputSchema } from '#gate';
import { parseJson, stringifyJson } from '#json';
import { combineObligations } from '#obligations';
import { SENSITIVE_KINDS, redactJson } from '#sensitive';
import { SensitiveValues } from '#support/sensitive-values';
import { OTHER_RESULTS, TOOL_RESULTS, plantedText, readable } from './planted-results.js';

const values = new SensitiveValues(2);
const card = values.card();
const obligation = (type, params, mandatory = true) => ({ type, params, mandatory, policyId: 'P' });
const redact = (kinds = SENSITIVE_KINDS.join()) => obligation('REDACT', { kinds });
const trimmerOf = (...obligations) =>
  new ResultTrimmer(combineObligations(obligations), undefined, { parse: parseJson, stringify: stringifyJson });
const text = (value) => ({ type: 'text', text: value });
const redactedText = (value) => trimmerOf(redact()).result({ content: [text(value)] }).content[0].text;

describe('the obligation', () => {
  const errors = (params) =>
    parseObligations('P', { obligation1: 'REDACT', obligation1_params: params }).errors.map(({ message }) => message);

  test('needs known kinds', () => {
    expect(errors('kinds=secret, card')).toEqual([]);
    expect(errors('kinds=cards')).toEqual([
      expect.stringContaining('has the kind "cards"; the kinds are secret, card'),
    ]);
    expect(errors('kind=card')).toEqual([expect.stringContaining('names no kind')]);
  });

  test('adds up, and is unsupported if it names a kind that this gate lacks', () => {
    expect([...combineObligations([redact('card'), redact('email,card')]).kinds]).toEqual(['card', 'email']);
    expect(combineObligations([redact('card,phone')]).unsupported).toBe('REDACT');
  });
});

test('a value that is planted in any part of any message does not leave', () => {
  const senders = [
    ...TOOL_RESULTS.map((make) => (trimmer, it) => trimmer.result(make(it))),
    ...OTHER_RESULTS.map(
      ([method, make]) =>
        (trimmer, it) =>
          trimmer.result(make(it), method),
    ),
    (trimmer, it) => trimmer.error({ code: 1, message: it, data: { it }, unknown: it }),
    (trimmer, it) => trimmer.request({ messages: [{ role: 'user', content: [text(it)] }], systemPrompt: it }),
    (trimmer, it) => trimmer.notification({ method: 'notifications/progress', params: { progress: 1, message: it } }),
    (trimmer, it) => trimmer.notification({ method: 'notifications/message', params: { logger: it, data: [it] } }),
  ];
  const masks = [[], [], [obligation('MASK', { fields: 'pin' }, false)], [obligation('MINIMIZE', { fields: 'pin' })]];
  const property = fc.property(
    plantedText,
    fc.nat(senders.length - 1),
    fc.constantFrom(...masks),
    (planted, index, mask) => {
      const trimmer = trimmerOf(redact(planted.kind), ...mask);
      const sent = readable(senders[index](trimmer, planted.text));
      for (const part of planted.hidden) expect(sent).not.toContain(part);
      if (mask.length > 0) return;
      expect(sent).toContain(`[redacted:${planted.kind}]`);
      expect(Object.keys(trimmer.redacted)).toEqual([planted.kind]);
    },
  );
  fc.assert(property, { seed: 15, numRuns: 2000 });
});

test('JSON text stays JSON, and keeps its layout, large numbers and every value', () => {
  const json = (first, second, number) =>
    ` {\n "${first}": 9007199254740993, "${second}": 1e400,\n "n": [${number}], "s": "[${number.replaceAll('"', '\\"')}]" }\n`;
  expect(redactedText(json('a@example.com', 'b\\u0040example.com', values.card('4', 19)))).toBe(
    json('[redacted:email]', '[redacted:email] (2)', '"[redacted:card]"'),
  );
  expect(redactedText(`{"n":${card}}\r\n{"n":1}\r\n`)).toBe('{"n":"[redacted:card]"}\r\n{"n":1}\r\n');
});

test('skipping the JSON that has no keyword loses no find', () => {
  const password = values.password();
  const key = fc.constantFrom('a', 'b', 'name', 'Value', 'ParameterKey', 'password', 'ssn', 'a@example.com');
  const leaf = fc.constantFrom(1, null, 'plain', 'a\nb', 'DB_PASSWORD', password, card, Number(card), '123456789');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4 }, leaf, fc.array(tie('value'), { maxLength: 3 }), fc.dictionary(key, tie('value'))),
  }));
  const property = fc.property(value, fc.nat(2), (json, indent) => {
    const redacted = redactedText(JSON.stringify([json], null, indent));
    expect(redacted).toBe(JSON.stringify(redactJson([json], SENSITIVE_KINDS), null, indent));
  });
  fc.assert(property, { seed: 15, numRuns: 500 });
});

test('a text is read as JSON exactly when it parses', () => {
  const piece = fc.constantFrom('', ...'{}[],:"\\ \n\f0-.eu'.split(''), '"a":1', '"a":1,', 'null');
  const property = fc.property(fc.json({ maxDepth: 3 }), fc.nat(), fc.nat(2), piece, (json, place, cut, added) => {
    const at = place % json.length;
    const changed = `[${card},${json.slice(0, at)}${added}${json.slice(at + cut)}]`;
    // Only in JSON does a number's mark get quotes.
    if (redactedText(changed).startsWith('["')) JSON.parse(changed);
    else expect(() => JSON.parse(changed)).toThrow(SyntaxError);
  });
  fc.assert(property, { seed: 15, numRuns: 1000 });
});

test('a value is named by its object, or by an earlier member', () => {
  const json = (it) =>
    JSON.stringify([{ Name: '/app/password', Type: 'SecureString', Value: it }, { db_password: { value: it } }]);
  expect(redactedText(json(values.password()))).toBe(json('[redacted:secret]'));
});

test('long lines of digits under `data` are no image', () => {
  expect(redactedText(JSON.stringify({ data: `${card}\n`.repeat(100) }))).not.toContain(card);
});

test('a message with no find leaves as it came', () => {
  const result = { content: [text('Plain prose'), text('[1, 2]')], structuredContent: parseJson('[1e400]'), more: 1 };
  expect(stringifyJson(trimmerOf(redact()).result(result))).toBe(stringifyJson(result));
});

test('images, audio and binary blobs pass unread', () => {
  const data = `AAA/${card}/AAA`;
  const image = { type: 'image', mimeType: 'image/png', data: data.repeat(50) };
  const blob = Buffer.from(`\0\xff ${card}`, 'latin1').toString('base64');
  const result = {
    content: [
      image,
      { type: 'audio', mimeType: 'audio/wav', data },
      { type: 'resource', resource: { uri: 'a:b', blob } },
    ],
    structuredContent: { content: [image] },
  };
  expect(trimmerOf(redact()).result(result)).toEqual(result);
});

test('masks apply too, and a find and its text copy count once', () => {
  const trimmer = trimmerOf(redact('card'), obligation('MASK', { fields: 'pan', pattern: 'LAST_4' }));
  const result = (record) => ({ content: [text(JSON.stringify(record))], structuredContent: record });
  expect(trimmer.result(result({ pan: card, note: `paid by ${card}` }))).toEqual(
    result({ pan: `***${card.slice(-4)}`, note: 'paid by [redacted:card]' }),
  );
  expect(trimmer).toMatchObject({ valuesChanged: 1, redacted: { card: 1 } });
});

test("the protocol's numbers stay numbers, and the client's token stays", () => {
  const params = { progressToken: card, progress: Number(card) };
  expect(trimmerOf(redact()).notification({ method: 'notifications/progress', params }).params).toEqual({
    progressToken: card,
    progress: 0,
  });
});

test('what cannot be redacted does not leave', () => {
  const trimmer = trimmerOf(redact());
  const circular = { card };
  circular.content = circular;
  expect(trimmer.result(circular)).toBeUndefined();
  expect(trimmer.request(circular)).toBeUndefined();
  expect(trimmer.error({ code: 1, message: card, data: circular })).toEqual({ code: 1, message: WITHHELD_TEXT });
  expect(trimmer.result({ resultType: 'input_required', requestState: card })).toBeUndefined();
  expect(trimmer.result({ task: { statusMessage: card } })).toBeUndefined();
});

test.each([
  { properties: { 'a@example.com': { type: 'integer' } }, additionalProperties: false },
  { patternProperties: { '@': { type: 'integer' }, '^[^@]+$': { type: 'object' } }, additionalProperties: false },
  { propertyNames: { format: 'email' }, required: ['a@example.com'] },
])('a redacted key fits the relaxed schema %#', (schema) => {
  const { structuredContent } = trimmerOf(redact()).result({ structuredContent: { 'a@example.com': 1 } });
  const validate = new AjvJsonSchemaValidator().getValidator(relaxOutputSchema({ type: 'object', ...schema }));
  expect(validate(structuredContent)).toMatchObject({ valid: true, data: { '[redacted:email]': 1 } });
});
