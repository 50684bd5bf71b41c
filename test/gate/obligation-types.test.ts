import { afterAll, expect, test } from 'vitest';
import { parseObligations } from '#engine';
import { ResultTrimmer } from '#gate';
import { OBLIGATION_TYPES, combineObligations } from '#obligations';

OBLIGATION_TYPES.set('BLANK', {
  parameters: ['fields'],
  check({ fields }, report) {
    if (!fields) report.error('needs fields=…');
  },
  fieldRule: () => 'FULL',
});
afterAll(() => void OBLIGATION_TYPES.delete('BLANK'));

const parse = (params: string) => parseObligations('P', { obligation1: 'blank', obligation1_params: params });
const trimmer = new ResultTrimmer(combineObligations(parse('fields=card').obligations));

test('the engine checks the parameters of a type that is added to the table', () => {
  expect(parse('fields=card')).toMatchObject({ obligations: [{ type: 'BLANK' }], errors: [], warnings: [] });
  expect(parse('field=card')).toMatchObject({
    errors: [{ message: '@obligation1 needs fields=…' }],
    warnings: [{ message: '@obligation1_params sets "field", which BLANK does not use' }],
  });
});

test('its fieldRule reaches JSON text, resources and structured content', () => {
  const resultWith = (card: string) => ({
    content: [
      { type: 'text', text: JSON.stringify({ card }) },
      { type: 'resource', resource: { uri: 'card:1', text: JSON.stringify({ card }) } },
    ],
    structuredContent: { card },
  });
  expect(trimmer.result(resultWith('4242'))).toEqual(resultWith('***'));
});

test('the warning on an unknown type lists the types of the table', () => {
  const { warnings } = parseObligations('P', { obligation1: 'SIGN' });
  expect(warnings[0].message).toMatch(/^@obligation1 is not MASK, MINIMIZE, REDACT, LOG.* or BLANK: /);
});
