import type { Socket } from 'node:net';
import { Module } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { LIMITS, PdpError, type TraceContext } from '#contracts';
import { AuthModule } from '../auth/auth.module.js';
import { KeyGuard } from '../auth/key.guard.js';
import { DirectRoutes, type BoundRoute } from '../http/direct-routes.js';
import { HttpModule } from '../http/http.module.js';
import { parseBody } from '../http/json.js';
import { LoadShedder, isQueued } from '../http/load-shedder.js';
import { ProblemFilter, type HttpAnswer } from '../http/problem.filter.js';
import { FastPath, type FastPathHandler } from './fast-path.js';

const JSON_HEADERS = { 'content-type': 'application/json; charset=utf-8' };

/** Answers the direct routes from the socket, with the same key check, limits and handlers. Without it, Fastify does. */
@Module({ imports: [HttpModule, AuthModule] })
export class FastPathModule {
  constructor(
    host: HttpAdapterHost,
    private readonly routes: DirectRoutes,
    private readonly guard: KeyGuard,
    private readonly loadShedder: LoadShedder,
    private readonly problems: ProblemFilter,
  ) {
    new FastPath(this.handle, host.httpAdapter.getInstance<FastifyInstance>().server).open();
  }

  private readonly handle: FastPathHandler = ({ url, keyHash, trace }, body, socket, send) => {
    const route = this.routes.byUrl.get(url);
    const key = route && isQueued(route.access) && this.guard.authorize(keyHash, route.access);
    if (!key || key instanceof PdpError) return false;
    return this.loadShedder.admitSmall(
      socket,
      (refusal) => void this.answer(route, key.id, body, socket, trace, refusal).then(send),
    );
  };

  private async answer(
    route: BoundRoute,
    keyId: string,
    body: Buffer,
    socket: Socket,
    trace: TraceContext | undefined,
    refusal?: Error,
  ): Promise<HttpAnswer> {
    let release: (() => void) | undefined;
    try {
      if (refusal) throw refusal;
      release = this.loadShedder.bodies.reserveParsed(keyId, body, route.bodyLimit ?? LIMITS.requestBytes);
      const answer = await route.handle(parseBody(body), socket, body.length, trace);
      return { status: 200, headers: JSON_HEADERS, text: JSON.stringify(answer) };
    } catch (failure) {
      return this.problems.answer(failure, route.url);
    } finally {
      release?.();
    }
  }
}
