import { LIMITS, PdpError, TYPES, formatRef, type Entity, type EntityWriteResult, type PdpClient } from '#client';
import { pages } from '../paging.js';
import { count, type FileDiagnostic } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { findingAt, locateFinding, plainRef, type SourcedEntity } from './sourced-entity.js';

// Room for the JSON round the entities.
const CHUNK_BYTES = LIMITS.bulkBytes - 1024;

export function refuseImport(errors: FileDiagnostic[], written?: WriteTotals): void {
  if (errors.length === 0) return;
  const outcome = written?.count
    ? `${written.count} entities were imported, and the rest were not`
    : 'nothing was imported';
  throw new PdpError('INVALID_ENTITY', `found ${count(errors.length, 'error')}; ${outcome}`, errors);
}

/** What an import has written, or would write. It adds up over the attempts. */
export class WriteTotals {
  readonly refs = new Set<string>();
  readonly kept: EntityWriteResult['kept'] = [];
  readonly warnings: FileDiagnostic[] = [];
  count = 0;
  revision: number | undefined;

  /** `sponsors` are the active people in the import's later writes, whom the service can't know yet. */
  add(chunk: SourcedEntity[], result: EntityWriteResult, sponsors: Set<unknown>): void {
    for (const { entity } of chunk) this.refs.add(formatRef(entity.uid));
    this.count += result.written;
    this.revision = result.revision;
    this.kept.push(...result.kept);
    for (const warning of result.warnings) {
      if (!sponsors.has(chunk[warning.index!]?.entity.attrs?.relatedHumanUserId))
        this.warnings.push(locateFinding(chunk, warning));
    }
  }
}

/** One write is all or nothing. More than fits in one is checked as a whole before any of it is written. */
export async function writeEntities(
  client: PdpClient,
  sources: SourcedEntity[],
  written: WriteTotals,
  { dryRun, ifRevision }: { dryRun: boolean; ifRevision: number | undefined },
): Promise<void> {
  const chunks = chunksOf(sources);
  const put = (chunk: SourcedEntity[], dry: boolean): Promise<EntityWriteResult> =>
    client.putEntities(
      chunk.map(({ entity }) => entity),
      dry ? { dryRun: true } : { ifRevision },
    );
  const people = chunks
    .slice(1)
    .flat()
    .filter(({ entity }) => entity.uid.type === TYPES.human && entity.attrs?.disabled !== true);
  const sponsors = new Set<unknown>(people.map(({ entity }) => entity.uid.id));

  if (dryRun || chunks.length > 1) {
    await withProgress('Checking entities', async (report) => {
      const errors: FileDiagnostic[] = [];
      let done = 0;
      for (const chunk of chunks) {
        try {
          const result = await put(chunk, true);
          if (dryRun) written.add(chunk, result, sponsors);
        } catch (error) {
          errors.push(...findingsIn(chunk, error));
        }
        report((done += chunk.length), sources.length);
      }
      refuseImport(errors, dryRun ? undefined : written);
      if (chunks.length > 1) await checkTogether(client, chunks, dryRun ? undefined : written);
    });
  }
  if (dryRun) return;

  await withProgress('Importing entities', async (report) => {
    const total = written.refs.size + sources.length;
    for (const chunk of chunks) {
      const result = await put(chunk, false).catch((error: unknown) =>
        explainFailure(error, chunk, written.refs.size, total),
      );
      written.add(chunk, result, sponsors);
      report(written.refs.size, total);
    }
  });
}

function chunksOf(sources: SourcedEntity[]): SourcedEntity[][] {
  // People go last: groups and agents then tend to share a write, in which they can swap parents or client ids.
  const isPerson = ({ entity }: SourcedEntity): number => Number(entity.uid.type === TYPES.human);
  const chunks: SourcedEntity[][] = [];
  let bytes = Infinity;
  for (const source of sources.toSorted((a, b) => isPerson(a) - isPerson(b))) {
    const size = Buffer.byteLength(JSON.stringify(source.entity)) + 1;
    if (size > CHUNK_BYTES)
      refuseImport([findingAt(source, `this entity is larger than a write may be, ${LIMITS.bulkBytes} bytes`)]);
    if (bytes + size > CHUNK_BYTES || chunks.at(-1)!.length === LIMITS.bulkItems) {
      chunks.push([]);
      bytes = 0;
    }
    chunks.at(-1)!.push(source);
    bytes += size;
  }
  return chunks;
}

/** What a refusal says about the entities of a chunk. Any other failure is thrown. */
function findingsIn(chunk: SourcedEntity[], error: unknown): FileDiagnostic[] {
  if (!(error instanceof PdpError) || error.code !== 'INVALID_ENTITY' || !error.errors?.length) throw error;
  return error.errors.map((each) => locateFinding(chunk, each));
}

/** The service checks one write at a time, so it can't see a cycle, a shared client id or a total that spans them. */
async function checkTogether(client: PdpClient, chunks: SourcedEntity[][], written?: WriteTotals): Promise<void> {
  const directory = new (await import('#engine')).Directory();
  const outline = ({ uid, attrs, parents = [] }: SourcedEntity['entity']): Entity => ({
    uid,
    attrs: attrs?.clientId === undefined ? {} : { clientId: attrs.clientId },
    parents: parents.map(plainRef),
  });
  for await (const stored of pages((page) => client.listEntities(page))) {
    for (const entity of stored) directory.put(outline(entity), 0);
  }
  for (const chunk of chunks) {
    const entities = chunk.map(({ entity }) => outline(entity));
    try {
      directory.check(entities);
    } catch (error) {
      refuseImport(findingsIn(chunk, error), written);
    }
    for (const entity of entities) directory.put(entity, 0);
  }
  if (directory.size > LIMITS.entities) {
    throw new PdpError(
      'LIMIT_EXCEEDED',
      `that makes ${directory.size} entities, above the limit of ${LIMITS.entities}; nothing was imported`,
    );
  }
}

function explainFailure(error: unknown, chunk: SourcedEntity[], done: number, total: number): never {
  if (!(error instanceof PdpError)) throw error;
  // Without an answer, the write may or may not have been committed.
  const unsure = error.status >= 500;
  if (done === 0 && !unsure && error.code !== 'STALE_WRITE') refuseImport(findingsIn(chunk, error));
  const next = unsure ? `the next ${chunk.length} may have been, all or none, ` : '';
  const outcome = `${done} of ${total} entities were imported, ${next}and the rest were not; the same command can safely be run again`;
  const errors = error.errors?.map((each) => locateFinding(chunk, each)) ?? [];
  throw new PdpError(error.code, `${error.message}; ${outcome}`, errors);
}
