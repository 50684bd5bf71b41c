import { Catch, HttpException, Injectable, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { PdpError, SCIM_MEDIA_TYPE, SCIM_PREFIX, messageOf, scimProblem } from '#contracts';
import { Logger } from '../telemetry/logger.js';
import { malformed } from './validation.js';

export interface HttpAnswer {
  status: number;
  headers: Record<string, string>;
  text: string;
}

export function sendAnswer(reply: FastifyReply, { status, headers, text }: HttpAnswer): void {
  void reply.code(status).headers(headers).send(text);
}

/** The error in SCIM's form if `url` is one of SCIM's, and otherwise as a problem. */
export function problemAnswer(error: PdpError, url = ''): HttpAnswer {
  const { status } = error;
  const headers: Record<string, string> = { 'content-type': 'application/problem+json; charset=utf-8' };
  if (status === 401) headers['www-authenticate'] = 'Bearer realm="mcp-pdp"';
  if (status === 503) headers['retry-after'] = '1';
  if (!url.startsWith(SCIM_PREFIX)) return { status, headers, text: JSON.stringify(error.toProblem()) };
  const problem = scimProblem(error);
  headers['content-type'] = `${SCIM_MEDIA_TYPE}; charset=utf-8`;
  return { status: Number(problem.status), headers, text: JSON.stringify(problem) };
}

/** Leaves the query out, since a caller may have put a key there. */
export function noRoute({ method, url }: FastifyRequest): PdpError {
  return new PdpError('NOT_FOUND', `no route ${method} ${url.split('?')[0]!.slice(0, 200)}`);
}

/** Turns every failure into an RFC 9457 problem. */
@Catch()
@Injectable()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(failure: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    this.send(failure, http.getRequest(), http.getResponse());
  }

  send(failure: unknown, request: FastifyRequest, reply: FastifyReply): void {
    const answer = this.answer(
      frameworkFault(failure, request) ?? failure,
      request.routeOptions.url ?? request.url.split('?')[0],
    );
    // Closing on a client that is still sending would reset the connection before it reads why. The rest is discarded.
    if (answer.status === 413) reply.removeHeader('connection');
    if (reply.raw.headersSent) reply.raw.destroy();
    else sendAnswer(reply, answer);
  }

  answer(failure: unknown, route: string | undefined): HttpAnswer {
    return problemAnswer(this.errorOf(failure, route), route);
  }

  /** Logs a failure that is the service's own fault. */
  errorOf(failure: unknown, route: string | undefined): PdpError {
    const error =
      failure instanceof PdpError ? failure : new PdpError('INTERNAL', 'the service failed; its log has the cause');
    if (error.status === 500) this.logger.log.error({ err: failure, route }, 'request failed');
    return error;
  }
}

/** The caller's fault as Nest or Fastify reports it. */
function frameworkFault(failure: unknown, request: FastifyRequest): PdpError | undefined {
  const status = failure instanceof HttpException ? failure.getStatus() : (failure as FastifyError).statusCode;
  if (failure instanceof PdpError || status === undefined || status < 400 || status >= 500) return undefined;
  if (status === 404) return noRoute(request);
  if (status === 413) {
    const { bodyLimit } = request.routeOptions;
    const limit = bodyLimit < 2 ** 20 ? `${bodyLimit / 2 ** 10} KiB` : `${bodyLimit / 2 ** 20} MiB`;
    return new PdpError('TOO_LARGE', `the body is over the limit of ${limit}`);
  }
  return malformed(status === 415 ? 'the body must be sent as Content-Type: application/json' : messageOf(failure));
}
