import { Injectable } from '@nestjs/common';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { PERMISSIONS, PdpError, holds } from '#contracts';
import { KeyRing, hashKey } from '../keys/key-ring.js';
import { Store } from '../sync/store.js';
import { noRoute } from './problems.js';
import { Traffic } from './traffic.js';

// The OpenAPI library registers these itself, so they can't carry an `access`.
const DOCUMENTATION = /^\/(docs(\/|$)|openapi\.json$)/;
const BEARER = /^bearer +/i;

/** Checks each request's key before its body is read. */
@Injectable()
export class AccessControl {
  constructor(
    private readonly keys: KeyRing,
    private readonly store: Store,
    private readonly traffic: Traffic,
  ) {}

  install(fastify: FastifyInstance): void {
    fastify.decorateRequest('key', null);
    fastify.addHook('onRoute', (route) => {
      if (DOCUMENTATION.test(route.url)) route.config = { ...route.config, access: 'open' };
      if (!route.config?.access) throw new Error(`the route ${route.url} doesn't say who may call it`);
      route.bodyLimit ??= route.config.bodyLimit;
    });
    fastify.addHook('onRequest', (request, reply, done) => {
      if (this.traffic.stopping) reply.header('connection', 'close');
      this.admit(request);
      done();
    });
  }

  private admit(request: FastifyRequest): void {
    const { access } = request.routeOptions.config;
    if (access === 'open') return;
    if (!access) throw noRoute(request);
    const header = request.headers.authorization ?? '';
    const scheme = BEARER.exec(header);
    if (!scheme) throw new PdpError('UNAUTHENTICATED', 'send a key as Authorization: Bearer <key>');
    // A stale node may have missed a revocation.
    this.store.current();
    const key = this.keys.byHash(hashKey(header.slice(scheme[0].length)));
    if (!key) throw new PdpError('UNAUTHENTICATED', 'the key is unknown, expired or revoked');
    if (!holds(key.role, access)) {
      throw new PdpError(
        'ACCESS_DENIED',
        `this key's role is ${key.role}; the route needs ${PERMISSIONS[access].join(' or ')}`,
      );
    }
    request.key = key;
  }
}
