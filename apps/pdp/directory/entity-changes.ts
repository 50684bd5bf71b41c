import { formatRef, type Entity, type EntityRef } from '#contracts';
import type { Directory } from '#engine';
import { Pacer } from '../pacer.js';
import type { Replica } from '../store/replica.js';
import { differences, type Write } from '../store/write.js';
import { changedSince } from './entity-rows.js';

/** A write that changes more entities than this has them folded in the history. */
const LISTED_CHANGES = 100;

export interface EntityChange {
  action: 'created' | 'updated';
  subject: string;
  /** As JSON. */
  detail: string;
}

function flattened({ attrs, parents, tags }: Entity): object {
  return { ...attrs, ...(parents.length > 0 && { '(parents)': parents }), '(tags)': tags };
}

/** Each attribute that differs, and the parents and tags if they do. */
export function entityDifferences(before: Entity | undefined, after: Entity): object {
  const changed = differences(before ? flattened(before) : {}, flattened(after));
  if (before && changed['(parents)']) changed['(parents)'] = { from: before.parents, to: after.parents };
  return changed;
}

/** Undefined if the entity stays as it is. */
export function entityChange(before: Entity | undefined, after: Entity): EntityChange | undefined {
  const detail = JSON.stringify(entityDifferences(before, after));
  if (before && detail === '{}') return undefined;
  return { action: before ? 'updated' : 'created', subject: formatRef(after.uid), detail };
}

export function recordEntityChanges(write: Write, changes: (EntityChange | undefined)[]): void {
  const made = changes.filter((change) => change !== undefined);
  const folded = made.length > LISTED_CHANGES;
  for (const change of made) write.add({ kind: 'entity', ...change, folded });
}

/** What a bulk write changes. It is worked out before the write takes the lock that the kill switch needs. */
export class BulkChanges {
  private readonly changes = new Map<string, { entity: Entity; change: EntityChange | undefined }>();
  private readonly revision: number;

  private constructor(private readonly snapshot: Replica) {
    this.revision = snapshot.revision;
  }

  static async of(snapshot: Replica, entities: Entity[]): Promise<BulkChanges> {
    const bulk = new BulkChanges(snapshot);
    const pacer = new Pacer();
    for (const entity of entities) {
      if (pacer.due) await pacer.pause();
      bulk.compare(snapshot.directory, entity);
    }
    return bulk;
  }

  /** Call it before the entities are saved. `edited` are those that the write itself has changed since `of`. */
  async record(write: Write, edited: EntityRef[]): Promise<Record<EntityChange['action'], number>> {
    const { directory, revision } = this.snapshot;
    const outdated = revision === this.revision ? [] : await changedSince(write.manager, this.revision);
    for (const uid of [...edited, ...outdated]) {
      const entity = this.changes.get(formatRef(uid))?.entity;
      if (entity) this.compare(directory, entity);
    }
    const changes = Array.from(this.changes.values(), ({ change }) => change);
    recordEntityChanges(write, changes);
    const count = (action: string): number => changes.filter((change) => change?.action === action).length;
    return { created: count('created'), updated: count('updated') };
  }

  private compare(directory: Directory, entity: Entity): void {
    const change = entityChange(directory.get(entity.uid, Date.now()), entity);
    this.changes.set(formatRef(entity.uid), { entity, change });
  }
}
