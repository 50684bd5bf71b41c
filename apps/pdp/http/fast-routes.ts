import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Permission } from '#contracts';
import { Problems } from './problems.js';

export interface FastRoute {
  url: string;
  permission: Permission;
  summary: string;
  /** The body's JSON schema. */
  schema: object;
  /** The OpenAPI section. The default is Decisions. */
  tag?: string;
  bodyLimit?: number;
}

/** Routes on the path of a tool call. They skip Nest's pipeline, and are checked by a compiled JSON schema. */
@Injectable()
export class FastRoutes {
  readonly routes: FastRoute[] = [];

  constructor(
    private readonly host: HttpAdapterHost,
    private readonly problems: Problems,
  ) {}

  post<Body>(
    route: FastRoute,
    handler: (request: FastifyRequest<{ Body: Body }>, reply: FastifyReply) => unknown,
  ): void {
    this.routes.push(route);
    this.host.httpAdapter.getInstance<FastifyInstance>().post<{ Body: Body }>(
      route.url,
      {
        config: { access: route.permission },
        schema: { body: route.schema },
        bodyLimit: route.bodyLimit,
        errorHandler: (failure, request, reply) => this.problems.send(failure, request, reply),
      },
      handler,
    );
  }
}
