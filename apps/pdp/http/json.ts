import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import { PdpError, messageOf } from '#contracts';
import { malformed, unknownField } from './validation.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });
// The schemas are ours, and checking them against JSON Schema's own would delay the first decision.
const ajv = formats.default(new Ajv({ strict: false, validateSchema: false }), ['date-time']);

/** `__proto__` stays a plain key here, where Fastify's own parser would refuse the request. */
export function parseJson(bytes: Uint8Array): unknown {
  return JSON.parse(utf8.decode(bytes));
}

export function parseBody(bytes: Uint8Array): unknown {
  try {
    return bytes.length > 0 ? parseJson(bytes) : undefined;
  } catch (error) {
    throw malformed(`the body is not JSON: ${messageOf(error)}`);
  }
}

/** Says what is wrong with a value, if anything. `root` is how messages name the value. */
export type SchemaCheck = (value: unknown, root?: string) => PdpError | undefined;

/** The schema is compiled at its first use. */
export function schemaCheck(schema: object): SchemaCheck {
  let fits: ValidateFunction | undefined;
  return (value, root = '') => ((fits ??= ajv.compile(schema))(value) ? undefined : describe(fits.errors![0]!, root));
}

function describe({ keyword, instancePath, params, message }: ErrorObject, root: string): PdpError {
  const path = (root + instancePath.replaceAll('/', '.')).replace(/^\./, '');
  const inside = (name: unknown): string => (path ? `${path}.` : '') + String(name);
  switch (keyword) {
    case 'additionalProperties':
      return unknownField(inside(params.additionalProperty));
    case 'required':
      return malformed(`${inside(params.missingProperty)} is required`);
    case 'enum':
      return malformed(`${path} must be one of ${(params.allowedValues as string[]).join(', ')}`);
    case 'maxItems':
      return new PdpError('TOO_LARGE', `${path} has more than the limit of ${String(params.limit)} items`);
    default:
      return malformed(`${path || 'the body'} ${message}`);
  }
}
