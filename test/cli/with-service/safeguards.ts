import { parse } from 'csv-parse/sync';
import { v7 } from 'uuid';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '#support/processes';
import { person, rule } from '../helpers.js';
import type { Context } from './context.js';

export function safeguards(context: Context) {
  const principal = person('guarded');
  const call = { principal, action: 'search_users', arguments: { query: 'a', limit: 30 } };

  test('simulations, reviews and the log say what a call needs, and what became of it', async () => {
    const { client } = context;
    const annotations = '@unless_approved("by=self") @unless_within("sum=limit;max=50;per=1h")';
    await client.putEntities([{ uid: principal }]);
    const cedar = `${annotations} ${rule('forbid', 'search_users')}`;
    await client.createPolicy({ id: 'careful', cedar, enforcementMode: 'FULL' });
    onTestFinished(() => client.deletePolicy('careful'));
    const { run } = context.open();
    const simulate = () => run('simulate person:guarded search_users --arg query=a --arg limit:=30 --expect allow');

    const [waiting, review] = await Promise.all([simulate(), run('what-can guarded --args {"query":"a","limit":1}')]);
    expect(waiting.code).toBe(1);
    expect(waiting.stdout).toContain('DENY (APPROVAL_REQUIRED: careful)');
    expect(waiting.stdout).toMatch(
      /Needs +at most 50 in limit per 1h for each principal, and approval by self within 15m/,
    );
    expect(review.stdout).toMatch(/^search_users .*approval by self/m);

    const { approval } = await client.decide(call);
    await client.approve(approval!.id);
    const { decisionId } = await client.decide(call);
    const attributes = { MCP_POLICY_MODE: 'ENFORCE' as const, MCP_POLICY_IDS: '', MCP_OBLIGATIONS_APPLIED: 'REDACT' };
    const ending = {
      outcome: 'OK' as const,
      ran: true,
      durationMs: 1,
      valuesChanged: 0,
      redacted: { card: 2 },
      attributes,
    };
    const event = {
      id: v7(),
      decisionId,
      timestamp: new Date().toISOString(),
      principal,
      tool: 'search_users',
      argumentDigest: '',
    };
    await client.decide(call);
    await client.sendEvents([{ type: 'MCP_TOOL_CALL', ...event, ...ending }]);
    await eventually(async () => (await client.getDecision(decisionId)).toolCall);

    const [full, entry, table, csv] = await Promise.all([
      simulate(),
      run('log', decisionId),
      run('log --principal guarded'),
      run('log --principal guarded --format csv'),
    ]);
    expect(full).toMatchObject({ code: 1, stdout: expect.stringMatching(/LIMIT_REACHED[^]*Room again +after \d/) });
    expect(entry.stdout).toMatch(
      new RegExp(`Approvals +${approval!.id}, answered by key:.*\\nAmounts +limit 30\\nRedacted +2 card`),
    );
    expect(table.stdout).toMatch(/careful \(LIMIT_REACHED\)[^]*careful \(APPROVAL_REQUIRED\)/);
    expect(parse(csv.stdout, { columns: true })[1]).toMatchObject({ approvalIds: approval!.id, redacted: '2 card' });
  });
}
