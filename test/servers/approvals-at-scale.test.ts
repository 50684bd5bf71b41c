import { describe, expect, it } from 'vitest';
import { everyItem } from '#client';
import { metric } from '#support/metrics';
import { sql } from '#support/postgres';
import { eventually } from '#support/processes';
import { approversOf } from '../../dist/apps/pdp/approvals/approvers.js';
import { agent, person, useService } from '../store/fixtures.js';

const pdp = useService(() => ({ env: { PDP_SWEEP_SECONDS: '1', PDP_LOG_RETENTION_DAYS: '2' } }));
const query = (text: string, values?: unknown[]) => sql(pdp.service.env.DATABASE_URL!, text, values);

/** Requests of one instant, which last an hour. */
function insert(count: number, approver: string, age: string) {
  const request = { principal: agent('bot'), tool: 'delete', policies: [], by: [`person:${approver}`] };
  return query(
    `INSERT INTO approvals (id, principal_key, fingerprint, created_at, expires_at, request, approvers, input)
     SELECT gen_random_uuid(), $5, n, now() - $2::interval, now() - $2::interval + '1 hour', $3, $4, '{"id":1}'
     FROM generate_series(1, $1) n`,
    [count, age, request, approversOf(request), approver],
  );
}

describe('a large table of approval requests', () => {
  it('loses the arguments of expired requests, and the requests that are older than the log', async () => {
    await Promise.all([
      insert(1200, 'old', '3 days'),
      insert(1200, 'expired', '1 day'),
      insert(3, 'open', '10 minutes'),
    ]);
    const kept = () =>
      query(
        'SELECT principal_key AS kind, count(*)::int, count(input)::int AS whole FROM approvals GROUP BY 1 ORDER BY 1',
      );
    await expect.poll(kept, { timeout: 20_000 }).toEqual([
      { kind: 'expired', count: 1200, whole: 0 },
      { kind: 'open', count: 3, whole: 3 },
    ]);
    await eventually(async () => (await metric(pdp.service, 'mcp_pdp_approvals_pending')) === 3);
    expect(await metric(pdp.service, 'mcp_pdp_approval_oldest_seconds')).toBeGreaterThanOrEqual(600);
  });

  it('is paged whole for an approver, also within one instant', async () => {
    await pdp.client.putEntities([{ uid: person('few') }]);
    const few = await pdp.service.clientFor({ role: 'approver', principal: person('few') });
    await insert(25, 'few', '30 minutes');
    await insert(2000, 'many', '1 minute');
    const ids = [];
    for await (const { id } of everyItem((page) => few.listApprovals({ ...page, limit: 4 }))) ids.push(id);
    expect(ids).toHaveLength(25);
    expect(new Set(ids).size).toBe(25);
  });
});
