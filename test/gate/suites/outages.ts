import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { FaultRelay } from '#support/fault-relay';
import { Program, eventually, temporaryFolder } from '#support/processes';
import { agent, callThrough, human, type GateFixture } from './fixture.js';

const ok = (body) => ({ status: 200, body: JSON.stringify(body) });
const problem = (status, code) => ({ status, body: JSON.stringify({ status, code, detail: 'no' }) });
const FAULTS = {
  dead: 'dead',
  frozen: 'frozen',
  'answering HTML': { status: 200, body: '<html>Welcome</html>' },
  'answering other JSON': ok({ allowed: true }),
  'contradicting itself': ok({
    decisionId: 'x',
    decision: 'DENY',
    allowed: true,
    reason: 'x',
    policyIds: [],
    obligations: [],
  }),
  'answering 503': problem(503, 'LOG_UNAVAILABLE'),
  "refusing the gate's key": problem(401, 'UNAUTHENTICATED'),
};
const UNAVAILABLE = { refusal: { kind: 'UNAVAILABLE', message: 'The access decision could not be obtained' } };
const metric = async (gate, name) => (await gate.registry.getSingleMetric(name).get()).values[0].value;

export function describeOutages(fixture: GateFixture) {
  let relay;
  beforeEach(async () => {
    relay = await new FaultRelay(fixture.service.url).listen();
    return () => relay.close();
  });
  const questions = () => relay.paths.filter((path) => !path.endsWith('/events')).length;

  /** A gate that has seen Jane's key. */
  async function gateWith(options?, env?) {
    const gate = fixture.gate({ url: relay.url, ...options }, env);
    await eventually(() => gate.authenticate(fixture.janeKey));
    return gate;
  }

  describe.each(Object.keys(FAULTS))('with the service %s', (name) => {
    test('enforce refuses after one wait, shadow allows, and both are logged afterwards', async () => {
      const timeoutMs = name === 'frozen' ? 300 : undefined;
      const [enforce, shadow] = [
        await gateWith({ ...(timeoutMs && { timeoutMs }) }),
        await gateWith({ ...(timeoutMs && { timeoutMs }), mode: 'shadow' }),
      ];
      relay.fault = FAULTS[name];
      const before = questions();
      expect(await callThrough(enforce, fixture.janeKey, name)).toMatchObject(UNAVAILABLE);
      expect(questions() - before).toBe(1);
      expect(await callThrough(shadow, fixture.janeKey, name)).toHaveProperty('result');

      // Again, with callers identified and only the decisions failing.
      relay.only = '/decisions';
      expect(await callThrough(enforce, fixture.janeKey, name)).toMatchObject(UNAVAILABLE);
      relay.fault = undefined;
      await Promise.all([enforce.close(), shadow.close()]);
      const events = await fixture.events(name, 3);
      expect(
        events
          .map(({ ran, attributes }) => `${attributes.MCP_POLICY_MODE} ${attributes.MCP_POLICY_DECISION} ${ran}`)
          .sort(),
      ).toEqual(['ENFORCE UNAVAILABLE false', 'ENFORCE UNAVAILABLE false', 'SHADOW UNAVAILABLE true']);
    });
  });

  test.each(['', '/decisions'])('the breaker opens after five failures of "%s", and closes again', async (only) => {
    const gate = await gateWith({ breakerOpenSeconds: 1 });
    const tool = `breaker${only}`;
    Object.assign(relay, { fault: 'dead', only });
    const failing = () => relay.paths.filter((path) => path.endsWith(only || '/identities')).length;
    const before = failing();
    await Promise.all([1, 2, 3, 4].map(() => callThrough(gate, fixture.janeKey, tool)));
    expect(await metric(gate, 'mcp_pdp_gate_breaker_open')).toBe(0);
    await callThrough(gate, fixture.janeKey, tool);
    expect(await metric(gate, 'mcp_pdp_gate_breaker_open')).toBe(1);
    expect(await callThrough(gate, fixture.janeKey, tool)).toMatchObject(UNAVAILABLE);
    expect(failing() - before).toBe(5);

    relay.fault = undefined;
    await eventually(async () => 'result' in (await callThrough(gate, fixture.janeKey, 'open')));
    expect(await metric(gate, 'mcp_pdp_gate_breaker_open')).toBe(0);
    expect(await fixture.events(tool, 6)).toHaveLength(6);
  });

  test.each([
    ['unavailable', problem(503, 'STATE_UNAVAILABLE')],
    ['slow', 'frozen'],
  ])("a safeguard's state that is %s refuses its own call, and leaves the breaker closed", async (_, fault) => {
    const gate = await gateWith({ breakerFailures: 1, ...(fault === 'frozen' && { timeoutMs: 800 }) });
    const caller = await gate.authenticate(fixture.janeKey);
    Object.assign(relay, { fault, only: '/decisions' });
    expect(await gate.call({ caller, action: 'covered' }, async () => ({ result: {} }))).toMatchObject(UNAVAILABLE);
    expect(relay.paths.filter((path) => path.endsWith('/decisions'))).toHaveLength(1);
    relay.fault = undefined;
    expect(await callThrough(gate, fixture.janeKey, 'open')).toHaveProperty('result');
  });

  test('a service that hangs opens the breaker', async () => {
    const gate = await gateWith({ breakerFailures: 1, timeoutMs: 300 });
    const caller = await eventually(async () => {
      const identified = await gate.authenticate(fixture.janeKey);
      return !identified.stale && identified;
    });
    relay.fault = 'frozen';
    expect(await gate.call({ caller, action: 'late' }, async () => ({ result: {} }))).toMatchObject(UNAVAILABLE);
    expect(await metric(gate, 'mcp_pdp_gate_breaker_open')).toBe(1);
  });

  test('calls past the limits, or that the service rejects, are refused and leave the breaker closed', async () => {
    const gate = await gateWith({ breakerFailures: 1 });
    const tools = [{ name: 'aimed', group: 'aims:all', target: 'HUMAN', targetArgument: 'id' }];
    await fixture.service.client.putCatalog('aims', { tools });
    const deep = JSON.parse('['.repeat(100_000) + ']'.repeat(100_000));
    for (const args of [{ deep }, { big: 'é'.repeat(3 * 2 ** 20) }, { amount: Infinity }, { id: [] }]) {
      expect((await callThrough(gate, fixture.janeKey, 'aims/aimed', args)).refusal.kind).toBe('DENIED');
    }
    expect((await callThrough(gate, fixture.janeKey, 'x'.repeat(5000))).refusal.code).toBe('TOO_LARGE');
    expect(await callThrough(gate, fixture.janeKey, 'open')).toHaveProperty('result');
    expect(await callThrough(await gateWith({ mode: 'shadow' }), fixture.janeKey, 'open', { deep })).toHaveProperty(
      'result',
    );
    expect(await fixture.events('aims/aimed', 4)).toHaveLength(4);
    await gate.close();
    expect(await metric(gate, 'mcp_pdp_gate_events_lost_total')).toBe(0);
  });

  test.each(['off', 'shadow'])(
    'in %s mode an outage lifts no suspension or revocation, and admits no stranger',
    async (mode) => {
      const gate = await gateWith({ mode });
      const [first, second, revoked] = await Promise.all(
        [agent('other-bot'), agent('other-bot'), human('jane')].map((principal) => fixture.callerKey(principal)),
      );
      for (const { key } of [first, second, revoked]) await gate.authenticate(key);
      await fixture.suspend('other-bot');
      await fixture.service.client.revokeKey(revoked.id);
      await gate.authenticate(first.key);
      await expect(gate.authenticate(revoked.key)).rejects.toMatchObject({ status: 401 });

      relay.fault = 'dead';
      for (const { key } of [first, second])
        expect((await callThrough(gate, key, 'open')).refusal.code).toBe('AGENT_REFUSED');
      for (const key of [revoked.key, 'pdp_unseen'])
        await expect(gate.authenticate(key)).rejects.toMatchObject({ status: 503 });
    },
  );

  test('without the secret, a call under HASH does not run', async () => {
    const gate = await gateWith();
    Object.assign(relay, { fault: 'dead', only: '/mask-secret' });
    expect(await callThrough(gate, fixture.janeKey, 'hashed')).toMatchObject(UNAVAILABLE);
  });

  test('events in a spool folder outlive the gate; with no folder to write to, their loss is counted', async () => {
    const spoolDir = temporaryFolder();
    const file = join(temporaryFolder(), 'file');
    writeFileSync(file, '');
    const gates = [await gateWith({ spoolDir }), await gateWith({}, { XDG_STATE_HOME: file })];
    relay.fault = 'dead';
    for (const gate of gates) {
      await callThrough(gate, fixture.janeKey, 'spooled');
      await gate.close();
    }
    expect(await Promise.all(gates.map((gate) => metric(gate, 'mcp_pdp_gate_events_lost_total')))).toEqual([0, 1]);
    fixture.gate({ spoolDir });
    expect(await fixture.events('spooled')).toMatchObject([{ outcome: 'UNAVAILABLE' }]);
  });

  describe('with no spool folder', () => {
    const spooled = (home) => readdirSync(home, { recursive: true }).filter((name) => name.endsWith('.spool'));

    test('nothing is written until an outage, and nothing is left after it', async () => {
      const env = { XDG_STATE_HOME: temporaryFolder() };
      const [healthy, gate] = [await gateWith({}, env), await gateWith({}, env)];
      await callThrough(healthy, fixture.janeKey, 'passing');
      await healthy.close();
      expect(readdirSync(env.XDG_STATE_HOME)).toEqual([]);
      Object.assign(relay, { fault: 'dead', only: '/events' });
      await callThrough(gate, fixture.janeKey, 'passing');
      await eventually(() => spooled(env.XDG_STATE_HOME).length === 1);
      relay.fault = undefined;
      expect(await fixture.events('passing', 2)).toHaveLength(2);
      await eventually(() => spooled(env.XDG_STATE_HOME).length === 0);
    });

    test('the next run sends the events of several processes, however each ended', async () => {
      const HOME = temporaryFolder();
      const endings = [
        '',
        'await gate.close()',
        'process.exit()',
        "setTimeout(() => process.kill(process.pid, 'SIGKILL'), 50)",
      ];
      const script = (ending) => `import { createGate } from '#gate';
        const gate = createGate();
        const caller = await gate.authenticate({ principal: ${JSON.stringify(human('jane'))} });
        for (let call = 0; call < 3; call++) await gate.call({ caller, action: 'orphaned' }, async () => ({ result: {} }));
        ${ending}`;
      relay.fault = 'dead';
      const env = { HOME, XDG_STATE_HOME: '', PDP_URL: relay.url, PDP_KEY: fixture.gateKey, GATE_MODE: 'shadow' };
      const programs = endings.map((ending) => new Program(['--input-type=module', '-e', script(ending)], { env }));
      expect(await Promise.all(programs.map(({ exited }) => exited))).toEqual([0, 0, 0, null]);
      relay.fault = undefined;

      // They are not for another service, as far as a gate can tell.
      await fixture.gate({}, { HOME, XDG_STATE_HOME: '' }).close();
      expect(spooled(HOME)).not.toEqual([]);
      fixture.gate({ url: `${relay.url}/` }, { HOME, XDG_STATE_HOME: '' });
      expect(await fixture.events('orphaned', 12)).toHaveLength(12);
      await eventually(() => spooled(HOME).length === 0);
    });

    test("a folder that is not the user's own is not used", async () => {
      const [XDG_STATE_HOME, elsewhere, warnings] = [temporaryFolder(), temporaryFolder(), []];
      symlinkSync(elsewhere, join(XDG_STATE_HOME, `mcp-pdp-gate-${process.getuid()}`));
      const gate = await gateWith({ warn: (message) => warnings.push(message) }, { XDG_STATE_HOME });
      relay.fault = 'dead';
      await callThrough(gate, fixture.janeKey, 'unspooled');
      expect(warnings).toContainEqual(expect.stringMatching(/GATE_SPOOL_DIR.* not a folder of this user's/));
      relay.fault = undefined;
      expect(await fixture.events('unspooled')).toHaveLength(1);
      expect(readdirSync(elsewhere)).toEqual([]);
    });
  });
}
