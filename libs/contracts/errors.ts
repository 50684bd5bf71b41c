/** Stable error codes, with the HTTP status that each becomes at the edge. */
export const ERROR_STATUS = {
  /** The request has the wrong shape, or an unknown field. */
  MALFORMED_REQUEST: 400,
  /** An argument that names a target can't be read in the target's form. */
  INVALID_TARGET: 400,
  /** The key or session is missing, unknown, revoked or expired. */
  UNAUTHENTICATED: 401,
  /** The key or session may not do this. */
  ACCESS_DENIED: 403,
  /** There is no such route or item. */
  NOT_FOUND: 404,
  /** The request took too long to arrive, or the client stopped waiting. */
  REQUEST_TIMEOUT: 408,
  /** The id is taken. */
  ALREADY_EXISTS: 409,
  /** The request doesn't fit what is stored, as with a feed's cursor that has lost its place. */
  CONFLICT: 409,
  /** An enforced forbid or mask would stop guarding, and the write was not forced. */
  WOULD_DISARM: 409,
  /** Something changed after the revision in `If-Match` or `unchangedSince`. */
  STALE_WRITE: 412,
  /** The request is over a limit. */
  TOO_LARGE: 413,
  /** The store, a catalog or the work asked for would be over a limit. */
  LIMIT_EXCEEDED: 422,
  /** A policy doesn't parse or validate. */
  INVALID_POLICY: 422,
  /** An entity doesn't fit the schema. */
  INVALID_ENTITY: 422,
  /** The schema is not valid, or stored policies or entities wouldn't fit it. */
  INVALID_SCHEMA: 422,
  /** A catalog is not valid. */
  INVALID_CATALOG: 422,
  /** The service has a fault. The node's log has the cause. */
  INTERNAL: 500,
  /** Cedar's own evaluator contradicts a simulation. */
  ENGINE_DISAGREEMENT: 500,
  /** The identity provider, or an MCP server's OAuth provider, can't be reached, refuses, or answers unusably. */
  PROVIDER_FAILED: 502,
  /** The catalog could not be fetched. The stored one stays. */
  CATALOG_UNAVAILABLE: 503,
  /** The database doesn't answer. A write that was cut off as it committed may have gone through, whole. */
  DATABASE_UNAVAILABLE: 503,
  /** The spool or its disk is full, so nothing is decided. */
  LOG_UNAVAILABLE: 503,
  /** The node can't confirm its revision, can't load a restored database, or can't catch up with `minRevision`. */
  NODE_STALE: 503,
  /** A call needs a limit, an approval or remembered names, and the database doesn't answer. Other calls go on. */
  STATE_UNAVAILABLE: 503,
  /** The node is shedding load. Try again after `Retry-After`. */
  OVERLOADED: 503,
  /** Raised by the client: no answer, or one that is not the service's. */
  UNREACHABLE: 503,
  /** Raised before a process starts, and by commands that are given a bad file or option. */
  INVALID_SETTING: 400,
} as const;

export type ErrorCode = keyof typeof ERROR_STATUS;

/** One finding in a policy, schema or bulk write. `line` and `column` count from 1. */
export interface Diagnostic {
  message: string;
  line?: number;
  column?: number;
  endLine?: number;
  endColumn?: number;
  help?: string;
  policyId?: string;
  /** The item's position in a bulk write, from 0. */
  index?: number;
  /** The entity attribute at fault. */
  attribute?: string;
}

/** An RFC 9457 problem. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: ErrorCode;
  detail: string;
  errors?: Diagnostic[];
}

export class PdpError extends Error {
  override readonly name = 'PdpError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly errors?: Diagnostic[],
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get status(): number {
    return ERROR_STATUS[this.code];
  }

  toProblem(): Problem {
    const title = this.code.charAt(0) + this.code.slice(1).toLowerCase().replaceAll('_', ' ');
    const { status, code, message: detail, errors } = this;
    return { type: `urn:mcp-pdp:error:${code}`, title, status, code, detail, errors };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}
