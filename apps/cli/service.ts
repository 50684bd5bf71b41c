import { PdpClient, PdpError, TYPES, formatRef, type ClientOptions, type EntityRef } from '#client';
import { badInput } from './terminal/failure.js';

export const DEFAULT_URL = 'http://127.0.0.1:8080';
const TIMEOUT_MS = 60_000;

export const serviceUrl = (): string => process.env.PDP_URL?.trim() || DEFAULT_URL;

/** The service that PDP_URL and PDP_KEY name. `noTimeLimit` lifts the time limit, for work that grows with the data. */
export function clientOptions({ noTimeLimit = false } = {}): ClientOptions {
  const url = serviceUrl();
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw badInput(`PDP_URL must be an http or https address, such as ${DEFAULT_URL}`);
  }
  const key = process.env.PDP_KEY?.trim();
  if (!key) {
    throw new PdpError('UNAUTHENTICATED', 'set PDP_KEY to a key for the service; it prints one on its first start');
  }
  if (/[^ -~]/.test(key)) throw badInput('PDP_KEY holds characters that no key has');
  return { url, key, timeoutMs: noTimeLimit ? undefined : TIMEOUT_MS };
}

export const connect = (options?: { noTimeLimit?: boolean }): PdpClient => new PdpClient(clientOptions(options));

/** For `.catch()`: a missing thing becomes `undefined`. */
export function ifMissing(error: unknown): undefined {
  if (error instanceof PdpError && error.code === 'NOT_FOUND') return undefined;
  throw error;
}

const SHORT_TYPES = new Map<string, string>([
  ['person', TYPES.human],
  ['agent', TYPES.agent],
  ['role', TYPES.role],
  ['group', TYPES.group],
  ['resource', TYPES.resource],
  ['organization', TYPES.organization],
]);

/** `person`, `agent`, `role`, `group`, `resource` and `organization` stand for the built-in types. */
export const entityType = (name: string): string => SHORT_TYPES.get(name) ?? name;

/** Reads `Type::"id"` or `agent:id`. Anything else is a bare id, and gives `undefined`. */
export function parseRef(text: string): EntityRef | undefined {
  const [, type, literal] = /^(\w+(?:::\w+)*)::(.*)$/s.exec(text) ?? [];
  if (type && literal) return { type, id: /^".*"$/s.test(literal) ? unquote(literal) : literal };
  const [, short = '', id = ''] = /^(\w+):(.+)$/s.exec(text) ?? [];
  return SHORT_TYPES.has(short) ? { type: entityType(short), id } : undefined;
}

function unquote(literal: string): string {
  try {
    return JSON.parse(literal) as string;
  } catch {
    throw badInput(`${literal} is not a well-formed quoted id`);
  }
}

/** The form that `parseRef` reads, short where the type is built in. */
export function shortRef(ref: EntityRef): string {
  for (const [short, type] of SHORT_TYPES) if (type === ref.type) return `${short}:${ref.id}`;
  return formatRef(ref);
}

/** A directory, in the service or in files. */
export interface Lookup {
  has(ref: EntityRef): boolean | Promise<boolean>;
  /** By id, or else by login or address. */
  findPerson(name: string): EntityRef | undefined | Promise<EntityRef | undefined>;
}

/**
 * Like `parseRef`, but a bare id is looked up among agents and people. Where nobody has it, it may be a login or an
 * address. After a type, it is always an id.
 */
export async function resolveRef(text: string, directory: Lookup): Promise<EntityRef> {
  const ref = parseRef(text);
  if (ref) return ref;
  const candidates = [TYPES.agent, TYPES.human].map((type) => ({ type, id: text }));
  const known = await Promise.all(candidates.map(async (each) => directory.has(each)));
  const found = candidates.filter((_, index) => known[index]);
  const choice = `write ${candidates.map(shortRef).join(' or ')}`;
  if (found.length > 1) throw badInput(`"${text}" is both an agent and a person: ${choice}`);
  const match = found[0] ?? (await directory.findPerson(text));
  if (match) return match;
  throw new PdpError(
    'NOT_FOUND',
    `no agent or person has the id "${text}", nor that login or address; for one outside the directory, ${choice}`,
  );
}

/** The service's directory. */
export const lookupIn = (client: PdpClient): Lookup => ({
  has: async (ref) => (await client.getEntity(ref).catch(ifMissing)) !== undefined,
  findPerson: async (id) => (await client.getEntity({ type: TYPES.human, id }, { byName: true }).catch(ifMissing))?.uid,
});

/** An entity as typed on the command line, looked up in the service's directory. */
export const findRef = (client: PdpClient, text: string): Promise<EntityRef> => resolveRef(text, lookupIn(client));

export interface ByNameOption {
  byName?: boolean;
}

/**
 * The directory for a command that writes. An id that is not stored, perhaps since it was deleted, can be another
 * person's login or address, so those count only with `--by-name`.
 */
export function lookupForWrite(client: PdpClient, { byName }: ByNameOption): Lookup {
  const lookup = lookupIn(client);
  if (byName) return lookup;
  return {
    ...lookup,
    async findPerson(name) {
      const person = await lookup.findPerson(name);
      if (!person || person.id === name) return person;
      const found = `nobody has the id "${name}", but it is the login or address of ${shortRef(person)}`;
      throw new PdpError('NOT_FOUND', `${found}; write that, or add --by-name`);
    },
  };
}

/** For a place that takes only people. */
export async function resolvePerson(text: string, directory: Lookup): Promise<EntityRef> {
  const ref = parseRef(text);
  if (ref?.type === TYPES.human) return ref;
  return (await directory.findPerson(text)) ?? { type: TYPES.human, id: text };
}
