import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { PdpClient } from '#client';
import { WebhookReceiver, askApproval, requireApprovals } from '#support/approvals';
import { metric } from '#support/metrics';
import { sql } from '#support/postgres';
import { CLI, Program, eventually, temporaryFolder } from '#support/processes';
import { ADMIN_KEY, startService, type TestService } from '#support/service';
import { person } from '../store/fixtures.js';

const receiver = new WebhookReceiver();
let node: TestService;
const ask = (client = node.client, caller = 'jane') => askApproval(client, person(caller), 'delete');
const query = (text: string, values?: unknown[]) => sql(node.env.DATABASE_URL!, text, values);
const delivered = () =>
  eventually(async () => (await query('SELECT FROM approvals WHERE notify_at IS NOT NULL')).length === 0);

beforeAll(async () => {
  await receiver.start();
  node = await startService({ env: { ...receiver.env, PDP_LOG_LEVEL: 'debug' } });
  await node.client.putEntities([{ uid: person('ann') }]);
  await requireApprovals(node.client, { delete: 'by=person:ann' });
});
beforeEach(() => void (receiver.respond = (response) => response.end()));
afterAll(async () => {
  await node?.dispose();
  receiver.close();
});

describe('with two nodes', () => {
  let second: Program;
  let url: string;
  beforeAll(async () => {
    const env = { ...node.env, PORT: '0', PDP_DATA_DIR: temporaryFolder(), PDP_SWEEP_SECONDS: '300' };
    second = new Program([CLI, 'serve'], { env });
    url = await eventually(() => /serving at (\S+),/.exec(second.stdout)?.[1], 60_000);
  });
  afterAll(() => second.stop());

  it('each request is posted once, and links lead to the port that a node really has', async () => {
    const clients = [node.client, new PdpClient({ url, key: ADMIN_KEY })];
    const asked = await Promise.all(Array.from({ length: 40 }, (_, n) => ask(clients[n % 2], `caller-${n}`)));
    await delivered();
    expect(receiver.posts.map(({ body }) => body!.data.id as string).sort()).toEqual(asked.map(({ id }) => id).sort());
    expect(asked[1].url).toBe(`${url}/approvals/${asked[1].id}`);
    expect(url).not.toMatch(/:0$/);
  });

  it("a person who was disabled on one can't answer on the other", async () => {
    const { key } = await node.client.createKey({ name: 'ann', role: 'approver', principal: person('ann') });
    const { revision } = await node.client.getStatus();
    const call = { principal: person('jane'), action: 'vault/delete', minRevision: revision };
    const { approval } = await new PdpClient({ url, key: ADMIN_KEY }).decide(call);
    await node.client.patchEntity(person('ann'), { attrs: { disabled: true } });
    await expect(new PdpClient({ url, key }).approve(approval!.id)).rejects.toThrow('disabled');
    await delivered();
  });
});

describe('a receiver that fails', () => {
  it('is tried again, is not followed elsewhere, and is not named in the log', async () => {
    const faults: (typeof receiver.respond)[] = [
      (response) => response.writeHead(307, { location: '/elsewhere' }).end(),
      (response) => response.destroy(),
    ];
    receiver.respond = (response) => (faults.shift() ?? (() => response.end()))(response);
    const { id } = await ask();
    await delivered();
    expect(receiver.postsOf(id).map(({ path, body }) => [path, body?.data.id])).toEqual(
      [0, 1, 2].map(() => [receiver.path, id]),
    );
    expect(await metric(node, 'mcp_pdp_approval_webhook_failures_total')).toBe(2);
    expect(node.program.stderr).toContain('status 307');
    const { host } = new URL(receiver.env.PDP_APPROVAL_WEBHOOK_URL);
    for (const secret of [host, receiver.path, receiver.secret.slice(6)])
      expect(node.program.stderr).not.toContain(secret);
  });

  it('holds up no decision and no other post by keeping silent, and is timed out', async () => {
    receiver.respond = () => {};
    const { id } = await ask();
    await eventually(() => receiver.postsOf(id).length === 1);
    receiver.respond = (response) => response.end();
    const other = await ask();
    await eventually(() => receiver.postsOf(other.id).length === 1);
    expect(node.program.stderr).not.toContain('TimeoutError');
    await delivered();
    expect(receiver.postsOf(id)).toHaveLength(2);
    expect(node.program.stderr).toContain('TimeoutError');
  });

  it('gets after a restart what is still waiting, and not what has been answered', async () => {
    receiver.respond = (response) => response.writeHead(500).end();
    const [waiting, answered] = await Promise.all([ask(), ask()]);
    await eventually(() => receiver.postsOf(waiting.id).length > 0 && receiver.postsOf(answered.id).length > 0);
    await node.client.reject(answered.id);
    await node.program.stop();
    receiver.posts.length = 0;
    receiver.respond = (response) => response.end();
    await node.start();
    await eventually(() => receiver.posts.length > 0);
    await sleep(1000);
    expect(receiver.posts.map(({ id }) => id)).toEqual([waiting.id]);
  });
});
