import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { TYPES } from '#client';
import { eventually } from '#support/processes';
import { startService } from '#support/service';

it('keeps a catalog closed when a node that has not heard of that fetches it', async () => {
  const tools = [{ name: 'get_user', group: 'openiam:mcp:identity:read' }];
  const server = createServer((_, response) => response.end(JSON.stringify({ tools }))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const admin = await startService({ database: 'postgresql' });
  onTestFinished(() => admin.dispose());
  const PDP_CATALOG_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const env = { DATABASE_URL: admin.env.DATABASE_URL, PDP_CATALOG_URL, PDP_SWEEP_SECONDS: '300' };
  const lagging = await startService({ env });
  onTestFinished(() => lagging.dispose());
  await eventually(() => lagging.program.stderr.includes('catalog loaded'), 50_000);

  await admin.client.putCatalog('default', { noPolicy: 'deny', tools });
  expect((await lagging.client.getCatalog('default')).closed).toBe(false);
  tools.push({ name: 'whoami', group: tools[0].group });
  expect(await lagging.client.refreshCatalog()).toMatchObject({ closed: true, toolCount: 2 });
  const call = { principal: { type: TYPES.human, id: 'sam' }, action: 'whoami' };
  expect((await lagging.client.decide(call)).decision).toBe('NO_POLICY_DENY');
});
