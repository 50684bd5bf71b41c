import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { LIMITS, messageOf } from '#contracts';
import { schemaError } from './problems.js';
import { malformed } from './validation.js';

export function createAdapter(): FastifyAdapter {
  const adapter = new FastifyAdapter({
    skipMiddie: true,
    bodyLimit: LIMITS.requestBytes,
    requestTimeout: 30_000,
    return503OnClosing: false,
    // Ids travel percent-encoded in paths.
    routerOptions: { maxParamLength: 3 * LIMITS.idBytes },
    // Fastify's defaults would turn "5000" into 5000 and drop unknown fields.
    ajv: { customOptions: { coerceTypes: false, removeAdditional: false, useDefaults: false, allowUnionTypes: true } },
    schemaErrorFormatter: (failures) => schemaError(failures),
    frameworkErrors: (_failure: Error, _request: unknown, reply: FastifyReply) => {
      void reply
        .code(400)
        .type('application/problem+json')
        .send(JSON.stringify(malformed('the path is too long, or is not percent-encoded UTF-8').toProblem()));
    },
  });
  const fastify: FastifyInstance = adapter.getInstance();
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, bytes: Buffer, done) => {
    let body: unknown;
    try {
      body = bytes.length > 0 ? parseJson(bytes) : undefined;
    } catch (error) {
      return done(malformed(`the body is not JSON: ${messageOf(error)}`));
    }
    done(null, body);
  });
  return adapter;
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** `__proto__` stays a plain key here, where Fastify's own parser would refuse the request. */
export function parseJson(bytes: Uint8Array): unknown {
  return JSON.parse(utf8.decode(bytes));
}
