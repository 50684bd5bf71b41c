import { ValidationPipe, type ArgumentMetadata, type ValidationError } from '@nestjs/common';
import { ValidateBy, isISO8601, isRFC3339 } from 'class-validator';
import { LIMITS, PdpError, isObject, isStorable, mapValues, type Json } from '#contracts';

/** No DTO comes near either. */
const MOST_FIELDS = 100;
const MOST_OBJECTS = 10 * LIMITS.bulkItems;

export function malformed(message: string): PdpError {
  return new PdpError('MALFORMED_REQUEST', message);
}

export function unknownField(path: string): PdpError {
  return malformed(`unknown field ${JSON.stringify(path.slice(0, 200))}`);
}

/** For a `catch`: the request's own fault comes back, and the service's is thrown on. */
export function callersFault(error: unknown): PdpError {
  if (error instanceof PdpError && error.status < 500) return error;
  throw error;
}

const pathTo = (parent: string, key: string): string =>
  /^\d+$/.test(key) && parent ? `${parent}[${key}]` : parent ? `${parent}.${key}` : key;

function firstProblem([error]: ValidationError[], parent = ''): PdpError {
  const { property, value, constraints, children } = error!;
  const path = pathTo(parent, property);
  if (!constraints) return firstProblem(children!, path);
  if (constraints.whitelistValidation) return unknownField(path);
  if (constraints.isDefined && value === undefined) return malformed(`${path} is required`);
  // Decorators apply from the bottom up, and the one that is written first says what type is wanted.
  const message = Object.entries(constraints).findLast(([name]) => name !== 'nestedValidation')?.[1];
  return malformed(message?.replace(property, path) ?? `${path} must be a JSON object`);
}

/** class-transformer copies a body whole and drops names such as `constructor`, so those are refused before it. */
function countObjects(value: Json, path: string, depth: number): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (depth > LIMITS.requestDepth) throw malformed('the body is nested too deep');
  const entries = Object.entries(value);
  if (Array.isArray(value) && value.length > LIMITS.bulkItems) {
    throw new PdpError('TOO_LARGE', `${path} has ${value.length} items; the limit is ${LIMITS.bulkItems}`);
  }
  let count = 1;
  for (const [index, [key, item]] of entries.entries()) {
    const isSurplus = index >= MOST_FIELDS && !Array.isArray(value);
    if (isSurplus || key in Object.prototype || key === 'prototype') throw unknownField(pathTo(path, key));
    count += countObjects(item, pathTo(path, key), depth + 1);
    if (count > MOST_OBJECTS) throw new PdpError('TOO_LARGE', `the body has over ${MOST_OBJECTS} objects and lists`);
  }
  return count;
}

/** A query has only text. An empty value counts as left out. */
function fromQuery(query: Record<string, Json>, dto: object): Record<string, Json> {
  const given = Object.fromEntries(Object.entries(query).filter(([, text]) => text !== ''));
  return mapValues(given, (text, name) => {
    const type: unknown = Reflect.getMetadata('design:type', dto, name);
    if (type === Number && typeof text === 'string' && /^-?\d+$/.test(text)) return Number(text);
    return type === Boolean && (text === 'true' || text === 'false') ? text === 'true' : text;
  });
}

/** Nest's pipe, with this service's limits and error format. It checks every DTO and path parameter. */
export class DtoPipe extends ValidationPipe {
  constructor() {
    super({
      transform: true,
      whitelist: true,
      forbidNonWhitelisted: true,
      // Unlike `@IsOptional()`, this refuses null. A field is required with `@IsDefined()`.
      skipUndefinedProperties: true,
      exceptionFactory: firstProblem,
    });
  }

  override async transform(value: unknown, metadata: ArgumentMetadata): Promise<unknown> {
    const { type, data, metatype } = metadata;
    if (type === 'param' && !isStorable(value as string))
      throw malformed(`${data} must not hold a NUL or a lone surrogate`);
    if (!this.toValidate(metadata)) return value;
    // A DTO with `static optional` may be left out whole.
    if (value === undefined && 'optional' in metatype!) return {};
    if (!isObject(value)) throw malformed('the body must be a JSON object');
    countObjects(value, '', 0);
    return super.transform(type === 'query' ? fromQuery(value, metatype!.prototype as object) : value, metadata);
  }
}

function validator(name: string, problemOf: (value: unknown) => string | undefined): PropertyDecorator {
  const validate = (value: unknown): boolean => problemOf(value) === undefined;
  return ValidateBy({ name, validator: { validate, defaultMessage: (args) => `$property ${problemOf(args!.value)}` } });
}

/** A string that PostgreSQL can store. */
export function IsText(maxBytes: number = LIMITS.idBytes): PropertyDecorator {
  return validator('isText', (value) => {
    if (typeof value !== 'string') return 'must be a string';
    if (Buffer.byteLength(value) > maxBytes) return `must be at most ${maxBytes} bytes`;
    return isStorable(value) ? undefined : 'must not hold a NUL or a lone surrogate';
  });
}

/** An instant with its offset, since a bare local time would mean something else on each node. */
export function IsInstant(): PropertyDecorator {
  return validator('isInstant', (value) =>
    isRFC3339(value) && isISO8601(value, { strict: true }) && Date.parse(value as string) >= 0
      ? undefined
      : 'must be an instant with an offset, such as 2027-01-04T12:00:00Z',
  );
}
