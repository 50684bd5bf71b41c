import type { ArgumentMetadata, PipeTransform } from '@nestjs/common';
import { validateSync } from 'class-validator';
import { PdpError } from '#contracts';
import { fieldsOf, isStorable, type Field, type Shape } from './fields.js';

export function malformed(message: string): PdpError {
  return new PdpError('MALFORMED_REQUEST', message);
}

export function unknownField(path: string): PdpError {
  return malformed(`unknown field ${JSON.stringify(path.slice(0, 200))}`);
}

/**
 * Checks `input` against a class whose fields are declared in fields.ts. Free-form values pass through untouched:
 * class-transformer would copy them, however deep, and drop keys such as `constructor`.
 */
export function checked<Instance extends object>(shape: Shape<Instance>, input: unknown, path = ''): Instance {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) {
    throw malformed(`${path || 'the body'} must be a JSON object`);
  }
  const prefix = path && `${path}.`;
  const instance = new shape();
  for (const [name, value] of Object.entries(input)) {
    const field = fieldsOf(shape)?.get(name);
    if (!field) throw unknownField(prefix + name);
    if (!field.dropped) Reflect.set(instance, name, checkedValue(field, value, prefix + name));
  }
  const [failure] = validateSync(instance, { stopAtFirstError: true });
  if (failure) {
    const reason =
      failure.value === undefined ? `${failure.property} is required` : Object.values(failure.constraints!)[0];
    throw malformed(`${prefix}${reason}`);
  }
  return instance;
}

function checkedValue({ shape, maxItems }: Field, value: unknown, path: string): unknown {
  if (maxItems === undefined) return shape && value !== null ? checked(shape, value, path) : value;
  if (!Array.isArray(value)) return value;
  if (value.length > maxItems) {
    throw new PdpError('TOO_LARGE', `${path} has ${value.length} items; the limit is ${maxItems}`);
  }
  return shape ? value.map((item, index) => checked(shape, item, `${path}[${index}]`)) : value;
}

/** Checks every body, query and path parameter of the Nest routes. */
export class ValidationPipe implements PipeTransform {
  transform(value: unknown, { type, metatype, data }: ArgumentMetadata): unknown {
    if (type === 'param' && typeof value === 'string' && !isStorable(value)) {
      throw malformed(`${data} must not hold a NUL or a lone surrogate`);
    }
    const shape = metatype as Shape | undefined;
    const fields = shape && fieldsOf(shape);
    if (!fields) return value;
    if (type !== 'query') return checked(shape, value);
    const given = Object.entries(value as Record<string, unknown>).filter(([, text]) => text !== '');
    const typed = given.map(([name, text]) => [
      name,
      (typeof text === 'string' ? fields.get(name)?.fromText?.(text) : undefined) ?? text,
    ]);
    return checked(shape, Object.fromEntries(typed));
  }
}
