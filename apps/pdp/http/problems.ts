import { Catch, HttpException, Injectable, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyError, FastifyReply, FastifyRequest, FastifySchemaValidationError } from 'fastify';
import { PdpError, messageOf } from '#contracts';
import { Logger } from '../telemetry/logger.js';
import { malformed, unknownField } from './validation.js';

/** Names the field behind a JSON schema failure. */
export function schemaError(failures: FastifySchemaValidationError[], root = ''): PdpError {
  const { keyword, instancePath, params, message } = failures[0]!;
  const path = (root + instancePath.replaceAll('/', '.')).replace(/^\./, '');
  const inside = (name: unknown): string => (path ? `${path}.` : '') + String(name);
  if (keyword === 'additionalProperties') return unknownField(inside(params.additionalProperty));
  if (keyword === 'required') return malformed(`${inside(params.missingProperty)} is required`);
  if (keyword === 'enum') return malformed(`${path} must be one of ${(params.allowedValues as string[]).join(', ')}`);
  if (keyword === 'maxItems')
    return new PdpError('TOO_LARGE', `${path} has more than the limit of ${String(params.limit)} items`);
  return malformed(`${path || 'the body'} ${message}`);
}

/** Leaves the query out, since a caller may have put a key there. */
export function noRoute({ method, url }: FastifyRequest): PdpError {
  return new PdpError('NOT_FOUND', `no route ${method} ${url.split('?')[0]!.slice(0, 200)}`);
}

/** Turns every failure into an RFC 9457 problem. */
@Catch()
@Injectable()
export class Problems implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(failure: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    this.send(failure, http.getRequest(), http.getResponse());
  }

  send(failure: unknown, request: FastifyRequest, reply: FastifyReply): void {
    const error = asPdpError(failure, request);
    if (error.status === 500)
      this.logger.log.error({ err: failure, route: request.routeOptions.url }, 'request failed');
    if (reply.raw.headersSent) return void reply.raw.destroy();
    if (error.status === 401) reply.header('www-authenticate', 'Bearer realm="mcp-pdp"');
    if (error.status === 503) reply.header('retry-after', 1);
    void reply.code(error.status).type('application/problem+json').send(JSON.stringify(error.toProblem()));
  }
}

function asPdpError(failure: unknown, request: FastifyRequest): PdpError {
  if (failure instanceof PdpError) return failure;
  const status = failure instanceof HttpException ? failure.getStatus() : (failure as FastifyError).statusCode;
  if (status === 404) return noRoute(request);
  if (status === 413)
    return new PdpError('TOO_LARGE', `the body is over the limit of ${request.routeOptions.bodyLimit / 2 ** 20} MiB`);
  if (status === 415) return malformed('the body must be sent as Content-Type: application/json');
  if (status !== undefined && status >= 400 && status < 500) return malformed(messageOf(failure));
  return new PdpError('INTERNAL', 'the service failed; its log has the cause');
}
