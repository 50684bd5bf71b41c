import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PdpClient, TYPES, type CatalogTool } from '#client';
import { FILESYSTEM_SERVER, SCRIPTED_SERVER, addAgent, enforce, type RpcResponse } from '#support/gateway';
import { ROOT, eventually, runCli, temporaryFolder } from '#support/processes';
import {
  RECIPES,
  RECIPES_FOLDER,
  decidingFields,
  exampleCatalogs,
  messageOf,
  pageBlocks,
  resultText,
  startRecipes,
  type RecipeGateway,
} from '#support/recipes';
import { startTokenIssuer, type TokenIssuer } from '#support/token-issuer';

const COMMAND_SERVER = join(ROOT, 'node_modules/mcp-server-commands/build/index.js');
const HIDDEN = 'the text of a hidden file';
const HOUR = 3_600_000;
const folder = realpathSync(temporaryFolder());
const projects = join(folder, 'projects');
const outbox = join(folder, 'outbox');
const ledger = join(folder, 'ledger');
const at = (path: string) => join(projects, path);
const read = (path: string) => readFileSync(at(path), 'utf8');

let recipes: RecipeGateway;
let issuer: TokenIssuer;
/** Jane's token, with the scope for writes. */
let token: string;

const sign = (sub: string, scope: string) =>
  issuer.sign({ sub, scope, client_id: sub === 'jane' ? 'desktop' : sub, aud: recipes.gateway.urlOf('files') });
const files = (tool: string, args: object, credential = token) => recipes.gateway.call('files', credential, tool, args);

function expectRefused({ error, text }: RpcResponse, policy?: string) {
  expect(error?.data?.gpars_code).toBe('AUTHORIZATION_DENIED');
  if (policy) expect(error?.message).toContain(messageOf(policy));
  expect(text).not.toContain(HIDDEN);
}

beforeAll(async () => {
  for (const name of ['apollo', 'apollo-2', 'gemini']) mkdirSync(at(name), { recursive: true });
  for (const name of ['apollo/.env', 'apollo/.env.local']) writeFileSync(at(name), HIDDEN);
  for (const name of ['apollo/notes.md', 'gemini/notes.md']) writeFileSync(at(name), 'notes\n');
  symlinkSync('../gemini', at('apollo/link'));
  symlinkSync('.env', at('apollo/settings'));
  const mailTools = join(folder, 'mail.json');
  writeFileSync(mailTools, JSON.stringify(exampleCatalogs().mail!.tools));
  const shopTools = join(folder, 'shop.json');
  const annotated = ({ name, inputSchema, destructive }: CatalogTool) => ({
    name,
    inputSchema,
    annotations: { destructiveHint: destructive },
  });
  writeFileSync(shopTools, JSON.stringify(exampleCatalogs().shop!.tools.map(annotated)));
  issuer = await startTokenIssuer();
  recipes = await startRecipes(
    {
      files: { args: [FILESYSTEM_SERVER, projects] },
      shell: { args: [COMMAND_SERVER], cwd: at('apollo') },
      mail: { args: [SCRIPTED_SERVER], env: { EXTRA_TOOLS: mailTools, RECORD: outbox } },
      shop: { args: [SCRIPTED_SERVER], env: { EXTRA_TOOLS: shopTools, RECORD: ledger } },
    },
    { projects, oauth: { issuer: issuer.url } },
  );
  token = await sign('jane', 'files.read files.write');
});

afterAll(async () => {
  await recipes?.dispose();
  issuer?.close();
});

describe('examples/recipes', () => {
  test("has the page's statements", () => {
    const tokens = (cedar: string) => cedar.match(/"[^"]*"|\w+|\S/g);
    expect(tokens(readFileSync(join(RECIPES_FOLDER, 'recipes.cedar'), 'utf8'))).toEqual(tokens(pageBlocks('cedar')));
  });

  test('passes its cases, in which every statement holds', async () => {
    const { code, stdout, stderr } = await runCli(['policy', 'test', RECIPES_FOLDER, '--require-coverage']);
    expect(code, stdout + stderr).toBe(0);
    expect(stderr).not.toMatch(/warning/i);
  });

  test.each(['files', 'shell', 'mail', 'shop'])('describes the tools of %s as the import does', async (name) => {
    const example = exampleCatalogs(projects)[name]!;
    const imported = await recipes.service.client.getCatalog(name);
    expect(decidingFields(imported, example)).toEqual(decidingFields(example, example));
  });
});

describe("writing only inside one's own project", () => {
  test('lets its owner write and move there, and read elsewhere', async () => {
    resultText(await files('write_file', { path: 'apollo/draft.md', content: 'draft' }));
    resultText(await files('move_file', { source: 'apollo/draft.md', destination: at('apollo/final.md') }));
    expect(read('apollo/final.md')).toBe('draft');
    expect(resultText(await files('read_text_file', { path: 'gemini/notes.md' }))).toBe('notes\n');
  });

  test.each([
    ['write_file', { path: at('gemini/notes.md'), content: 'changed' }],
    ['write_file', { path: 'apollo/../gemini/notes.md', content: 'changed' }],
    ['write_file', { path: 'apollo/link/notes.md', content: 'changed' }],
    ['write_file', { path: 'apollo-2/new', content: 'changed' }],
    ['edit_file', { path: 'gemini/notes.md', edits: [{ oldText: 'notes', newText: 'changed' }] }],
    ['move_file', { source: 'gemini/notes.md', destination: 'apollo/taken.md' }],
    ['move_file', { source: 'apollo/notes.md', destination: 'apollo-2/new' }],
  ])('refuses %s with %j', async (tool, args) => {
    expectRefused(await files(tool, args), 'write-own-project');
    expect(read('gemini/notes.md')).toBe('notes\n');
    expect(existsSync(at('apollo-2/new'))).toBe(false);
  });
});

describe('never reading .env', () => {
  test.each([
    ['read_text_file', { path: 'apollo/.env' }],
    ['read_text_file', { path: 'apollo/.env/.' }],
    ['read_text_file', { path: 'apollo/.env.local' }],
    ['read_text_file', { path: 'apollo/settings' }],
    ['read_multiple_files', { paths: ['apollo/notes.md', 'apollo/.env'] }],
    ['edit_file', { path: 'apollo/.env', edits: [{ oldText: 'the', newText: 'a' }], dryRun: true }],
    ['move_file', { source: 'apollo/.env', destination: 'apollo/plain.txt' }],
  ])('refuses %s with %j', async (tool, args) => {
    expectRefused(await files(tool, args), 'no-env-files');
    expect(read('apollo/.env')).toBe(HIDDEN);
  });

  test('still lists the folder', async () => {
    expect(resultText(await files('list_directory', { path: 'apollo' }))).toContain('notes.md');
  });
});

describe('running only listed commands', () => {
  const run = (command: string) => recipes.gateway.call('shell', recipes.key, 'run_command', { command });

  test.each([
    ['ls -a', '.env'],
    ['pwd && ls "notes.md" 2>&1', `${at('apollo')}\nnotes.md`],
    ['echo a | echo b; node --version', 'b\nv'],
    ["ls 'a; touch made' 2>/dev/null || pwd", at('apollo')],
  ])('runs %j', async (command, output) => {
    expect(resultText(await run(command))).toContain(output);
    expect(existsSync(at('apollo/made'))).toBe(false);
  });

  test.each([
    'ls -a; cat .env',
    'ls && touch made',
    'ls\ntouch made',
    'ls & touch made',
    'ls | tee made',
    './ls',
    'node -e "fs.mkdirSync(process.argv[1])" made',
  ])('refuses %j, and says what may be run', async (command) => {
    expectRefused(await run(command), 'listed-commands');
    expect(existsSync(at('apollo/made'))).toBe(false);
  });

  test.each(['ls $(touch made)', 'ls "`touch made`"', 'ls > made', 'PATH=. ls', '(touch made)'])(
    'refuses %j, and names the argument',
    async (command) => {
      const response = await run(command);
      expectRefused(response);
      expect(response.error?.message).toContain('`command`');
      expect(existsSync(at('apollo/made'))).toBe(false);
    },
  );

  test("refuses the server's prompt, which runs a command too", async () => {
    const params = { name: 'run_command', arguments: { command: 'touch made' } };
    expectRefused(await recipes.gateway.request('shell', recipes.key, 'prompts/get', params));
    expect(existsSync(at('apollo/made'))).toBe(false);
  });
});

describe('sending mail only inside the company', () => {
  const send = (args: object) => recipes.gateway.call('mail', recipes.key, 'send_email', args);

  test('sends to colleagues', async () => {
    resultText(await send({ to: 'Sam <Sam@Example.com>, kim@eu.example.com', cc: ['lee@example.com'], subject: 'Hi' }));
    expect(readFileSync(outbox, 'utf8')).toContain('"subject":"Hi"');
  });

  test.each([
    { to: 'kim@other.test' },
    { to: 'sam@example.com, kim@other.test' },
    { to: 'sam@example.com', bcc: ['kim@other.test'] },
    { to: '"sam@example.com" <kim@other.test>' },
    { to: 'kim@example.com.other.test' },
    { to: 'kim@not-example.com' },
    {},
  ])('refuses %j', async (recipients) => {
    expectRefused(await send({ ...recipients, subject: 'Plans' }));
    expect(readFileSync(outbox, 'utf8')).not.toContain('Plans');
  });
});

test('access for two hours starts and ends by the clock', async () => {
  const key = await addAgent(recipes.service, 'auditor', ['auditors']);
  const readAfter = async (elapsed: number) => {
    const start = new Date(Date.now() - elapsed).toISOString();
    await enforce(recipes.service, { 'two-hours': RECIPES['two-hours']!.replaceAll('2026-01-05T11:00:00Z', start) });
    return files('read_text_file', { path: 'gemini/notes.md' }, key);
  };
  expectRefused(await readAfter(-0.1 * HOUR));
  expect(resultText(await readAfter(1.9 * HOUR))).toBe('notes\n');
  expectRefused(await readAfter(2 * HOUR));
});

test('an agent may make a folder, and may not overwrite a file', async () => {
  await recipes.service.client.putEntities([
    {
      uid: { type: TYPES.agent, id: 'build-bot' },
      attrs: { status: 'A', relatedHumanUserId: 'jane', clientId: 'build-bot' },
      parents: [{ type: TYPES.group, id: 'staff' }],
      tags: { home: at('apollo') },
    },
  ]);
  const agent = await sign('build-bot', 'files.write');
  resultText(await files('create_directory', { path: 'apollo/out' }, agent));
  expect(existsSync(at('apollo/out'))).toBe(true);
  expectRefused(await files('write_file', { path: 'apollo/notes.md', content: '' }, agent), 'agents-destroy-nothing');
  expect(read('apollo/notes.md')).toBe('notes\n');
});

test('a token without the scope, or a key, reads and does not write', async () => {
  for (const credential of [await sign('jane', 'files.read'), recipes.key]) {
    expectRefused(await files('write_file', { path: 'apollo/notes.md', content: '' }, credential), 'writes-need-scope');
    expect(resultText(await files('read_text_file', { path: 'apollo/notes.md' }, credential))).toBe('notes\n');
  }
});

describe('safeguards', () => {
  const password = ['correct', 'horse'].join('-');
  const address = `postgres://app:${password}@db.example.com/shop`;
  const shop = (tool: string, args: object) => recipes.gateway.call('shop', recipes.key, tool, args);
  const mail = (subject: string) =>
    recipes.gateway.call('mail', recipes.key, 'send_email', { to: 'sam@example.com', subject });
  const refusalIn = ({ result }: RpcResponse) => result?.isError && result._meta['mcp-pdp/refusal'];
  const received = (text: string) => readFileSync(ledger, 'utf8').split(text).length - 1;

  test('no secret is sent out', async () => {
    expectRefused(await mail(`Try ${address}`), 'no-secrets-out');
    expect(readFileSync(outbox, 'utf8')).not.toContain(password);
  });

  test('a result has no secret, card number or address', async () => {
    writeFileSync(at('apollo/customer.txt'), `${address}\nPaid with ${'4242'.repeat(4)}, as kim@other.test\n`);
    const response = await files('read_text_file', { path: 'apollo/customer.txt' });
    expect(resultText(response)).toMatch(/redacted:secret[^]*Paid with \[redacted:card\], as \[redacted:email\]/);
    for (const value of [password, '42424242', 'kim@']) expect(response.text).not.toContain(value);
  });

  test('a destructive call runs once a member of security approves it', async () => {
    const { client, url } = recipes.service;
    const principal = { type: TYPES.human, id: 'sam' };
    await client.putEntities([{ uid: principal, parents: [{ type: TYPES.group, id: 'security' }] }]);
    const approver = new PdpClient({
      url,
      key: (await client.createKey({ name: 'sam', role: 'approver', principal })).key,
    });
    const waiting = shop('delete_order', { order: 'A-1' });
    const request = await eventually(async () => (await approver.listApprovals({ status: 'pending' })).items[0]);
    expect(received('A-1')).toBe(0);
    await approver.approve(request!.id);
    resultText(await waiting);
    expect(received('A-1')).toBe(1);
  });

  test('refunds stop at 500', async () => {
    for (const amount of [499.9, 0.1]) resultText(await shop('refund', { order: 'B-1', amount }));
    expect(refusalIn(await shop('refund', { order: 'B-1', amount: 0.01 }))).toMatchObject({ reason: 'LIMIT_REACHED' });
    expect(received('B-1')).toBe(2);
  });

  test("an agent's 101st call in an hour is refused", async () => {
    const key = await addAgent(recipes.service, 'busy-bot', ['staff']);
    const call = { principal: { type: TYPES.agent, id: 'busy-bot' }, action: 'shop/echo' };
    await recipes.service.client.decideBatch(Array.from({ length: 99 }, () => call));
    const readNotes = () => files('read_text_file', { path: 'gemini/notes.md' }, key);
    expect(resultText(await readNotes())).toBe('notes\n');
    expect(refusalIn(await readNotes())).toMatchObject({
      reason: 'LIMIT_REACHED',
      retryAfterSeconds: expect.any(Number),
    });
  });

  test('whoever has read payroll sends no mail, with any credential, until an admin clears it', async () => {
    writeFileSync(at('apollo/payroll.csv'), 'jane,100\n');
    resultText(await mail('Before'));
    resultText(await files('read_text_file', { path: 'apollo/payroll.csv' }));
    expectRefused(await mail('Salaries'), 'no-mail-after-payroll');
    expect(readFileSync(outbox, 'utf8')).not.toContain('Salaries');
    await recipes.service.client.clearUsage({ type: TYPES.human, id: 'jane' });
    resultText(await mail('After'));
  });
});
