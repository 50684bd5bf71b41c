import { Injectable } from '@nestjs/common';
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
import { decodeCursor, pageOf, type PageQueryDto } from '../http/paging.js';
import { saveFlags } from '../policies/policy-rows.js';
import type { CatalogStamp } from '../sync/replica.js';
import { Store } from '../sync/store.js';
import type { Actor, Write } from '../sync/write.js';
import { VocabularyChange } from './vocabulary-change.js';

@Injectable()
export class CatalogsService {
  constructor(
    private readonly store: Store,
    private readonly cedar: Cedar,
  ) {}

  // Gateways poll these two, and must be able to start while the database is away.
  list({ limit, cursor }: PageQueryDto): Page<CatalogSummary> {
    const [after] = decodeCursor(cursor, ['']);
    const names = [...this.store.snapshot.catalogStamps.keys()].filter((name) => name > after).toSorted();
    return pageOf(
      names,
      limit,
      (name) => [name],
      (name) => this.summaryOf(name),
    );
  }

  get(name: string): StoredCatalog {
    return { ...this.stored(name), ...this.summaryOf(name) };
  }

  /** Stores a parsed catalog. Policies that no longer fit are flagged, and still evaluated. */
  put(name: string, catalog: Catalog, actor: Actor): Promise<CatalogWriteResult> {
    return this.replace(name, () => catalog, actor);
  }

  /** As `put`, for a catalog that depends on the stored one. What `make` returns inside the write is what counts. */
  async replace(name: string, make: (stored?: Catalog) => Catalog, actor: Actor): Promise<CatalogWriteResult> {
    const stored = (): Catalog | undefined => this.store.snapshot.vocabulary.catalogs.get(name);
    const isStored = (): boolean => JSON.stringify(stored()) === JSON.stringify(make(stored()));
    const change = this.change(name, make);
    if (!isStored()) await change.assess(this.store.snapshot);
    return this.store.write(actor, async (write) => {
      if (isStored()) return { ...this.summaryOf(name), flagged: [] };
      const catalog = make(stored());
      const flagged = await this.save(write, change, name, catalog);
      return { ...summarize(name, catalog, { revision: write.revision, updatedAt: write.at.toISOString() }), flagged };
    });
  }

  async delete(name: string, actor: Actor): Promise<void> {
    const change = this.change(name, () => null);
    await change.assess(this.store.snapshot);
    await this.store.write(actor, async (write) => {
      this.stored(name);
      await this.save(write, change, name, null);
    });
  }

  private stored(name: string): Catalog {
    const catalog = this.store.snapshot.vocabulary.catalogs.get(name);
    if (!catalog) throw new PdpError('NOT_FOUND', `no catalog ${JSON.stringify(name)}`);
    return catalog;
  }

  private summaryOf(name: string): CatalogSummary {
    return summarize(name, this.stored(name), this.store.snapshot.catalogStamps.get(name)!);
  }

  private change(name: string, make: (stored?: Catalog) => Catalog | null): VocabularyChange {
    return new VocabularyChange(this.cedar, (current) => {
      const catalogs = new Map(current.catalogs);
      const catalog = make(catalogs.get(name));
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

function summarize(name: string, catalog: Catalog, stamp: CatalogStamp): CatalogSummary {
  return { name, toolCount: catalog.tools.length, closed: isClosed(name, catalog), ...stamp };
}

function toolsOnlyIn(catalog: Catalog | null | undefined, other: Catalog | null | undefined): string[] {
  const others = new Set(other?.tools.map(({ name }) => name));
  return (catalog?.tools ?? []).map(({ name }) => name).filter((name) => !others.has(name));
}
