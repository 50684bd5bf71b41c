import { ApiProperty, type ApiPropertyOptions } from '@nestjs/swagger';
import {
  IsArray,
  IsBoolean,
  IsIn,
  IsInt,
  IsObject,
  IsRFC3339,
  IsISO8601,
  IsString,
  Matches,
  Max,
  Min,
  ValidateBy,
  ValidateIf,
} from 'class-validator';
import { LIMITS } from '#contracts';

export type Shape<Instance extends object = object> = new () => Instance;

interface FieldOptions {
  optional?: boolean;
  nullable?: boolean;
  description?: string;
}

/** What `checked` needs to know of a field beyond its class-validator rules. */
export interface Field {
  /** Reads the field from a query string. */
  fromText?: (text: string) => unknown;
  shape?: Shape;
  maxItems?: number;
  dropped?: boolean;
}

const FIELDS = Symbol('fields');

export function fieldsOf(shape: Shape): ReadonlyMap<string, Field> | undefined {
  return Reflect.getMetadata(FIELDS, shape) as Map<string, Field> | undefined;
}

/** PostgreSQL text holds neither NUL nor half of a surrogate pair. */
export function isStorable(text: string): boolean {
  return !text.includes('\0') && text.isWellFormed();
}

// One declaration gives a field its checks and its OpenAPI description.
function field(
  { optional = false, nullable = false, description }: FieldOptions,
  documented: ApiPropertyOptions,
  rules: PropertyDecorator[],
  traits: Field = {},
): PropertyDecorator {
  return (prototype, name) => {
    const shape = prototype.constructor as Shape;
    Reflect.defineMetadata(FIELDS, new Map(fieldsOf(shape)).set(String(name), traits), shape);
    const isGiven = ValidateIf((_, value) => !(optional && value === undefined) && !(nullable && value === null));
    const api = ApiProperty({ ...documented, required: !optional, nullable, description } as ApiPropertyOptions);
    for (const decorate of [isGiven, ...rules, api]) decorate(prototype, name);
  };
}

function rule(name: string, message: string, validate: (value: string) => boolean): PropertyDecorator {
  return ValidateBy(
    { name, validator: { validate: (value) => typeof value !== 'string' || validate(value) } },
    { message },
  );
}

/** `max` is in bytes. With `unchecked`, any string passes: the handler gives better messages for its content. */
export function Text(
  options: FieldOptions & { max?: number; empty?: boolean; unchecked?: boolean; pattern?: [RegExp, string] } = {},
): PropertyDecorator {
  const { max = LIMITS.idBytes, empty = false, unchecked = false, pattern } = options;
  const content = [
    rule('filled', '$property must not be empty', (text) => empty || text !== ''),
    rule('bytes', `$property must be at most ${max} bytes`, (text) => Buffer.byteLength(text) <= max),
    rule('storable', '$property must not hold a NUL or a lone surrogate', isStorable),
    ...(pattern ? [Matches(pattern[0], { message: `$property must be ${pattern[1]}` })] : []),
  ];
  return field(options, { type: String }, [IsString(), ...(unchecked ? [] : content)]);
}

export function Integer(options: FieldOptions & { min?: number; max?: number } = {}): PropertyDecorator {
  const { min = 0, max = 2 ** 31 - 1 } = options;
  const fromText = (text: string): unknown => (/^-?\d+$/.test(text) ? Number(text) : text);
  return field(options, { type: 'integer', minimum: min, maximum: max }, [IsInt(), Min(min), Max(max)], { fromText });
}

export function Flag(options: FieldOptions = {}): PropertyDecorator {
  const fromText = (text: string): unknown => (text === 'true' || text === 'false' ? text === 'true' : text);
  return field(options, { type: Boolean }, [IsBoolean()], { fromText });
}

export function OneOf(values: readonly string[], options: FieldOptions = {}): PropertyDecorator {
  return field(options, { type: String, enum: [...values] }, [IsIn(values)]);
}

/** An instant with its offset, since a bare local time would mean something else on each node. */
export function Instant(options: FieldOptions = {}): PropertyDecorator {
  const message = '$property must be an instant with an offset, such as 2027-01-04T12:00:00Z';
  const rules = [
    IsRFC3339({ message }),
    IsISO8601({ strict: true }, { message }),
    rule('date', message, (text) => Date.parse(text) >= 0),
  ];
  return field(options, { type: String, format: 'date-time' }, rules);
}

export function Nested(shape: Shape, options: FieldOptions = {}): PropertyDecorator {
  return field(options, { type: shape }, [IsObject()], { shape });
}

/** A JSON object whose content the handler checks. */
export function AnyObject(options: FieldOptions = {}): PropertyDecorator {
  return field(options, { type: Object }, [IsObject()]);
}

/** With no `shape`, the handler checks the items. */
export function ListOf(shape: Shape | undefined, options: FieldOptions & { max?: number } = {}): PropertyDecorator {
  const maxItems = options.max ?? LIMITS.bulkItems;
  return field(options, { type: [shape ?? Object], maxItems }, [IsArray()], { shape, maxItems });
}

/** Fields that a read adds. They are dropped from a write, so that what was read can be written back. */
export function ReadOnly(...names: string[]): ClassDecorator {
  return (shape) => {
    const dropped = names.map((name): [string, Field] => [name, { dropped: true }]);
    Reflect.defineMetadata(FIELDS, new Map([...(fieldsOf(shape as unknown as Shape) ?? []), ...dropped]), shape);
  };
}
