import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, request, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { runCli, temporaryFolder } from '#support/processes';

/** A folder with these files, in which `run` and `json` start the real executable. */
export function workspace(files: Record<string, string | Buffer> = {}, env: Record<string, string> = {}) {
  const folder = temporaryFolder();
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const run = (line: string, ...more: string[]) => runCli([...line.split(' '), ...more], { cwd: folder, env });
  const json = async (line: string, ...more: string[]) => {
    const { code, stdout, stderr } = await run(line, ...more, '--json');
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  return { folder, env, write, run, json, path: (name: string) => join(folder, name) };
}

/** A way to the service on which a test can act just before each PUT, or cut it off by answering false. */
export function beforeEachPut(url: string, act: (body: { dryRun?: boolean }) => unknown): Promise<string> {
  return proxyTo(url, ({ method }, body) => method !== 'PUT' || act(JSON.parse(body.toString())));
}

/** The same, for every request. */
export async function proxyTo(url: string, act: (request: IncomingMessage, body: Buffer) => unknown): Promise<string> {
  const server = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    void buffer(incoming).then(async (body) => {
      if ((await act(incoming, body)) === false) return void outgoing.destroy();
      request(url + incoming.url!, { method, headers }, (answer) => {
        answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers));
      }).end(body);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export const person = (id: string) => ({ type: 'Openiam::User::Human', id });
export const agent = (id: string) => ({ type: 'Openiam::Nhi', id });
export const sponsored = (id: string, attrs = {}) => ({
  uid: agent(id),
  attrs: { relatedHumanUserId: 'sam', ...attrs },
});
export const group = (id: string) => ({ type: 'Openiam::Group', id });
export const role = (id: string) => ({ type: 'Openiam::Role', id });

export const rule = (effect: string, tool: string, condition = '') =>
  `${effect} (principal, action == Openiam::McpTool::Action::"${tool}", resource)${condition};`;
