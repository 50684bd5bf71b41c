import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from '#support/processes';
import { MISSPELT_SAFEGUARDS } from '../fixtures/safeguards/misspelt.js';
import { rule, workspace } from './helpers.js';

const fixture = (name: string) => readFileSync(join(ROOT, 'test/fixtures/safeguards', name), 'utf8');
const shop = (yaml: string) =>
  workspace({ 'shop.cedar': fixture('shop.cedar'), 'shop.json': fixture('shop.json'), 'p.test.yaml': yaml });
const TEST = 'policy test . --catalog shop=shop.json';
const call = (tool: string) => `{ principal: 'person:sam', action: shop/${tool} }`;

describe.concurrent('policy test', () => {
  test('cases give earlier calls and approvals, and an earlier call counts towards coverage', async () => {
    const report = await shop(fixture('shop.test.yaml')).json(`${TEST} --require-coverage`);
    expect(report).toMatchObject({ passed: 11, failed: 0, neverHeld: [] });
  });

  test('a failure shows the differences, and the earlier calls that were refused', async () => {
    const { code, stdout } = await shop(`cases:
  - name: wrong
    earlier:
      - { request: ${call('wipe')}, times: 5, approval: approved }
      - { request: ${call('payroll')} }
    request: ${call('wipe')}
    expect: { allowed: true, retryAfterSeconds: 60, remembered: [] }
`).run(TEST);
    expect(code).toBe(1);
    expect(stdout).toContain('allowed: expected true, got false');
    expect(stdout).toContain('retryAfterSeconds: expected 60, got 3600');
    expect(stdout).toContain('remembered: expected [], got [payroll]');
    expect(stdout).toContain('line 4: 2 of 5 earlier calls allowed, then DENY (LIMIT_REACHED: wipes)');
  });

  const withEarlier = (...fields: string[]) =>
    `cases:\n  - name: a\n    request: ${call('send')}\n    expect: { allowed: true }\n    earlier:\n` +
    fields.map((each) => `      - { request: ${call('wipe')}, ${each} }\n`).join('');

  test('each bad field of an earlier call is an error at its line', async () => {
    const faults = [
      ['ago: 30', 'write a duration'],
      ['ago: 2 hours', 'write a duration'],
      ['ago: -1h', 'write a duration'],
      ['ago: 1h, at: 2026-01-01', 'give at or ago, not both'],
      ['times: 0', 'from 1 to 100000'],
      ['times: 100001', 'from 1 to 100000'],
      ['approval: true', 'write approved or rejected'],
      ['repeat: 3', '"repeat"'],
    ] as const;
    const { code, stderr } = await shop(withEarlier(...faults.map(([field]) => field))).run(TEST);
    expect(code).toBe(2);
    for (const [index, [, cause]] of faults.entries()) expect(stderr).toMatch(new RegExp(`:${index + 6}:.*${cause}`));
  });

  test('an earlier call cannot come after its case', async () => {
    const { code, stderr } = await shop(withEarlier('at: 2026-01-06')).run(TEST);
    expect(code).toBe(2);
    expect(stderr).toMatch(/p\.test\.yaml:6:.*comes after its case, which is at 2026-01-05T12:00/);
  });
});

test('policy validate refuses each misspelt safeguard at its place, and knows what the folder remembers', async () => {
  const reader = (name: string) =>
    `@id("${name}") ${rule('forbid', 'whoami', ` when { context.remembered.contains("${name}") }`)}`;
  const { code, stdout } = await workspace({
    'bad.cedar': MISSPELT_SAFEGUARDS.map(
      ([annotation, effect], at) => `  ${annotation} @id("p${at}") ${rule(effect, 'get_user')}`,
    ).join('\n'),
    'readers.cedar': `${reader('seen')}\n${reader('sen')}`,
    'writer.cedar': `@id("writer") @unless_remembered("as=seen;for=1h") ${rule('forbid', 'get_user')}`,
  }).run('policy validate . --json');
  const { errors, warnings } = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(errors).toMatchObject(
    MISSPELT_SAFEGUARDS.map(([, , cause], at) => ({
      line: at + 1,
      column: 3,
      message: expect.stringContaining(cause),
    })),
  );
  expect(warnings).toMatchObject([{ file: 'readers.cedar', line: 2, help: 'did you mean `seen`?' }]);
});
