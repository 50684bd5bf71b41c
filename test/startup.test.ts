import { execSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { CLI, Program, eventually, freePort, runCli, temporaryFolder } from '#support/processes';
import { Settings } from '../dist/apps/pdp/settings.js';

describe('with no settings', () => {
  it('prints a key once and a command that works, and keeps its folder to itself', async () => {
    const options = { cwd: temporaryFolder(), env: { PORT: '0' } };
    const first = new Program([CLI, 'serve'], options);
    const curlOf = (program: Program) => eventually(() => /curl [^]*\}'\n/.exec(program.stdout)?.[0], 100_000);
    const run = (command: string, env = {}) =>
      JSON.parse(execSync(command, { stdio: 'pipe', env: { PATH: process.env.PATH, ...env } }).toString());
    expect(run(await curlOf(first))).toMatchObject({ decision: 'NO_POLICY_ALLOW', shadow: { decision: 'ALLOW' } });
    const key = /PDP_KEY=(\S+)/.exec(first.stdout)![1];
    expect(first.stderr).not.toContain(key);

    expect((await runCli(['serve'], options)).stderr).toContain('another node is using');
    expect(await first.stop()).toBe(0);

    const second = new Program([CLI, 'serve'], options);
    expect(run(await curlOf(second), { PDP_KEY: key })).toMatchObject({ allowed: true });
    expect(second.stdout).not.toContain('pdp_');
    expect(await second.stop('SIGINT')).toBe(0);
  }, 120_000);
});

describe('a bad setting stops the start, and is named', () => {
  it.each([
    ['PORT', 'http'],
    ['PORT', '70000'],
    ['DATABASE_URL', 'mysql://user:hush@127.0.0.1/db'],
    ['AMQP_URL', '127.0.0.1:5672'],
    ['PDP_ADMIN_KEY', 'hush'],
    ['PDP_CATALOG_URL', 'http://user:hush@127.0.0.1/'],
    ['PDP_CATALOG_URL', 'http://:hush@127.0.0.1/'],
    ['PDP_PUBLIC_URL', 'pdp.example.com'],
    ['PDP_PUBLIC_URL', 'https://pdp.example.com/?hush'],
    ['PDP_APPROVAL_WEBHOOK_URL', 'ftp://127.0.0.1/hush'],
    ['PDP_APPROVAL_WEBHOOK_SECRET', 'whsec_hush'],
    ['PDP_SWEEP_SECONDS', '0'],
    ['PDP_MAX_STALE_SECONDS', '5'],
    ['PDP_LOG_RETENTION_DAYS', '1.5'],
  ])('%s=%s', (name, value) => {
    expect(() => new Settings({ [name]: value })).toThrow(new RegExp(`^${name} (?!.*hush)`));
  });

  it('PDP_APPROVAL_WEBHOOK_SECRET, when only the URL is set', () => {
    expect(() => new Settings({ PDP_APPROVAL_WEBHOOK_URL: 'http://127.0.0.1/' })).toThrow('SECRET is required');
  });

  it('DATABASE_URL, when nothing answers there', async () => {
    const env = {
      DATABASE_URL: `postgres://user:hush@127.0.0.1:${await freePort()}/db`,
      PDP_DATA_DIR: temporaryFolder(),
    };
    const { code, stderr } = await runCli(['serve'], { env });
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/DATABASE_URL.*ECONNREFUSED/);
    expect(stderr).not.toContain('hush');
  });
});
