import { Injectable } from '@nestjs/common';
import { IsNull, MoreThan, Not, type EntityManager } from 'typeorm';
import { Cedar } from '#cedar';
import {
  PdpError,
  type Catalog,
  type CatalogSummary,
  type CatalogWriteResult,
  type Diagnostic,
  type Page,
  type StoredCatalog,
} from '#contracts';
import { isClosed } from '#engine';
import { Database } from '../database/database.js';
import { CatalogRow } from '../database/tables.js';
import { decodeCursor, pageOf, type PageQueryDto } from '../http/paging.js';
import { saveFlags } from '../policies/policy-rows.js';
import { Store } from '../sync/store.js';
import type { Actor, Write } from '../sync/write.js';
import { VocabularyChange } from './vocabulary-change.js';

@Injectable()
export class CatalogsService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly cedar: Cedar,
  ) {}

  async list({ limit, cursor }: PageQueryDto): Promise<Page<CatalogSummary>> {
    const [after] = decodeCursor(cursor, ['']);
    const where = { name: MoreThan(after), body: Not(IsNull()) };
    const rows = await this.database.read((manager) =>
      manager.find(CatalogRow, { where, order: { name: 'ASC' }, take: limit + 1 }),
    );
    return pageOf(rows, limit, ({ name }) => [name], summaryOf);
  }

  async get(name: string): Promise<StoredCatalog> {
    const row = await this.database.read((manager) => readCatalog(manager, name));
    return { ...row.body!, ...summaryOf(row) };
  }

  /** Stores a parsed catalog. Policies that no longer fit are flagged, and still evaluated. */
  async put(name: string, catalog: Catalog, actor: Actor): Promise<CatalogWriteResult> {
    const isStored = (): boolean =>
      JSON.stringify(this.store.snapshot.vocabulary.catalogs.get(name)) === JSON.stringify(catalog);
    const change = this.change(name, catalog);
    if (!isStored()) await change.assess(this.store.snapshot);
    return this.store.write(actor, async (write) => {
      const flagged = isStored() ? [] : await this.save(write, change, name, catalog);
      return { ...summaryOf(await readCatalog(write.manager, name)), flagged };
    });
  }

  async delete(name: string, actor: Actor): Promise<void> {
    const change = this.change(name, null);
    await change.assess(this.store.snapshot);
    await this.store.write(actor, async (write) => {
      await readCatalog(write.manager, name);
      await this.save(write, change, name, null);
    });
  }

  private change(name: string, catalog: Catalog | null): VocabularyChange {
    return new VocabularyChange(this.cedar, (current) => {
      const catalogs = new Map(current.catalogs);
      if (catalog) catalogs.set(name, catalog);
      else catalogs.delete(name);
      return { ...current, catalogs };
    });
  }

  private async save(
    write: Write,
    change: VocabularyChange,
    name: string,
    catalog: Catalog | null,
  ): Promise<Diagnostic[]> {
    const { misfits } = await change.assess(this.store.snapshot);
    await write.manager.query(
      `INSERT INTO catalogs VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE SET (body, updated_at, revision) = ($2, $3, $4)`,
      [name, catalog && JSON.stringify(catalog), write.at, write.revision],
    );
    await saveFlags(write, misfits);
    const before = this.store.snapshot.vocabulary.catalogs.get(name);
    const detail = {
      added: toolsOnlyIn(catalog, before),
      removed: toolsOnlyIn(before, catalog),
      flagged: [...misfits.keys()],
    };
    write.record('catalog', catalog ? (before ? 'updated' : 'created') : 'deleted', name, detail);
    return [...misfits.values()].flat();
  }
}

async function readCatalog(manager: EntityManager, name: string): Promise<CatalogRow> {
  const row = await manager.findOneBy(CatalogRow, { name });
  if (!row?.body) throw new PdpError('NOT_FOUND', `no catalog ${JSON.stringify(name)}`);
  return row;
}

function summaryOf({ name, body, revision, updatedAt }: CatalogRow): CatalogSummary {
  const closed = isClosed(name, body!);
  return { name, toolCount: body!.tools.length, closed, revision, updatedAt: updatedAt.toISOString() };
}

function toolsOnlyIn(catalog: Catalog | null | undefined, other: Catalog | null | undefined): string[] {
  const others = new Set(other?.tools.map(({ name }) => name));
  return (catalog?.tools ?? []).map(({ name }) => name).filter((name) => !others.has(name));
}
