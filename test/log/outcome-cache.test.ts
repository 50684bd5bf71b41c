import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MCP_DEFAULTS } from '#contracts';
import { combine } from '#engine';
import { OutcomeCache } from '../../dist/apps/pdp/decision-log/write/outcomes.js';

const rules = Array.from({ length: 25 }, (_, n) => ({
  id: `policy-${n}`,
  version: 1,
  effect: n % 2 ? 'permit' : 'forbid',
  priority: n,
  enforcementMode: 'PARTIAL',
  percentage: 50,
  obligations: [],
}));

function sample() {
  const principal = { type: 'Person', id: 'a' };
  const call = {
    principal,
    resource: { ...principal },
    actionType: 'MCP_TOOL',
    action: 'a',
    mcp: { ...MCP_DEFAULTS },
    allowedByDefault: true,
  };
  return {
    day: 1,
    request: { mcp: {} },
    call,
    findings: [rules.map((rule) => ({ rule, governs: true, result: 'NOT_HELD' }))],
  };
}

const other = (value) => (typeof value === 'boolean' ? !value : Array.isArray(value) ? ['other'] : 'other');
const EDITS = [
  (input) => input.day++,
  ({ request }) => (request.gateMode = 'SHADOW'),
  ({ request }) => (request.invokingSystem = 'other'),
  ({ request }) => (request.entities = [{}]),
  ({ request }) => (request.context = { a: 1 }),
  ({ call }) => (call.refusal = 'AGENT_REFUSED'),
  ({ call }) => (call.agentId = 'agent'),
  ({ call }) => (call.principal.type = 'Other'),
  ({ call }) => (call.resource.type = 'Other'),
  ({ findings }) => findings.push([]),
  ({ findings }) => findings.push(findings[0].splice(9)),
  ({ findings }) => (findings[0][0].rule = { ...rules[0], version: 2 }),
  ...['actionType', 'action', 'allowedByDefault'].map(
    (field) =>
      ({ call }) =>
        (call[field] = other(call[field])),
  ),
  ...Object.keys(MCP_DEFAULTS).flatMap((field) => [
    ({ call }) => (call.mcp[field] = other(call.mcp[field])),
    ({ call, request }) => (request.mcp[field] = call.mcp[field]),
  ]),
  ...rules.flatMap((_, n) =>
    [{ governs: false }, { result: 'HELD' }, { result: 'ERROR' }].map(
      (change) =>
        ({ findings }) =>
          Object.assign(findings.flat()[n], change),
    ),
  ),
];

test('a cached outcome is never handed to a call that differs in anything that it records', () => {
  const cache = new OutcomeCache();
  const check = (edits) => {
    const input = sample();
    for (const edit of edits) edit(input);
    const { day, request, call, findings } = input;
    const outcome = { ...combine(call, findings, ({ governs }) => governs), call, findings };
    expect(cache.get(day, request, outcome).record).toBe(new OutcomeCache().get(day, request, outcome).record);
  };
  check([]);
  for (const edit of EDITS) check([edit]);
  fc.assert(fc.property(fc.subarray(EDITS, { maxLength: 4 }), check), { seed: 6, numRuns: 300 });
});
