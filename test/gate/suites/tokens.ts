import { createServer } from 'node:http';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { listenOnLoopback } from '#support/fault-relay';
import { eventually } from '#support/processes';
import { startTokenIssuer } from '#support/token-issuer';
import { human, type GateFixture } from './fixture.js';

const RESOURCE = 'https://tools.example.com/mcp';
/** The worst case: the audience that is configured is also a client's id. */
const APP = 'bot-client';
const refused = (why) => ({ status: 401, message: expect.stringContaining(why) });

/** Each provider's ID token, and its access token for the same sign-in. */
const TOKENS = {
  'RFC 9068': [{}, { client_id: APP }, { typ: 'at+jwt' }],
  Keycloak: [
    { typ: 'ID', azp: APP, scope: 'openid' },
    { typ: 'Bearer', azp: APP, nonce: 'n', sid: 's' },
  ],
  Cognito: [{ token_use: 'id' }, { token_use: 'access', aud: undefined, client_id: APP, scope: 'openid' }],
  'Entra ID 2.0': [
    { tid: 't', oid: 'o', roles: ['a'] },
    { tid: 't', oid: 'o', azp: APP, azpacr: '0', scp: 'a' },
  ],
  'Entra ID 1.0': [
    { tid: 't', oid: 'o', nonce: 'n' },
    { tid: 't', oid: 'o', appid: APP, scp: 'a' },
  ],
  'Azure AD B2C': [{ nonce: 'n' }, { nonce: 'n', azp: APP, scp: 'a' }],
  Okta: [
    { jti: 'ID.x', amr: ['pwd'] },
    { jti: 'AT.x', cid: APP, uid: 'u', scp: ['a'] },
  ],
  Auth0: [{ azp: APP }, { aud: [RESOURCE, 'https://example.com/userinfo'], azp: APP }],
};

export function describeTokens(fixture: GateFixture) {
  let issuer;
  let warnings;
  beforeEach(async () => {
    issuer = await startTokenIssuer();
    warnings = [];
    return () => issuer.close();
  });
  const gateWith = (oauth?) =>
    fixture.gate({
      oauth: { issuer: issuer.url, audience: [RESOURCE, APP], ...oauth },
      warn: (message) => warnings.push(message),
    });
  const sign = (claims?, header?) => issuer.sign({ sub: 'jane', aud: RESOURCE, ...claims }, header);
  const holderOf = async (claims, oauth?, header?) => gateWith(oauth).authenticate(await sign(claims, header));

  test.each(Object.keys(TOKENS))(
    '%s: the ID token is refused, and the access token meets the kill switch',
    async (name) => {
      const [id, access, header] = TOKENS[name];
      await fixture.suspend('bot');
      await expect(holderOf({ aud: APP, ...id })).rejects.toMatchObject(refused('ID token'));
      expect(await holderOf({ aud: APP, ...access }, {}, header)).toMatchObject({
        principal: human('jane'),
        refusal: 'AGENT_REFUSED',
      });
    },
  );

  test.each([
    ['has an at_hash', { at_hash: 'h' }, {}, 'ID token'],
    ['has a nonce and no scope', { nonce: 'n' }, {}, 'ID token'],
    ['is a refresh token', { typ: 'Refresh', scope: 'a' }, {}, 'no access token'],
    ['is a logout token', {}, { typ: 'logout+jwt' }, 'no access token'],
    ['is bound to a DPoP key', { cnf: { jkt: 'k' } }, { typ: 'at+jwt' }, 'bound to a key'],
    ['is bound to a certificate', { typ: 'Bearer', cnf: { 'x5t#S256': 'k' } }, {}, 'bound to a key'],
    ['has no audience', { aud: undefined, client_id: APP }, {}, '"aud"'],
    ["is of another of Cognito's clients", { aud: undefined, token_use: 'access', client_id: 'x' }, {}, '"aud"'],
    ['has an unreadable subject', { sub: ['jane'], client_id: APP }, {}, '"sub"'],
  ])('a token that %s is refused', async (_, claims, header, why) => {
    await expect(holderOf(claims, {}, header)).rejects.toMatchObject(refused(why));
  });

  test('whatever Google signs is an ID token', async () => {
    // With the keys' address given, nothing is fetched from the issuer.
    const iss = 'https://accounts.google.com';
    const oauth = { issuer: iss, jwksUri: `${issuer.url}/keys` };
    await expect(holderOf({ iss, azp: 'android-client' }, oauth)).rejects.toMatchObject(refused('ID token'));
  });

  describe('groups', () => {
    test.each([
      ['realm_access.roles', { realm_access: { roles: ['a', 'b'] } }, ['a', 'b']],
      ['resource_access.my.app.roles', { resource_access: { 'my.app': { roles: ['a'] } } }, ['a']],
      ['https://example.com/groups', { 'https://example.com/groups': ['a'] }, ['a']],
      ['https://example.com/app.groups', { 'https://example.com/app': { groups: ['a'] } }, ['a']],
      ['groups', { groups: 'CN=Domain Users,DC=example' }, ['CN=Domain Users,DC=example']],
      ['groups', { groups: [7, 'Sales, EMEA'] }, ['7', 'Sales, EMEA']],
      ['groups', { _claim_names: { address: 'src1' } }, []],
      ['realm_access.roles', {}, []],
      ['constructor', {}, []],
      ['roles', { roles: ['a'], hasgroups: true }, ['a']],
      [undefined, { _claim_names: { groups: 'src1' } }, []],
    ])('%s is read from %j', async (groupsClaim, claims, groups) => {
      expect((await holderOf(claims, { groupsClaim })).groups).toEqual(groups);
    });

    test.each([
      ['groups', { _claim_names: { groups: 'src1' } }, 'left out'],
      ['groups', { hasgroups: true }, 'left out'],
      ['groups', { hasgroups: 'true', groups: [] }, 'left out'],
      ['roles', { _claim_names: { groups: 'src1' } }, 'left out'],
      ['realm_access.roles', { _claim_names: { realm_access: 'src1' } }, 'left out'],
      ['groups', { groups: { a: true } }, 'neither'],
      ['groups', { groups: ['a', { value: 'b' }] }, 'neither'],
      ['groups', { groups: [['a']] }, 'neither'],
      ['groups', { groups: true }, 'neither'],
      ['groups', { groups: '["a"]' }, 'neither'],
      ['groups', { groups: 'a,b' }, 'neither'],
      ['realm_access.roles', { realm_access: [{ roles: ['a'] }] }, 'neither'],
    ])('%s is not taken for empty in %j', async (groupsClaim, claims, why) => {
      await expect(holderOf(claims, { groupsClaim })).rejects.toMatchObject(refused(why));
    });

    test('a claim that no token has had is warned of', async () => {
      const [misspelt, right] = [gateWith({ groupsClaim: 'group' }), gateWith({ groupsClaim: 'groups' })];
      for (const claims of [{ groups: ['a'] }, {}]) await right.authenticate(await sign(claims), RESOURCE);
      expect(warnings).toEqual([]);
      await misspelt.authenticate(await sign({ groups: ['a'] }), RESOURCE);
      expect(warnings).toEqual([expect.stringContaining('no token has had groups in its "group" claim')]);
    });
  });

  test('the subject and the mark of a person can be nested too', async () => {
    const oauth = { subjectClaim: 'user.id', personClaim: 'user.kinds=human' };
    expect((await holderOf({ user: { id: 42, kinds: ['human'] } }, oauth)).principal).toEqual(human('42'));
    await expect(holderOf({ user: { id: 42, kinds: ['robot'] } }, oauth)).rejects.toMatchObject({ status: 401 });
  });

  describe('scopes', () => {
    const [user, app] = [
      { tid: 't', oid: 'o' },
      { tid: 't', sub: 'sp', oid: 'sp', azp: APP },
    ];
    test.each([
      [['a', 'b'], { scope: 'openid b' }, true],
      [['a', 'b'], { scope: ['b'] }, true],
      [['a b'], { scope: 'openid', scp: 'x a' }, true],
      [['a'], { scp: ['a'] }, true],
      [[], {}, true],
      [['api://app/a'], { ...user, scp: 'a' }, true],
      [['api://app/.default'], { ...app, roles: ['a'] }, true],
      [['api://app/.default'], app, false],
      [['api://app/a'], { ...user, scp: 'x', roles: ['a'] }, false],
      [['api://app/a'], { scope: 'a' }, false],
      [['a'], { scope: 'aa A' }, false],
      [['a'], { roles: ['a'] }, false],
    ])('%j are met by %j: %s', async (scopes, claims, isMet) => {
      const outcome = await holderOf(claims, { scopes }).catch((error) => error);
      expect(outcome).toMatchObject(isMet ? { principal: {} } : { status: 403 });
    });

    test('requireCaller checks and names the scopes that it publishes, under the issuer as that spells itself', async () => {
      const gate = gateWith({ issuer: `${issuer.url}/` });
      expect(() => gate.requireCaller({ scopes: ['a"'] })).toThrow('no quote');
      const requireCaller = gate.requireCaller({ resourceUrl: RESOURCE, scopes: ['a', 'b'] });
      const server = createServer((request, response) => void requireCaller(request, response, () => response.end()));
      onTestFinished(() => server.close().closeAllConnections());
      const url = await listenOnLoopback(server);
      const path = '/.well-known/oauth-protected-resource/mcp';
      expect(await (await fetch(url + path)).json()).toMatchObject({
        authorization_servers: [issuer.url],
        scopes_supported: ['a', 'b'],
      });
      const answerTo = async (bearer) => {
        const { status, headers } = await fetch(url, {
          method: 'POST',
          headers: { authorization: `Bearer ${bearer}` },
        });
        return [status, headers.get('www-authenticate')];
      };
      const rest = `scope="a b", resource_metadata="https://tools.example.com${path}"`;
      expect(await answerTo('')).toEqual([401, `Bearer realm="mcp", ${rest}`]);
      expect(await answerTo(await sign({ scope: 'c' }))).toEqual([403, `Bearer error="insufficient_scope", ${rest}`]);
      for (const bearer of [await sign({ scope: 'b' }), fixture.janeKey])
        expect(await answerTo(bearer)).toEqual([200, null]);
    });
  });

  test('the last good keys outlast an outage of the issuer, and a key that it then withdraws stops working', async () => {
    const [gate, token] = [gateWith(), await sign()];
    await gate.authenticate(token);
    const realNow = Date.now;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + 11 * 60_000);
    onTestFinished(() => clock.mockRestore());
    issuer.down = true;
    const before = issuer.requests;
    await Promise.all(Array.from({ length: 20 }, () => gate.authenticate(token)));
    expect(issuer.requests - before).toBe(1);
    expect(warnings).toEqual([expect.stringMatching(/^cannot get the keys of .* stay in use$/)]);

    await issuer.rotate();
    await expect(gate.authenticate(await sign())).rejects.toMatchObject({ status: 503 });
    issuer.down = false;
    await eventually(async () => gate.authenticate(await sign()));
    await expect(gate.authenticate(token)).rejects.toMatchObject({ status: 401 });
  });

  test('each reason for refusing tokens is logged once in a flood, with nothing of the tokens', async () => {
    const gate = gateWith();
    const odd = (at) =>
      `${Buffer.from(JSON.stringify({ alg: 'ES256', crit: [`x${at}`] })).toString('base64url')}.e30.AA`;
    for (let at = 0; at < 20; at++) {
      const tokens = [
        await sign({ exp: at + 1 }),
        odd(at),
        await sign({ sub: `stranger${at}` }),
        await sign({}, { kid: `k${at}` }),
      ];
      for (const token of tokens) await expect(gate.authenticate(token)).rejects.toMatchObject({ status: 401 });
    }
    expect(warnings.filter((line) => !line.endsWith('more in 10 s)'))).toEqual([
      'a token was refused: invalid token: "exp" claim timestamp check failed',
      'a token was refused: invalid token: it is not a JWT signed with a supported public key',
      'a token was refused: the caller is no known person or agent',
      'a token was refused: invalid token: no applicable key found in the JSON Web Key Set',
    ]);
    expect(issuer.requests).toBe(2);
  });
}
