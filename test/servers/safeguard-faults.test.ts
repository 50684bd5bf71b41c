import pg from 'pg';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { TYPES } from '#client';
import { drained, metric } from '#support/metrics';
import { createDatabase, sql } from '#support/postgres';
import { eventually } from '#support/processes';
import { Relay } from '#support/relay';
import { openShop, recalls, shopCall as call, shopPolicy } from '#support/safeguards';
import { startService } from '#support/service';

let database, relay, service, client;

beforeAll(async () => {
  database = await createDatabase();
  relay = await Relay.to(database.url);
  service = await startService({ env: { DATABASE_URL: relay.url } });
  ({ client } = service);
  await openShop(client, {
    search: ['search', '@unless_within("calls=1000;per=1h")'],
    'no-send': ['send', '', recalls('payroll')],
    trial: ['trial', '', recalls('payroll')],
  });
  await client.updatePolicy('trial', { enforcementMode: 'SHADOW' });
});

afterAll(async () => {
  relay?.restore();
  await service?.dispose();
  await relay?.close();
  await database?.drop();
});

const PATIENT = { timeoutMs: 30_000 };
const limitsOf = async (id) => (await client.getUsage({ type: TYPES.human, id })).limits;
const outcomeOf = (answer) =>
  answer.then(
    ({ reason }) => reason,
    ({ code }) => code,
  );
const search = (id, options = PATIENT) => outcomeOf(client.decide(call(id, 'search'), options));
const recovered = () => eventually(async () => (await search('probe')) === 'PERMITTED');

/** Runs `work` while the node's state transaction, begun by `start`, waits for a lock. */
async function whileBlocked(lock, start, work) {
  const holder = new pg.Client(database.url);
  await holder.connect();
  try {
    await holder.query(`BEGIN; ${lock}`);
    const started = start();
    const blocked = 'SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))';
    await eventually(async () => (await holder.query(blocked)).rowCount > 0);
    await work(started);
    return [started];
  } finally {
    await holder.end();
  }
}

it.each(['cut', 'freeze'])('only covered calls fail after a %s, and they take nothing later', async (fault) => {
  await recovered();
  relay[fault]();
  const tools = ['search', 'send', 'trial', 'browse'];
  const expected = ['STATE_UNAVAILABLE', 'STATE_UNAVAILABLE', 'PERMITTED', 'PERMITTED'];
  expect(await Promise.all(tools.map((tool) => outcomeOf(client.decide(call(fault, tool), PATIENT))))).toEqual(
    expected,
  );
  expect(await Promise.all(tools.map((tool) => outcomeOf(client.simulate(call(fault, tool)))))).toEqual(expected);
  const { results } = await client.decideBatch(tools.map((tool) => call(fault, tool)));
  expect(results.map((result) => result.reason ?? result.error.code)).toEqual(expected);
  const response = await service.fetch('POST', '/access/v1/evaluations', {
    subject: { type: TYPES.human, id: fault },
    action: { name: 'tools/call', properties: {} },
    evaluations: tools.map((tool) => ({ resource: { type: 'tool', id: `shop/${tool}` } })),
    options: { evaluations_semantic: 'permit_on_first_permit' },
  });
  const failed = { decision: false, context: { error: { status: 503, code: 'STATE_UNAVAILABLE' } } };
  expect((await response.json()).evaluations).toMatchObject([failed, failed, { decision: true }]);

  relay.restore();
  await recovered();
  expect(await limitsOf(fault)).toEqual([]);
  await drained(service);
  const { items } = await client.listDecisions({ principal: fault });
  expect(items.map(({ reason }) => reason)).toEqual(Array(5).fill('PERMITTED'));
});

it("a gateway's shared request waits for the database only if each of its calls needs it", async () => {
  await recovered();
  const ask = async (...tools) => {
    const calls = tools.map((tool) => call('shared', tool));
    const presumed = calls.map((request) => ({ request, credential: { principal: request.principal } }));
    const { results } = await client.decidePresumed({ calls: presumed, mayWait: true });
    return results.map((result) => result.reason ?? result.error?.code ?? result);
  };
  expect(await ask('search', 'send', 'search')).toEqual(['PERMITTED', 'PERMITTED', 'PERMITTED']);
  relay.freeze();
  expect(await ask('search', 'trial', 'browse')).toEqual(['NEEDS_STATE', 'ASK_ALONE', 'PERMITTED']);
  expect(await ask('search', 'send')).toEqual(['STATE_UNAVAILABLE', 'STATE_UNAVAILABLE']);
  relay.restore();
  await recovered();
  expect(await limitsOf('shared')).toMatchObject([{ used: 2 }]);
  await drained(service);
  expect((await client.listDecisions({ principal: 'shared' })).items).toHaveLength(4);
});

it('a call whose client has gone takes nothing, and the others are served', async () => {
  const leaving = new AbortController();
  const [answers] = await whileBlocked(
    'LOCK safeguard_state',
    () => Promise.all([search('gone', { signal: leaving.signal }), search('stays')]),
    async () => {
      await eventually(async () => (await metric(service, 'mcp_pdp_state_waiting_calls')) === 2);
      leaving.abort();
      await client.decide(call('other', 'browse'));
      await client.getStatus();
    },
  );
  expect((await answers)[1]).toBe('PERMITTED');
  await recovered();
  expect([await limitsOf('gone'), await limitsOf('stays')]).toMatchObject([[], [{ used: 1 }]]);
});

it('a call that times out during the write is rolled back', async () => {
  await sql(
    database.url,
    `CREATE FUNCTION held() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
       AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
     CREATE TRIGGER held BEFORE UPDATE ON safeguard_state FOR EACH ROW EXECUTE FUNCTION held()`,
  );
  await whileBlocked(
    'SELECT pg_advisory_xact_lock(1)',
    () => search('late'),
    async (answer) => expect(await answer).toBe('STATE_UNAVAILABLE'),
  );
  await sql(database.url, 'DROP FUNCTION held CASCADE');
  await recovered();
  expect(await limitsOf('late')).toEqual([]);
});

it('a waiting call delays no write, and is decided by the policies of its turn', async () => {
  const cedar = shopPolicy('search', '@unless_within("calls=5;per=1h")', `principal == ${TYPES.human}::"new"`);
  await client.createPolicy({ id: 'added', cedar, enforcementMode: 'SHADOW' });
  const [answer] = await whileBlocked(
    'LOCK safeguard_state',
    () => search('new'),
    () => client.updatePolicy('added', { enforcementMode: 'FULL' }),
  );
  expect(await answer).toBe('PERMITTED');
  expect(await limitsOf('new')).toMatchObject(['added', 'search'].map((policyId) => ({ policyId, used: 1 })));
});

it('refuses covered calls once their bodies fill the queue, and no others', async () => {
  const large = (tool) => outcomeOf(client.decide(call('large', tool, { text: ' '.repeat(3_500_000) }), PATIENT));
  const [answers] = await whileBlocked(
    'LOCK safeguard_state',
    () =>
      Array.from({ length: 4 }, () =>
        client.decide(call('large', 'search', { text: ' '.repeat(3_500_000) }), PATIENT).catch(String),
      ),
    async (waiting) => {
      expect(await Promise.race(waiting)).toContain('too many such calls are waiting');
      expect(await large('browse')).toBe('PERMITTED');
    },
  );
  await Promise.all(answers);
});

it('takes nothing while the log is full, and removes what has expired', async () => {
  await recovered();
  await sql(
    database.url,
    `INSERT INTO safeguard_state (key, subject_key, expires_at)
     SELECT n, 'old', now() - interval '1s' FROM generate_series(1, 1200) AS n`,
  );
  await service.program.stop();
  service.env.PDP_SPOOL_BYTES = String(2 ** 17);
  await service.start();
  await eventually(
    async () => (await sql(database.url, `SELECT FROM safeguard_state WHERE subject_key = 'old'`)).length === 0,
  );
  expect(await limitsOf('stays')).toHaveLength(1);

  let allowed = 0;
  const browse = Array(100).fill(call('filler', 'browse'));
  await whileBlocked(
    'LOCK log_positions',
    () => client.decideBatch(browse),
    async () => {
      await eventually(() =>
        client.decideBatch(browse).then(
          () => false,
          () => true,
        ),
      );
      let outcome;
      while ((outcome = await search('full')) === 'PERMITTED') allowed++;
      expect(outcome).toBe('LOG_UNAVAILABLE');
      expect(await outcomeOf(client.decideBatch([call('full', 'search')]))).toBe('LOG_UNAVAILABLE');
    },
  );
  expect((await limitsOf('full'))[0]?.used ?? 0).toBe(allowed);
});
