import { MCP_DEFAULTS, PdpError, type JsonObject, type McpContext } from '#contracts';
import { kindsIn } from '#sensitive';
import { DAY_MS } from '../directory/entity-node.js';
import { fieldsFromJson } from '../language/json.js';
import { Extension, MapRecord, RecordValue, SetValue, WITHHELD, type Value } from '../language/values.js';
import type { Action } from '../vocabulary/actions.js';
import { REPLACEABLE_CONTEXT, SERVICE_CONTEXT } from '../vocabulary/built-ins.js';
import { Conformance } from '../vocabulary/conformance.js';
import type { Vocabulary } from '../vocabulary/vocabulary.js';

const HOUR_MS = 3_600_000;
const BUILT_IN_FIELDS = [...Object.keys(SERVICE_CONTEXT), 'input', ...Object.keys(REPLACEABLE_CONTEXT)];
/** Maps a name to the same text as a property key, which is quicker to look up with. */
const MCP_FIELDS = new Map(Object.keys(MCP_DEFAULTS).map((name) => [name, name as keyof McpContext]));

export const NOTHING_SENT: RecordValue = new MapRecord(new Map([['contentProviderId', '']]));

export class McpRecord extends RecordValue {
  constructor(private readonly mcp: McpContext) {
    super();
  }

  get(name: string): Value | undefined {
    const field = MCP_FIELDS.get(name);
    const value = field && this.mcp[field];
    return typeof value === 'object' ? new SetValue(value) : value;
  }

  override has(name: string): boolean {
    return MCP_FIELDS.has(name);
  }

  names(): Iterable<string> {
    return MCP_FIELDS.keys();
  }
}

/** What a call's context is made from. `found` and `remembered` are withheld unless they, or the arguments, are given. */
export interface ContextParts {
  action: Action;
  now: number;
  mcp: RecordValue;
  input: RecordValue;
  sent: RecordValue;
  arguments?: JsonObject;
  found?: string[];
  remembered?: string[];
}

export class ContextRecord extends RecordValue {
  /** The kinds of sensitive text in the arguments, once a policy has read them. */
  found: string[] | undefined = undefined;
  readsRemembered = false;

  constructor(
    readonly parts: ContextParts,
    /** The record that keeps `found` and `readsRemembered` for this one. */
    private readonly origin?: ContextRecord,
  ) {
    super();
  }

  /** The same call's context, with other parts. */
  with(parts: Partial<ContextParts>): ContextRecord {
    return new ContextRecord({ ...this.parts, ...parts }, this);
  }

  get(name: string): Value | undefined {
    const { parts } = this;
    switch (name) {
      case 'mcp':
        return parts.mcp;
      case 'input':
        return parts.input;
      case 'timeOfDay':
        return modulo(Math.floor(parts.now / HOUR_MS), 24);
      case 'dayOfWeek':
        // 1 January 1970 was a Thursday.
        return modulo(Math.floor(parts.now / DAY_MS) + 3, 7) + 1;
    }
    if (parts.action.ownFields.includes(name)) return parts.sent.get(name);
    switch (name) {
      case 'now':
        return new Extension('datetime', BigInt(parts.now));
      case 'found':
        return new SetValue(this.readFound());
      case 'remembered':
        (this.origin ?? this).readsRemembered = true;
        return new SetValue(parts.remembered ?? withheld());
      default:
        return parts.sent.get(name);
    }
  }

  override has(name: string): boolean {
    // Testing for a field must neither search the arguments nor call the database.
    return builtInFields(this.parts.action).includes(name) || this.parts.sent.has(name);
  }

  names(): string[] {
    return [...builtInFields(this.parts.action), ...this.parts.sent.names()];
  }

  private readFound(): string[] {
    const { arguments: args, found } = this.parts;
    if (!args) return found ?? withheld();
    return ((this.origin ?? this).found ??= kindsIn(args));
  }
}

function withheld(): never {
  throw WITHHELD;
}

function builtInFields({ ownFields }: Action): string[] {
  return ownFields.length === 0 ? BUILT_IN_FIELDS : BUILT_IN_FIELDS.filter((name) => !ownFields.includes(name));
}

function modulo(value: number, base: number): number {
  return ((value % base) + base) % base;
}

/** Checks a request's `context` against what the action declares. */
export function sentContext(json: JsonObject, action: Action, vocabulary: Vocabulary): RecordValue {
  const check = new Conformance(vocabulary);
  for (const name of builtInFields(action)) {
    if (Object.hasOwn(json, name)) check.report(`context.${name}`, 'is set by the service, and cannot be sent');
  }
  const fields = check.fields(json, action.context.attributes, 'context.');
  if (check.errors.length > 0) throw new PdpError('MALFORMED_REQUEST', check.errors[0]!.message, check.errors);
  return new MapRecord(fieldsFromJson({ contentProviderId: '', ...fields }));
}
