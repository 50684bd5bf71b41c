import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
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
