import { createServer } from 'node:http';
import { SignJWT, exportJWK, generateKeyPair, type JWTPayload } from 'jose';
import { listenOnLoopback } from './fault-relay.js';

export interface TokenIssuer {
  url: string;
  /** A token that is valid for an hour, unless `claims` say otherwise. */
  sign(claims: JWTPayload): Promise<string>;
  close(): void;
}

/** An issuer on loopback with a discovery document and a key, for tokens of any shape. */
export async function startTokenIssuer(): Promise<TokenIssuer> {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [{ ...(await exportJWK(publicKey)), kid: 'current' }];
  const server = createServer((request, response) => {
    response.end(JSON.stringify(request.url === '/keys' ? { keys } : { issuer: url, jwks_uri: `${url}/keys` }));
  });
  const url: string = await listenOnLoopback(server);
  return {
    url,
    sign: (claims) =>
      new SignJWT({ iss: url, exp: Math.floor(Date.now() / 1000) + 3600, ...claims })
        .setProtectedHeader({ alg: 'ES256', kid: 'current' })
        .sign(privateKey),
    close: () => server.close().closeAllConnections(),
  };
}
