import { describe, expect, it, onTestFinished } from 'vitest';
import { TYPES } from '#client';
import { POSTGRES_URL, RABBITMQ_URL, createDatabase } from '#support/postgres';
import { eventually, runCli, temporaryFolder } from '#support/processes';
import { Relay } from '#support/relay';
import { startService } from '#support/service';

const PASSWORD = 'password-5be07a13';

function changed(url: string, parts: Partial<URL>) {
  return Object.assign(new URL(url), parts).href;
}

describe('a connection password', () => {
  it.each(['refuses the login', 'is down'])('is not shown when PostgreSQL %s at the start', async (fault) => {
    const relay = await Relay.to(changed(POSTGRES_URL, { username: 'no_such_role', password: PASSWORD }));
    onTestFinished(() => relay.close());
    if (fault === 'is down') relay.cut();
    const env = { DATABASE_URL: relay.url, PDP_DATA_DIR: temporaryFolder(), PDP_LOG_LEVEL: 'debug' };
    const { code, stdout, stderr } = await runCli(['serve'], { env });
    expect(code).not.toBe(0);
    expect(stderr).toContain('DATABASE_URL');
    expect(stdout + stderr).not.toContain(PASSWORD);
  });

  it('is not shown when RabbitMQ refuses the login, or PostgreSQL goes away', async () => {
    const database = await createDatabase();
    onTestFinished(() => database.drop());
    // A server that trusts its clients ignores the password.
    const password = new URL(database.url).password || PASSWORD;
    const relay = await Relay.to(changed(database.url, { password }));
    onTestFinished(() => relay.close());
    const AMQP_URL = changed(RABBITMQ_URL, { username: 'no-such-user', password: PASSWORD });
    const service = await startService({ env: { DATABASE_URL: relay.url, AMQP_URL, PDP_LOG_LEVEL: 'debug' } });
    onTestFinished(() => service.dispose());

    const write = () => service.fetch('PUT', 'entities', { entities: [{ uid: { type: TYPES.role, id: 'r' } }] });
    expect((await write()).status).toBe(200);
    await eventually(() => service.program.stderr.includes('a change notice was not sent'));
    relay.cut();
    const refused = await write();
    expect(refused.status).toBe(503);
    await eventually(() => service.program.stderr.includes('cannot confirm the revision'));
    const metrics = await (await service.fetch('GET', '/metrics')).text();
    const said = [await refused.text(), metrics, service.program.stdout, service.program.stderr].join('\n');
    expect(said).not.toContain(PASSWORD);
    expect(said).not.toContain(`:${password}@`);
  });
});
