import type { Socket } from 'node:net';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { DiscoveryService, HttpAdapterHost, MetadataScanner, Reflector } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import type { z } from 'zod';
import { PdpError, traceContextIn, type Permission, type TraceContext } from '#contracts';
import { Tracing, type Span } from '#tracing';
import { ProblemFilter } from './problem.filter.js';
import { SchemaPipe } from './schema.pipe.js';

export interface DirectRoute {
  url: string;
  access: Permission;
  summary: string;
  schema: z.ZodType;
  bodyLimit?: number;
  /** Each request gets a span, which continues the caller's trace. */
  traced?: boolean;
}

/**
 * Makes a controller's method a POST route that is registered on Fastify directly, because Nest's pipeline costs more than
 * a decision. The method is called with the checked body, the socket, the body's size and the span, usually by the fast
 * path, which skips Fastify too.
 */
export const DirectPost = Reflector.createDecorator<DirectRoute>();

type Handler<Trace = Span> = (
  body: unknown,
  socket: Socket,
  bodyBytes: number,
  trace?: Trace,
) => object | Promise<object>;

export type BoundRoute = DirectRoute & { handle: Handler<TraceContext> };

@Injectable()
export class DirectRoutes implements OnModuleInit {
  readonly byUrl = new Map<string, BoundRoute>();

  constructor(
    private readonly host: HttpAdapterHost,
    private readonly discovery: DiscoveryService,
    private readonly scanner: MetadataScanner,
    private readonly reflector: Reflector,
    private readonly problems: ProblemFilter,
    private readonly tracing: Tracing,
  ) {}

  onModuleInit(): void {
    for (const { instance } of this.discovery.getControllers()) {
      const controller = instance as Record<string, Handler>;
      for (const name of this.scanner.getAllMethodNames(Object.getPrototypeOf(controller) as object)) {
        const route = this.reflector.get(DirectPost, controller[name]!);
        if (route) this.add(route, controller[name]!.bind(controller));
      }
    }
  }

  private add(route: DirectRoute, method: Handler): void {
    const { url, access, schema, bodyLimit } = route;
    const pipe = new SchemaPipe(schema);
    const spanName = `POST ${url}`;
    const handle: BoundRoute['handle'] = (body, socket, bodyBytes, parent) => {
      const span = route.traced ? this.tracing.startSpan(spanName, parent) : undefined;
      if (!span?.set) return method(pipe.transform(body), socket, bodyBytes, span);
      span.set({ 'http.request.method': 'POST', 'http.route': url });
      return inSpan(span, () => method(pipe.transform(body), socket, bodyBytes, span));
    };
    this.byUrl.set(url, { ...route, handle });
    this.host.httpAdapter.getInstance<FastifyInstance>().post(
      url,
      {
        config: { access },
        bodyLimit,
        errorHandler: (failure, request, reply) => this.problems.send(failure, request, reply),
      },
      ({ body, socket, bodyBytes = 0, headers }) => handle(body, socket, bodyBytes, traceContextIn(headers)),
    );
  }
}

async function inSpan(span: Span, work: () => object | Promise<object>): Promise<object> {
  try {
    const answer = await work();
    span.end();
    return answer;
  } catch (error) {
    span.end(error instanceof PdpError ? error.code : 'INTERNAL');
    throw error;
  }
}
