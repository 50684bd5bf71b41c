import type { IncomingMessage, RequestListener, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { PdpError, type Permission } from '#contracts';
import { AccessControl } from './access-control.js';
import { parseBody, schemaCheck } from './json.js';
import { SMALL_BODY_BYTES } from './overload/bodies.js';
import { Problems } from './problems.js';
import { Traffic, waitsItsTurn } from './traffic.js';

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

type Handler<Body> = (body: Body, socket: Socket) => object | Promise<object>;

interface Shortcut {
  route: FastRoute;
  answer: Handler<unknown>;
}

const JSON_TYPE = /^application\/json(; ?charset=utf-8)?$/i;

/**
 * Routes on the path of a tool call. They skip Nest's pipeline, and are checked by a compiled JSON schema.
 * An ordinary request for one (small, JSON, with a good key) skips Fastify's too, which costs more than the decision.
 * Any other goes through Fastify to the same handler.
 */
@Injectable()
export class FastRoutes {
  readonly routes: FastRoute[] = [];
  private readonly shortcuts = new Map<string | undefined, Shortcut>();
  private readonly fastify: FastifyInstance;

  constructor(
    host: HttpAdapterHost,
    private readonly problems: Problems,
    private readonly access: AccessControl,
    private readonly traffic: Traffic,
  ) {
    this.fastify = host.httpAdapter.getInstance();
    this.intercept(this.fastify.server);
  }

  post<Body>(route: FastRoute, handler: Handler<Body>): void {
    const check = schemaCheck(route.schema);
    const answer: Handler<unknown> = (body, socket) => {
      const fault = check(body);
      if (fault) throw fault;
      return handler(body as Body, socket);
    };
    this.routes.push(route);
    if (waitsItsTurn(route.permission)) this.shortcuts.set(route.url, { route, answer });
    this.fastify.post(
      route.url,
      {
        config: { access: route.permission },
        bodyLimit: route.bodyLimit,
        errorHandler: (failure, request, reply) => this.problems.send(failure, request, reply),
      },
      ({ body, socket }) => answer(body, socket),
    );
  }

  private intercept(server: Server): void {
    const throughFastify = server.listeners('request').at(-1) as RequestListener;
    server.off('request', throughFastify).on('request', (request, response) => {
      const shortcut = this.shortcuts.get(request.url);
      if (shortcut && this.isOrdinary(request, shortcut.route)) this.read(request, response, shortcut);
      else throughFastify(request, response);
    });
  }

  private isOrdinary(request: IncomingMessage, { permission }: FastRoute): boolean {
    const { method, headers } = request;
    const bytes = Number(headers['content-length']);
    const isSmallJson = bytes > 0 && bytes <= SMALL_BODY_BYTES && JSON_TYPE.test(headers['content-type'] ?? '');
    if (method !== 'POST' || !isSmallJson || this.traffic.stopping) return false;
    const key = this.access.keyOf(request, permission);
    return !(key instanceof PdpError) && this.traffic.takesSmall(request);
  }

  private read(request: IncomingMessage, response: ServerResponse, shortcut: Shortcut): void {
    const bytes = Number(request.headers['content-length']);
    let body: Buffer | undefined;
    request.on('data', (chunk: Buffer) => {
      body = body ? Buffer.concat([body, chunk]) : chunk;
      if (body.length === bytes) this.traffic.inTurn((refusal) => void this.reply(response, shortcut, body!, refusal));
    });
  }

  private async reply(
    response: ServerResponse,
    { route, answer }: Shortcut,
    body: Buffer,
    refusal?: Error,
  ): Promise<void> {
    try {
      if (refusal) throw refusal;
      const text = JSON.stringify(await answer(parseBody(body), response.req.socket));
      response.writeHead(200, [
        'content-type',
        'application/json; charset=utf-8',
        'content-length',
        Buffer.byteLength(text),
      ]);
      response.end(text);
    } catch (failure) {
      const { status, headers, text } = this.problems.answer(failure, route.url);
      response.writeHead(status, { ...headers, 'content-length': Buffer.byteLength(text) }).end(text);
    }
  }
}
