import { randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { JsonContains, MoreThan, Raw, type EntityManager, type FindOptionsWhere } from 'typeorm';
import { v7 as uuidV7 } from 'uuid';
import {
  PERSON_PREFIX,
  PdpError,
  TYPES,
  formatRef,
  type CreatedKey,
  type EntityRef,
  type KeyInfo,
  type KeyInput,
  type Page,
} from '#contracts';
import { anyCasePattern } from '../database/any-case.js';
import { Database } from '../database/database.js';
import { KeyRow, SecretRow } from '../database/tables.js';
import { nearMatches, suggestion } from '../store/near-match.js';
import { decodeCursor, pageOf, type PageQueryDto } from '../http/paging.js';
import { malformed } from '../http/validation.js';
import type { Replica } from '../store/replica.js';
import { Store, type Update } from '../store/store.js';
import type { Actor, Write } from '../store/write.js';
import { hashKey } from '../auth/key-hash.js';
import { hasOwner } from '../auth/person-role.js';

const SETUP: Actor = { name: 'setup' };
const CONFIGURED = 'PDP_ADMIN_KEY';

function newKey(): string {
  return `pdp_${randomBytes(32).toString('base64url')}`;
}

/** The valid keys that the setting has held: those made from it, and one made otherwise, whose id `adopt` noted. */
async function configuredKeys(manager: EntityManager): Promise<KeyRow[]> {
  const noted = await manager.findBy(SecretRow, { name: CONFIGURED });
  const made = { name: CONFIGURED, createdBy: SETUP.name };
  return manager.findBy(
    KeyRow,
    [made, ...noted.map(({ value }) => ({ id: value }))].map((where) => ({ ...where, revoked: false })),
  );
}

function matching(q: string): FindOptionsWhere<KeyRow>[] {
  const values = { pattern: anyCasePattern(q) };
  const text = Raw((column) => `${column} ~ :pattern`, values);
  const principal = Raw((column) => `${column} ->> 'id' ~ :pattern`, values);
  return [{ name: text }, { role: text }, { clientId: text }, { principal }];
}

@Injectable()
export class KeysService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
  ) {
    store.register(['key'], loadKeys);
  }

  async list({ q, limit, cursor }: PageQueryDto & { q?: string }): Promise<Page<KeyInfo>> {
    const [after] = decodeCursor(cursor, ['']);
    const where = (q ? matching(q) : [{}]).map((match) => ({ ...match, revoked: false, id: MoreThan(after) }));
    const rows = await this.database.read((manager) =>
      manager.find(KeyRow, { where, order: { id: 'ASC' }, take: limit + 1 }),
    );
    return pageOf(rows.map(keyInfo), limit, ({ id }) => [id]);
  }

  async create(input: KeyInput, actor: Actor): Promise<CreatedKey> {
    const { role, principal, clientId, expiresAt } = input;
    if (input.name.trim().toLowerCase().startsWith(PERSON_PREFIX)) {
      throw malformed(`name must not start with "${PERSON_PREFIX}", which is how changes name a person`);
    }
    if (role !== 'caller' && clientId) throw malformed('only a caller key takes a clientId');
    if (role !== 'caller' && role !== 'approver' && principal) {
      throw malformed('only a caller key or an approver key takes a principal');
    }
    if (role === 'approver' && principal?.type !== TYPES.human) {
      throw malformed(`an approver key needs a principal of type ${TYPES.human}`);
    }
    if (role === 'caller' && principal?.type !== TYPES.human && principal?.type !== TYPES.agent) {
      throw malformed(`a caller key needs a principal of type ${TYPES.human} or ${TYPES.agent}`);
    }
    if (expiresAt && Date.parse(expiresAt) <= Date.now()) throw malformed('expiresAt is in the past');
    const created = await this.store.write(actor, async (write) =>
      principal && !this.store.snapshot.directory.has(principal) ? undefined : this.insert(write, input, newKey()),
    );
    if (created) return created;
    // Looked for outside the write lock, so that the kill switch doesn't wait for it.
    const { type, id } = principal!;
    const near = await nearMatches(this.store.snapshot.directory, type, [id]);
    const advice = suggestion(near.get(id)) || '; add or import it first';
    throw new PdpError('INVALID_ENTITY', `the principal ${formatRef({ type, id })} is not stored${advice}`);
  }

  revoke(id: string, actor: Actor): Promise<void> {
    return this.store.write(actor, async (write) => {
      const row = await write.manager.findOneBy(KeyRow, { id, revoked: false });
      if (!row) throw new PdpError('NOT_FOUND', `no key ${JSON.stringify(id)}`);
      const { snapshot } = this.store;
      // A key with an owner stops when they leave, so it is no way back in.
      const isLasting = (key?: Pick<KeyRow | KeyInfo, 'role' | 'owner'>): boolean =>
        key?.role === 'admin' && !key.owner;
      const otherAdmin = (hash: string): boolean => hash !== row.hash && isLasting(snapshot.validKey(hash));
      if (isLasting(row) && ![...snapshot.keysByHash.keys()].some(otherAdmin)) {
        throw new PdpError(
          'CONFLICT',
          'this is the last admin key that no person owns; create another before you revoke it',
        );
      }
      await this.markRevoked(write, row);
    });
  }

  async revokeAllOf(principal: EntityRef, write: Write): Promise<void> {
    const rows = await write.manager.findBy(KeyRow, [
      { principal: JsonContains({ ...principal }), revoked: false },
      ...(principal.type === TYPES.human ? [{ owner: JsonContains({ personId: principal.id }), revoked: false }] : []),
    ]);
    for (const row of rows) await this.markRevoked(write, row);
  }

  /**
   * Stores the configured key unless it is known, and revokes those that it replaces. Resolves to their number, or to
   * undefined if it is no valid admin key: a node that still has an old one must not end the new one.
   */
  async adopt(key: string): Promise<number | undefined> {
    const hash = hashKey(key);
    if (this.store.snapshot.validKey(hash)?.role === 'admin') {
      const configured = await this.database.read(configuredKeys);
      if (configured.length === 1 && configured[0]!.hash === hash) return 0;
    }
    return this.store.write(SETUP, async (write) => {
      const known = await write.manager.findOneBy(KeyRow, { hash });
      if (known && this.store.snapshot.validKey(hash)?.role !== 'admin') return undefined;
      const replaced = (await configuredKeys(write.manager)).filter((row) => row.hash !== hash);
      for (const row of replaced) await this.markRevoked(write, row);
      if (known) await write.manager.upsert(SecretRow, { name: CONFIGURED, value: known.id }, ['name']);
      else await this.insert(write, { name: CONFIGURED, role: 'admin' }, key);
      return replaced.length;
    });
  }

  /** Makes an admin key if the store has no keys. */
  async createFirst(): Promise<string | undefined> {
    const isEmpty = (): boolean => this.store.snapshot.keysByHash.size === 0;
    if (!isEmpty()) return undefined;
    return this.store.write(SETUP, async (write) =>
      isEmpty() ? (await this.insert(write, { name: 'first admin', role: 'admin' }, newKey())).key : undefined,
    );
  }

  private async insert(write: Write, input: KeyInput, key: string): Promise<CreatedKey> {
    const row: KeyRow = {
      id: uuidV7(),
      hash: hashKey(key),
      name: input.name,
      role: input.role,
      principal: input.principal ?? null,
      owner: (hasOwner(input.role) && write.actor.owner) || null,
      clientId: input.clientId ?? null,
      expiresAt: input.expiresAt ? new Date(input.expiresAt) : null,
      createdAt: write.at,
      createdBy: write.actor.name,
      revoked: false,
      revision: write.revision,
    };
    await write.manager.insert(KeyRow, row);
    write.record('key', 'created', row.id, input);
    return { ...keyInfo(row), key };
  }

  private async markRevoked(write: Write, row: KeyRow): Promise<void> {
    const { id, ...info } = keyInfo(row);
    await write.manager.update(KeyRow, { id }, { revoked: true, revision: write.revision });
    write.record('key', 'deleted', id, info);
  }
}

function keyInfo({ id, name, role, principal, owner, clientId, expiresAt, createdAt, createdBy }: KeyRow): KeyInfo {
  return {
    id,
    name,
    role,
    principal: principal ?? undefined,
    owner: owner ?? undefined,
    clientId: clientId ?? undefined,
    expiresAt: expiresAt?.toISOString(),
    createdAt: createdAt.toISOString(),
    createdBy,
  };
}

async function* loadKeys(manager: EntityManager, replica: Replica): AsyncGenerator<Update> {
  const rows = await manager.findBy(KeyRow, { revision: MoreThan(replica.revision) });
  yield () => {
    for (const row of rows) {
      if (row.revoked) replica.keysByHash.delete(row.hash);
      else replica.keysByHash.set(row.hash, keyInfo(row));
    }
  };
}
