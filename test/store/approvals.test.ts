import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { TYPES, everyItem, type PdpClient } from '#client';
import { APPROVAL_MESSAGE, WebhookReceiver, askApproval, requireApprovals } from '#support/approvals';
import { eventually } from '#support/processes';
import { ADMIN_KEY } from '#support/service';
import { group, workspace } from '../cli/helpers.js';
import { activeAgent, agent, person, problemOf, role, useService } from './fixtures.js';

const receiver = new WebhookReceiver();
beforeAll(() => receiver.start());
afterAll(() => receiver.close());
const pdp = useService(() => ({ env: { ...receiver.env, PDP_PUBLIC_URL: 'https://pdp.example.com/' } }));

const PEOPLE = ['ann', 'rob', 'sam', 'eve'];
const approvers: Record<string, PdpClient> = {};
const approverFor = (id: string) => pdp.service.clientFor({ role: 'approver', principal: person(id) });
const ask = (tool: string, principal = agent('bot'), args?: Parameters<typeof askApproval>[3]) =>
  askApproval(pdp.client, principal, tool, args);
const codeOf = (pending: Promise<unknown>) =>
  pending.then(
    () => 'done',
    ({ code }) => code,
  );
const password = ['kq7', 'Zp2', 'x9Lm', '41vB'].join('');

beforeAll(async () => {
  await pdp.client.putEntities([
    { uid: group('on-call'), parents: [group('security')] },
    { uid: role('lead'), parents: [role('manager')] },
    { uid: person('ann'), parents: [group('on-call')] },
    { uid: person('rob'), parents: [role('lead')] },
    { uid: person('sam'), attrs: { displayName: 'Sam Lee' } },
    { uid: person('eve'), parents: [role('security'), group('manager')] },
    activeAgent('bot'),
    activeAgent('ann'),
  ]);
  await requireApprovals(pdp.client, {
    group: 'by=group:security',
    role: 'by=role:manager',
    person: 'by=person:rob,person:eve',
    sponsor: 'by=sponsor',
    self: 'by=self',
    either: 'by=self,group:security',
    brief: 'by=group:security;for=1s',
  });
  for (const id of PEOPLE) approvers[id] = await approverFor(id);
});

describe('an approver', () => {
  it.each([
    ['group', agent('bot'), ['ann']],
    ['role', agent('bot'), ['rob']],
    ['person', agent('bot'), ['rob', 'eve']],
    ['sponsor', agent('bot'), ['sam']],
    ['sponsor', person('ann'), []],
    ['self', person('eve'), ['eve']],
    ['self', agent('ann'), []],
    ['group', person('ann'), []],
    ['group', agent('ann'), ['ann']],
    ['person', person('rob'), ['eve']],
    ['either', person('sam'), ['ann', 'sam']],
  ])('of %s, called by %o, is one of %o', async (tool, principal, allowed) => {
    const { id } = await ask(tool, principal);
    for (const name of PEOPLE) {
      const may = allowed.includes(name as never);
      const listed = (await approvers[name].listApprovals()).items.some((each) => each.id === id);
      expect([name, listed, await codeOf(approvers[name].getApproval(id))]).toEqual([
        name,
        may,
        may ? 'done' : 'NOT_FOUND',
      ]);
      if (!may) expect(await codeOf(approvers[name].approve(id))).toBe('NOT_FOUND');
    }
    const { answer } = await (approvers[allowed[0]] ?? pdp.client).approve(id);
    expect(answer!.by).toBe(allowed[0] ? `person:${allowed[0]}` : 'key:PDP_ADMIN_KEY');
  });

  it("can't approve their own call as the sponsor of the agent that made it", async () => {
    const call = { principal: person('sam'), action: 'vault/sponsor', mcp: { agentNhiId: 'bot' } };
    const { id } = (await pdp.client.decide(call)).approval!;
    expect(await pdp.client.getApproval(id)).toMatchObject({ sponsorId: 'sam' });
    expect(await codeOf(approvers.sam.approve(id))).toBe('NOT_FOUND');
  });

  it('is judged by the directory as it is when they answer', async () => {
    const kim = person('kim');
    await pdp.client.putEntities([{ uid: kim }]);
    const [client, { id }] = await Promise.all([approverFor('kim'), ask('group')]);
    expect(await codeOf(client.getApproval(id))).toBe('NOT_FOUND');
    await pdp.client.patchEntity(kim, { parents: [group('security')] });
    expect(await codeOf(client.getApproval(id))).toBe('done');
    await pdp.client.patchEntity(kim, { attrs: { disabled: true } });
    for (const refused of [() => client.listApprovals(), () => client.getApproval(id), () => client.approve(id)]) {
      expect(await codeOf(refused())).toBe('ACCESS_DENIED');
    }
    await pdp.client.patchEntity(kim, { attrs: { disabled: false } });
    await pdp.client.deleteEntity(kim);
    expect(await codeOf(client.approve(id))).toBe('UNAUTHENTICATED');
    expect(await pdp.client.getApprovalStatus(id)).toEqual({ status: 'pending' });
  });

  it.each([
    [{}, TYPES.human],
    [{ principal: agent('bot') }, TYPES.human],
    [{ principal: person('nobody') }, 'is not stored'],
    [{ principal: person('ann'), clientId: 'c' }, 'only a caller key'],
  ])('has no key made of %o', async (fields, cause) => {
    await expect(pdp.client.createKey({ name: 'a', role: 'approver', ...fields })).rejects.toThrow(cause);
  });
});

const as = (key: string) => workspace({}, { PDP_URL: pdp.service.url, PDP_KEY: key });

describe('a request', () => {
  it('shows its arguments only to those who may answer, with secrets redacted, and in no list', async () => {
    const { id, url } = await ask('group', agent('bot'), { path: '/tmp/a', env: `DB_PASSWORD=${password}` });
    const seen = await approvers.ann.getApproval(id);
    expect(seen).toMatchObject({ url, tool: 'vault/group', policies: [{ message: APPROVAL_MESSAGE }] });
    expect(url).toBe(`https://pdp.example.com/approvals/${id}`);
    expect(seen.arguments).toEqual({ path: '/tmp/a', env: 'DB_PASSWORD=[redacted:secret]' });
    expect((await pdp.client.listApprovals({ limit: 1 })).items).toEqual([{ ...seen, arguments: undefined }]);
    for (const reader of ['author', 'auditor'] as const) {
      const client = await pdp.service.clientFor({ role: reader });
      expect(await client.getApproval(id)).toEqual({ ...seen, arguments: undefined });
    }
  });

  it('shows where a path leads, and the context, as it shows the arguments', async () => {
    const { approval } = await pdp.client.decide({
      principal: agent('bot'),
      action: 'vault/group',
      arguments: { path: '/tmp/old.log' },
      otherReadings: [{ path: '/srv/\u202Epayroll.db', env: `DB_PASSWORD=${password}` }],
      context: { contentProviderId: 'intranet' },
    });
    const { id } = approval!;
    expect(await approvers.ann.getApproval(id)).toMatchObject({
      otherReadings: [{ path: '/srv/\u202Epayroll.db', env: 'DB_PASSWORD=[redacted:secret]' }],
      context: { contentProviderId: 'intranet' },
    });
    const auditor = await pdp.service.clientFor({ role: 'auditor' });
    const hidden = [await auditor.getApproval(id), await pdp.client.listApprovals()];
    expect(JSON.stringify(hidden)).not.toMatch(/payroll\.db|intranet/);
    const { stdout } = await as(ADMIN_KEY).run('approvals show', id);
    expect(stdout).toMatch(
      /old\.log[^]+Also read as:[^]+\\u202epayroll\.db[^]+Context:[^]+is a link[^]+hidden from you/,
    );
  });

  it('shows every digit of a large integer', async () => {
    const body = `{"principal":${JSON.stringify(agent('bot'))},"action":"vault/group","arguments":{"id":9007199254740993}}`;
    const { approval } = (await (await pdp.service.fetch('POST', 'decisions', body)).json()) as {
      approval: { id: string };
    };
    expect((await pdp.client.getApproval(approval.id)).arguments).toEqual({ id: '9007199254740993' });
  });

  it('takes one of many racing answers, and raises no revision', async () => {
    const [{ id }, { revision }] = await Promise.all([ask('group'), pdp.client.getStatus()]);
    const answers = await Promise.allSettled(
      [0, 1, 2, 3, 4, 5].map((n) => (n % 2 ? pdp.client.reject(id) : approvers.ann.approve(id, { comment: `n${n}` }))),
    );
    const { answer } = await pdp.client.getApproval(id);
    expect(answers.flatMap((each) => (each.status === 'fulfilled' ? [each.value.answer] : []))).toEqual([answer]);
    for (const each of answers.filter((one) => one.status === 'rejected')) {
      expect(each.reason).toMatchObject({ status: 409, message: expect.stringContaining(`by ${answer!.by}`) });
    }
    expect((await pdp.client.getStatus()).revision).toBe(revision);
  });

  it('is listed by its status, and takes no answer once it has expired', async () => {
    const [expired, used, approved, rejected, pending] = await Promise.all([
      ask('brief'),
      ask('group', agent('bot'), { once: true }),
      ...[0, 1, 2].map(() => ask('group')),
    ]);
    await Promise.all([pdp.client.approve(used.id), pdp.client.approve(approved.id)]);
    expect((await pdp.service.fetch('POST', `approvals/${rejected.id}/reject`)).status).toBe(200);
    const ran = await pdp.client.decide({ principal: agent('bot'), action: 'vault/group', arguments: { once: true } });
    expect(await pdp.client.getApproval(used.id)).toMatchObject({ usedDecisionId: ran.decisionId });
    await eventually(async () => (await pdp.client.getApprovalStatus(expired.id)).status === 'expired');
    await expect(pdp.client.approve(expired.id)).rejects.toMatchObject({
      status: 409,
      message: expect.stringContaining('expired at'),
    });
    expect((await pdp.client.getApproval(expired.id)).arguments).toBeUndefined();

    const made = { expired, used, approved, rejected, pending };
    for (const status of Object.keys(made) as (keyof typeof made)[]) {
      const found = [];
      for await (const each of everyItem((page) => pdp.client.listApprovals({ ...page, status, limit: 5 })))
        found.push(each);
      expect(new Set(found.map((each) => each.status))).toEqual(new Set([status]));
      expect(found.filter(({ id }) => id === made[status].id)).toHaveLength(1);
    }
    const metrics = await (await pdp.service.fetch('GET', '/metrics')).text();
    expect(metrics).toMatch(/^mcp_pdp_approval_answers_total\{result="rejected"\} [12]$/m);
  });

  it('is left as it was by bad input', async () => {
    const { id } = await ask('group');
    const cursor = Buffer.from('[1,"x"]').toString('base64url');
    for (const [method, path, body, status, cause] of [
      ['POST', `approvals/${id}/approve`, { comment: 'x'.repeat(5000) }, 400, 'comment must be at most'],
      ['POST', `approvals/${id}/approve`, { approved: false }, 400, 'unknown field'],
      ['POST', 'approvals/nonsense/approve', {}, 404, 'no approval request'],
      ['GET', 'approvals?status=open', undefined, 400, 'status must be one of'],
      ['GET', `approvals?cursor=${cursor}`, undefined, 400, 'cursor'],
    ] as const) {
      const problem = await problemOf(pdp.service.fetch(method, path, body));
      expect(problem).toMatchObject({ status, detail: expect.stringContaining(cause) });
    }
    expect(await pdp.client.getApprovalStatus(id)).toEqual({ status: 'pending' });
  });
});

describe('the webhook', () => {
  it("gets a signed post with a link, no argument, and no mention or link of the caller's making", async () => {
    const caller = person('<!channel> @here `<https://example.org|ok>` example.org\n& co');
    const { id, url } = await ask('group', caller, { note: 'quarterly-figures' });
    const { path, body } = await eventually(() => receiver.postsOf(id)[0]);
    expect(path).toBe(receiver.path);
    expect(body).toMatchObject({
      type: 'approval.requested',
      data: { id, url, principal: caller, tool: 'vault/group' },
    });
    expect(JSON.stringify(body)).not.toContain('quarterly-figures');
    const [first, message, last] = body!.text.split('\n');
    expect(first).not.toMatch(/[<>]|@here|https:\/|example\.org/);
    expect(first.replaceAll('\u200B', '')).toBe(
      "`&lt;!channel&gt; @here '&lt;https://example.org|ok&gt;' example.org\\u000a&amp; co` asks for approval to call `vault/group`.",
    );
    expect(message).toContain(APPROVAL_MESSAGE);
    expect(last).toContain(`<${url}>`);
  });
});

describe('the CLI', () => {
  it("makes an approver's key, with which it lists, shows and answers", async () => {
    const args = {
      path: 'a\u202Etxt.exe\u001B[2K\u200B\u{E0041}',
      env: `DB_PASSWORD=${password}`,
      count: 1e21,
      long: 'é'.repeat(20_000),
    };
    const [{ key }, { id }] = await Promise.all([
      as(ADMIN_KEY).json('key create rob --role approver --principal rob'),
      ask('role', agent('bot'), args),
      ask('role', person('sam')),
    ]);
    const { run, json } = as(key);
    const [list, { stdout }] = await Promise.all([run('approvals list'), run('approvals show', id)]);
    expect(list.stdout).toMatch(new RegExp(`${id} +pending +agent:bot +vault/role`));
    expect(list.stdout).toContain('person:sam (Sam Lee)');
    expect(stdout).toContain(String.raw`"a\u202etxt.exe\u001b[2K\u200b\udb40\udc41"`);
    for (const part of [args.long, APPROVAL_MESSAGE, 'is hidden from you', 'last digits rounded'])
      expect(stdout).toContain(part);
    expect((await json('approvals reject', id, '--comment', 'Not now')).answer).toMatchObject({
      approved: false,
      comment: 'Not now',
    });
    expect(await run('approvals approve', id)).toMatchObject({
      code: 5,
      stderr: expect.stringContaining('already rejected by person:rob'),
    });
  });

  it("shows and clears a principal's usage", async () => {
    const cedar = `@unless_within("calls=5;per=1h") @unless_remembered("as=payroll;for=1h")
      forbid (principal == ${TYPES.human}::"sam", action == ${TYPES.toolAction}::"whoami", resource);`;
    await pdp.client.createPolicy({ id: 'few', cedar, enforcementMode: 'FULL' });
    await pdp.client.decide({ principal: person('sam'), action: 'whoami' });
    const { run, json } = as(ADMIN_KEY);
    expect((await run('usage sam')).stdout).toMatch(/few +1 +at most 5 calls per 1h[^]+payroll/);
    await json('usage sam --clear');
    expect(await pdp.client.getUsage(person('sam'))).toEqual({ limits: [], remembered: [] });
  });

  it('clears the count that all callers share', async () => {
    const cedar = `@unless_within("calls=1;per=1h;by=all")
      forbid (principal == ${TYPES.human}::"ann", action == ${TYPES.toolAction}::"whoami", resource);`;
    await pdp.client.createPolicy({ id: 'shared', cedar, enforcementMode: 'FULL' });
    const reason = async () => (await pdp.client.decide({ principal: person('ann'), action: 'whoami' })).reason;
    await reason();
    const { run } = as(ADMIN_KEY);
    const refused = await Promise.all([run('usage'), run('usage ann --clear-shared shared')]);
    expect(refused.map(({ code }) => code)).toEqual([2, 2]);
    expect(await reason()).toBe('LIMIT_REACHED');
    expect((await run('usage --clear-shared shared')).stdout).toContain('Cleared');
    expect(await reason()).toBe('NO_POLICY');
  });
});
