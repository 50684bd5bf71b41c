import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PdpClient, TYPES, type Role } from '#client';
import { settled, signIn } from '#support/browser';
import { decideAndLog } from '#support/log-traffic';
import { eventually } from '#support/processes';
import { ADMIN_KEY, startService, type TestService } from '#support/service';
import { button, editor, field, link, region, replaceText, textOf, useBrowser } from './harness.js';

const open = useBrowser();
let service: TestService;

beforeAll(async () => {
  service = await startService();
});
afterAll(() => service?.dispose());

const admin = (path: string, expected?: RegExp) => open(service.url + path, ADMIN_KEY, { expected });
const keyFor = async (role: Role, name: string = role) => (await service.client.createKey({ name, role })).key;

const RULE = `// Low scores.
forbid (
  principal is Openiam::Nhi,
  action == Openiam::McpTool::Action::"whoami",
  resource
)
when { principal.healthScore < 10 };`;

test('with no traffic, the overview says how to connect a server, until a call arrives', async () => {
  const page = await admin('/');
  await textOf(region(page, /connect an MCP server/)).toContain(`url: "${service.url}"`);
  await service.client.decide({ principal: { type: TYPES.human, id: 'first' }, action: 'whoami' });
  await textOf(page.getByRole('link', { name: 'No policy: allowed' })).toMatch(/\n1\n/);
  await textOf(page.getByRole('link', { name: /^Allowed/ })).toMatch(/\n0\n/);
});

describe('the editor', () => {
  test('marks an error at its line while typing', async () => {
    const page = await admin('/new-policy');
    await replaceText(page, RULE.replace('healthScore', 'healthScor'));
    await textOf(field(page, 'Validation')).toMatch(/line 7, column 8: .*healthScor/);
    expect((await page.locator('.cm-lintRange-error').allInnerTexts()).join('')).toBe('principal.healthScor');
    await replaceText(page, RULE);
    await textOf(field(page, 'Validation')).toContain('Valid');
    expect(await page.locator('.cm-lintRange-error').count()).toBe(0);
  });

  test('completes tools, attributes and arguments into a policy that is created in shadow', async () => {
    const page = await admin('/new-policy');
    const complete = async (typed: string, option: string) => {
      await page.keyboard.type(typed);
      await page.getByRole('option', { name: option }).first().click();
    };
    await replaceText(page, 'forbid (principal is Openiam::Nhi, action == Openiam::McpTool::Action::');
    await complete('"search_u', 'search_users');
    await page.keyboard.insertText(', resource) when { ');
    await complete('context.input.', 'query');
    await complete(' == context.mcp.client', 'clientOrigin');
    await complete(' && principal.hea', 'healthScore');
    await page.keyboard.insertText(' < 5 };');
    await field(page, 'Policy ID').fill('completed');
    await button(page, 'Create in shadow').click();
    await page.waitForURL('**/policies/completed');
    expect(await service.client.getPolicy('completed')).toMatchObject({
      enforcementMode: 'SHADOW',
      cedar:
        'forbid (principal is Openiam::Nhi, action == Openiam::McpTool::Action::"search_users", resource) when { ' +
        'context.input.query == context.mcp.clientOrigin && principal.healthScore < 5 };',
    });
  });

  test('keeps unsaved text across screens, and asks before changing an enforced policy', async () => {
    await service.client.createPolicy({ id: 'live', cedar: RULE, enforcementMode: 'FULL' });
    const page = await admin('/policies/live');
    await replaceText(page, RULE.replace('10', '20'));
    await link(page, 'Policies').click();
    await textOf(page.getByRole('row').filter({ has: link(page, 'live') })).toContain('Unsaved edits');
    await link(page, 'live').click();
    await button(page, 'Save').click();
    await textOf(page.getByRole('dialog').locator('ins')).toContain('< 20');
    expect((await service.client.getPolicy('live')).version).toBe(1);
    await button(page, 'Save and enforce').click();
    await page.getByText('live saved as version 2').waitFor();
  });
});

describe('two people and one policy', () => {
  async function collide(id: string, mine: string, theirs: string) {
    await service.client.createPolicy({ id, cedar: RULE });
    const page = await admin(`/policies/${id}`, /status of 412/);
    await replaceText(page, mine);
    const other = await open(`${service.url}/policies/${id}`, await keyFor('author', `rosa-${id}`));
    await replaceText(other, theirs);
    await field(other, 'Description').fill('From Rosa');
    await button(other, 'Save').click();
    await other.getByText('saved as version 2').waitFor();

    await button(page, 'Save').click();
    await textOf(page.getByRole('alert')).toContain('nothing was saved');
    expect((await service.client.getPolicy(id)).cedar).toBe(theirs);
    await button(page, 'Review both changes').click();
    return page;
  }

  test('changes to different lines are combined', async () => {
    const page = await collide('apart', RULE.replace('10', '30'), RULE.replace('Low', 'Poor'));
    await textOf(region(page, 'Saved by rosa-apart').locator('ins')).toContain('Poor');
    await button(page, 'Combine both').click();
    await button(page, 'Save').click();
    await page.getByText('saved as version 3').waitFor();
    expect(await service.client.getPolicy('apart')).toMatchObject({
      cedar: RULE.replace('10', '30').replace('Low', 'Poor'),
      description: 'From Rosa',
    });
  });

  test('changes to one line need a choice, and both stay in the history', async () => {
    const [mine, theirs] = [RULE.replace('10', '30'), RULE.replace('10', '40')];
    const page = await collide('same', mine, theirs);
    await button(page, 'Continue with my text').click();
    await button(page, 'Save').click();
    await page.getByText('saved as version 3').waitFor();
    expect((await service.client.listVersions('same')).items.map(({ cedar }) => cedar)).toEqual([mine, theirs, RULE]);
  });

  test('a promotion is refused if the text changed after the dialog opened', async () => {
    await service.client.createPolicy({ id: 'swapped', cedar: RULE });
    const page = await admin('/policies/swapped', /status of 412/);
    await button(page, 'Promote: Full').click();
    await service.client.updatePolicy('swapped', { cedar: RULE.replace('10', '100') });
    await button(page, 'Enforce for everyone').click();
    await textOf(page.getByRole('alert')).toContain('Someone else has changed this policy');
    expect((await service.client.getPolicy('swapped')).enforcementMode).toBe('SHADOW');
  });
});

describe('roles', () => {
  const ACTIONS = {
    '/policies': ['New policy'],
    '/policies/MCP-01': ['Simulator', 'Save', 'Replay', 'Promote: Full', 'Delete'],
    '/agents': ['Register agent', 'Suspend role-bot'],
    '/keys': ['New key'],
  };
  const authoring = [...ACTIONS['/policies'], ...ACTIONS['/policies/MCP-01']];

  beforeAll(() =>
    service.client.putEntities([
      { uid: { type: TYPES.agent, id: 'role-bot' }, attrs: { status: 'A', relatedHumanUserId: 'first' } },
    ]),
  );

  test.each([
    ['auditor', []],
    ['author', authoring],
    ['admin', Object.values(ACTIONS).flat()],
  ] as const)('an %s sees only the actions that it may take', async (role, expected) => {
    const page = await open(service.url, await keyFor(role));
    const seen = [];
    for (const [path, names] of Object.entries(ACTIONS)) {
      await page.goto(path);
      await settled(page);
      for (const name of names) if (await button(page, name).or(link(page, name)).count()) seen.push(name);
    }
    expect(seen).toEqual(expected);
  });

  test('an unknown key and a gate’s key are turned away with the reason', async () => {
    const page = await open(service.url, undefined, { expected: /status of 401/ });
    await signIn(page, 'not-a-key');
    await textOf(page.getByRole('alert')).toContain('does not know this key');
    await signIn(page, await keyFor('enforcer'));
    await textOf(page.getByRole('alert')).toContain('admin, author, auditor or approver');
  });

  test('a key made in the console works, and revoking it ends its holder’s session', async () => {
    const page = await admin('/keys');
    await button(page, 'New key').click();
    await field(page, 'Name').fill('visitor');
    await button(page, 'Create key').click();
    const key = await page.getByRole('dialog').locator('pre').innerText();
    await button(page, 'Done').click();
    expect(await new PdpClient({ url: service.url, key }).getOwnKey()).toMatchObject({ role: 'auditor' });

    const visitor = await open(`${service.url}/changes`, key, { expected: /status of 401/ });
    await button(page, 'Revoke visitor').click();
    await button(page.getByRole('dialog'), 'Revoke').click();
    await page.getByText('visitor revoked').waitFor();
    await link(visitor, 'Policies').click();
    await visitor.getByText('Your key has expired or been revoked').waitFor();
    expect(await visitor.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(key);
  });
});

test('registering an agent never replaces one', async () => {
  await service.client.putEntities(['first', 'second'].map((id) => ({ uid: { type: TYPES.human, id } })));
  const page = await admin('/agents', /status of 404/);
  for (const sponsor of ['first', 'second']) {
    await button(page, 'Register agent').click();
    await field(page, 'Agent ID').fill('new-bot');
    await field(page, 'Sponsor').fill(sponsor);
    await button(page, 'Register').click();
    if (sponsor === 'second') break;
    await textOf(page.getByRole('dialog', { name: 'new-bot' })).toContain('Pending');
    await page.keyboard.press('Escape');
  }
  await textOf(page.getByRole('alert')).toContain('already exists');
  expect((await service.client.getEntity({ type: TYPES.agent, id: 'new-bot' })).attrs.relatedHumanUserId).toBe('first');
});

test("the agent form refuses a bad sponsor, and frees a stopped agent's client only when told to", async () => {
  const uid = { type: TYPES.agent, id: 'stopped-bot' };
  await service.client.putEntities([
    { uid: { type: TYPES.human, id: 'olivia' } },
    { uid: { type: TYPES.human, id: 'leaver' }, attrs: { disabled: true } },
    { uid, attrs: { status: 'S', clientId: 'stopped-client', relatedHumanUserId: 'olivia' } },
  ]);
  // Looking up a sponsor who isn't stored gives a 404, which the browser logs.
  const page = await admin('/agents?open=stopped-bot', /status of 404/);
  await button(page, 'Edit').click();
  const form = page.getByRole('dialog', { name: 'Edit stopped-bot' });
  for (const [sponsor, fault] of [
    ['olivai', 'did you mean "olivia"?'],
    [' ', 'The sponsor is blank'],
    ['leaver', 'is disabled'],
  ]) {
    await field(form, 'Sponsor').fill(sponsor!);
    await button(form, 'Save').click();
    await textOf(form.getByRole('alert')).toContain(fault);
  }
  await field(form, 'Sponsor').fill('olivia');
  await field(form, 'OAuth client ID').fill('');
  await button(form, 'Save').click();
  const attrs = async () => (await service.client.getEntity(uid)).attrs;
  expect(await attrs()).toMatchObject({ clientId: 'stopped-client', relatedHumanUserId: 'olivia' });
  await form.getByRole('checkbox').check();
  await button(form, 'Save').click();
  await page.getByText('stopped-bot saved').waitFor();
  expect(await attrs()).not.toHaveProperty('clientId');
});

test('markup in a policy name, tool name or principal id shows as text', async () => {
  const markup = (what: string) => `<b id=markup>${what}<img src=x>&amp;`;
  const [name, tool, agent] = [markup('policy'), markup('tool'), markup('agent')];
  const uid = { type: TYPES.agent, id: agent };
  await service.client.putEntities([
    { uid, attrs: { status: 'A', relatedHumanUserId: 'first', declaredToolIds: [tool] } },
  ]);
  await service.client.createPolicy({
    id: 'marked',
    name,
    cedar: `// ${name}\npermit (principal is Openiam::Nhi, action == Openiam::McpTool::Action::"${tool}", resource);`,
  });
  const { decisionId } = await service.client.decide({ principal: uid, action: tool });
  await eventually(() => service.client.getDecision(decisionId));

  const page = await admin('/');
  const screens = {
    '/': [name, tool, agent],
    '/policies': [name],
    '/policies/marked': [name, tool, agent],
    '/log': [tool, agent],
    [`/log?open=${decisionId}`]: [tool, agent],
    [`/simulator?call=${decisionId}`]: [tool],
    [`/agents?open=${encodeURIComponent(agent)}`]: [tool, agent],
    '/changes': [agent],
  };
  for (const [path, texts] of Object.entries(screens)) {
    await page.goto(path);
    for (const text of texts) await textOf(page.locator('main')).toContain(text);
    expect(await page.locator('#markup, main img').count(), path).toBe(0);
  }
  await page.goto('/policies/marked');
  await textOf(editor(page)).toContain(name);
});

test('a screen says when the service is away, and recovers on request', async () => {
  const page = await admin('/changes', /ERR_INTERNET_DISCONNECTED/);
  await settled(page);
  await page.context().setOffline(true);
  await link(page, 'Keys').click();
  await textOf(page.getByRole('alert')).toMatch(/cannot reach the service/i);
  await page.context().setOffline(false);
  await button(page, 'Try again').click();
  await page.getByRole('table', { name: 'Keys' }).waitFor();
});

test('the service sends the console with a strict policy, and caches only what has a hash', async () => {
  const index = await fetch(`${service.url}/policies/a.b`);
  const policy = index.headers.get('content-security-policy');
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
  expect(index.headers.get('cache-control')).toBe('no-store');
  const script = await fetch(service.url + /src="([^"]+)"/.exec(await index.text())![1]);
  expect(script.headers.get('cache-control')).toBe('public, max-age=31536000, immutable');
  await script.arrayBuffer();
  for (const path of ['/assets/missing.js', '/assets/..%2Findex.html', '/rest/api/pbac/polices']) {
    const answer = await fetch(service.url + path, { headers: { accept: 'text/html' } });
    expect(await answer.json(), path).toMatchObject({ status: 404, code: 'NOT_FOUND' });
  }
});

test('a logged call and its simulation say what its safeguard needs', async () => {
  const cedar = `@unless_within("calls=1;per=1h")
    forbid (principal == ${TYPES.human}::"hasty", action == ${TYPES.toolAction}::"whoami", resource);`;
  await service.client.createPolicy({ id: 'once', cedar, enforcementMode: 'FULL' });
  const call = { principal: { type: TYPES.human, id: 'hasty' }, action: 'whoami' };
  await service.client.decide(call);
  const { decisionId } = await service.client.decide(call);
  await eventually(() => service.client.getDecision(decisionId));
  const explained = /A limit had no room[^]*at most 1 call per 1h for each principal \(once\)\s+Room again\s+after \d/;
  const page = await admin(`/log?open=${decisionId}`);
  await textOf(page.getByRole('dialog')).toMatch(explained);
  await link(page, 'Simulate this call').click();
  await textOf(region(page, 'Result')).toMatch(explained);
});

test('the log finds a call by address, target, reason and shadow policy, and says what ran in shadow', async () => {
  const { client } = service;
  const principal = { type: TYPES.human, id: '00u1' };
  await client.putEntities([{ uid: principal, attrs: { email: 'alice@acme.test', displayName: 'Alice Ng' } }]);
  const targets = [{ kind: 'file', arguments: ['path'], normalize: 'path' as const }];
  await client.putCatalog('disk', { tools: [{ name: 'read', group: 'disk:all', targets }] });
  const on = (folder: string) =>
    `(principal, action == ${TYPES.toolAction}::"disk/read", resource is ${TYPES.target})
     when { resource.within.contains("${folder}") };`;
  await client.createPolicy({ id: 'public', cedar: `permit ${on('/public')}`, enforcementMode: 'FULL' });
  await client.createPolicy({ id: 'no-drafts', cedar: `forbid ${on('/public/drafts')}` });
  const calls = ['/pay/2026.csv', '/public/a', '/public/drafts/b'].map((path) => ({ arguments: { path } }));
  await decideAndLog(
    client,
    calls.map((call) => ({ ...call, principal, action: 'disk/read', gateMode: 'SHADOW' })),
  );

  const page = await admin('/');
  await textOf(page.getByRole('main')).toContain('Another 1 ran behind a gate in shadow');
  await link(page, 'Decision log').click();
  const total = region(page, 'Calls').getByRole('status');
  const enter = async (name: string, text: string) => {
    await field(page, name).fill(text);
    await field(page, name).press('Enter');
  };
  await enter('Principal', 'Alice@acme.test');
  await textOf(total.first()).toBe('3 calls');
  await enter('Target', '/public');
  await textOf(total.first()).toBe('2 calls');
  await enter('Would be refused by', 'no-drafts');
  await textOf(region(page, 'Calls')).toMatch(/\b1 call\n[^]*logged for the policy at the time/);
  await link(page, 'Clear filters').click();
  await field(page, 'Reason').selectOption('NO_PERMIT');
  await textOf(region(page, 'Calls')).toMatch(/\b1 call\n[^]*00u1\s+Alice Ng[^]*Unmet:\s+public/);
});
