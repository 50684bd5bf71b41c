import assert from 'node:assert/strict';
import { checkLog, healthStatus, msUntil } from '../checks.js';
import { Decisions, codeOf, forbidAuditGroup, forbidPerson, personCalls } from '../load.js';
import type { Drill } from '../run.js';

export const drill: Drill = async (run) => {
  const maxStaleSeconds = run.size(10, 3);
  const url = await run.database();
  const database = await run.relay(url);
  const [node, peer] = await Promise.all([
    run.node({ DATABASE_URL: database.url, PDP_SWEEP_SECONDS: '1', PDP_MAX_STALE_SECONDS: String(maxStaleSeconds) }),
    run.node({ DATABASE_URL: url }),
  ]);
  await forbidAuditGroup(peer, node);
  const decisions = new Decisions(run, [node]);
  run.figure('PDP_MAX_STALE_SECONDS', maxStaleSeconds, 's');

  for (const fault of ['cut', 'freeze'] as const) {
    await decisions.progress(100);
    database[fault]();
    const unreadyMs = await msUntil(async () => (await healthStatus(node, 'ready')) === 503);
    run.duration(`${fault}: not ready after`, unreadyMs, maxStaleSeconds * 1000 + 500);
    const call = personCalls('get_user', `refused-during-${fault}`);
    await peer.client.createPolicy({ id: fault, cedar: forbidPerson(call.principal.id), enforcementMode: 'FULL' });
    assert.equal(await node.client.decide(call).catch(codeOf), 'NODE_STALE');
    assert.equal(await healthStatus(node, 'live'), 200);

    database.restore();
    let allowed = 0;
    const recoveryMs = await msUntil(async () => {
      allowed += Number((await node.client.decide(call)).allowed);
      return true;
    });
    run.duration(`${fault}: deciding again after`, recoveryMs, 3000);
    run.none(`${fault}: calls allowed by the policies of before the outage`, allowed);
    await msUntil(async () => (await healthStatus(node, 'ready')) === 200);
  }
  await checkLog(run, [peer, node], decisions);
  run.none('decisions that failed for another cause', decisions.failedExcept('NODE_STALE'));
};
