import type pg from 'pg';
import { PdpError, TYPES, type Target } from '#contracts';
import type { Database } from '../../database/database.js';
import { Pacer } from '../../pacer.js';
import { DAY_MS, dateOf, firstIdAt, type Day } from '../days.js';
import { unescapeText } from '../text.js';
import { createPartitions } from '../write/partitions.js';
import { hashKey, keyOfHash, keysOfOwnResource, keysOfTarget } from './target-keys.js';

/** How many calls from before the index are looked through in one step. */
const EARLIER_CALLS = 10_000;
const CATCH_UP_MS = 20_000;
const SLICE_MS = 1;

/** The primary key has the order, whatever the statistics say. */
const SETTINGS = 'SET LOCAL jit = off; SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off';

/** The last piece of a day's work that was queued at some moment. */
interface Backlog {
  day: Day;
  lastId: string;
}

interface QueuedCall {
  id: string;
  outcome: string;
  resource: string;
  targets: string;
}

/** Fills `log_targets` from the calls that wait in `log_unindexed`. Any number of nodes may do so at once. */
export class TargetIndex {
  constructor(private readonly database: Pick<Database, 'query' | 'withClient'>) {}

  /** Takes one step on the newest day that has calls waiting. False if there is none, or other nodes have taken it. */
  async advance(): Promise<boolean> {
    const [backlog] = await this.database.query<Backlog>(
      'SELECT day, id AS "lastId" FROM log_unindexed ORDER BY day DESC, id DESC LIMIT 1',
    );
    if (!backlog) return false;
    await createPartitions(this.database, ['log_targets'], backlog.day);
    return this.step(backlog, 'SKIP LOCKED');
  }

  /** Resolves once every call of the day that is loaded by now can be found. */
  async catchUp(day: Day): Promise<void> {
    const deadline = performance.now() + CATCH_UP_MS;
    for (let again = true; again;) {
      const [backlog] = await this.database.query<Backlog & { hasEarlier: boolean }>(
        `SELECT day, max(id) AS "lastId", bool_or(calls IS NULL) AS "hasEarlier" FROM log_unindexed WHERE day = $1 GROUP BY 1`,
        [day],
      );
      if (!backlog) return;
      await createPartitions(this.database, ['log_targets'], day);
      while (await this.step(backlog, '')) {
        if (performance.now() < deadline) continue;
        const problem = `the targets of ${dateOf(day)} are still being indexed`;
        throw new PdpError('OVERLOADED', `${problem}; try again shortly, or ask for a later time`);
      }
      // Looking through earlier calls queues them.
      again = backlog.hasEarlier;
    }
  }

  private step({ day, lastId }: Backlog, onLocked: 'SKIP LOCKED' | ''): Promise<boolean> {
    return this.database.withClient(async (client) => {
      await client.query(SETTINGS);
      const { rows } = await client.query<{ id: string; calls: string | null; before: string }>(
        `SELECT id, calls::text, before FROM log_unindexed WHERE day = $1 AND id <= $2
         ORDER BY id DESC LIMIT 1 FOR UPDATE ${onLocked}`,
        [day, lastId],
      );
      if (!rows[0]) return false;
      const { id, calls, before } = rows[0];
      const rest = await (calls ? indexCalls(client, day, calls) : queueEarlierCalls(client, day, before));
      if (rest) await client.query('UPDATE log_unindexed SET before = $3 WHERE day = $1 AND id = $2', [day, id, rest]);
      else await client.query('DELETE FROM log_unindexed WHERE day = $1 AND id = $2', [day, id]);
      return true;
    });
  }
}

/** Through the parent table, since retention may have dropped the day. */
const CALLS_OF_DAY = 'log_calls WHERE id >= $1 AND id < $2';
const boundsOf = (day: Day): string[] => [firstIdAt(day * DAY_MS), firstIdAt((day + 1) * DAY_MS)];

/** `calls` is the text of an array of ids. */
async function indexCalls(client: pg.ClientBase, day: Day, calls: string): Promise<undefined> {
  const { rows } = await client.query<QueuedCall>(
    `SELECT c.* FROM unnest($3::uuid[]) AS given (call),
       LATERAL (SELECT id, outcome, resource, targets FROM ${CALLS_OF_DAY} AND id = given.call LIMIT 1) c`,
    [...boundsOf(day), calls],
  );
  const onOtherTypes = await outcomesOnOtherTypes(client, day, rows);
  const hashes = new Map<string, string>();
  const [keys, ids]: [string[], string[]] = [[], []];
  const pacer = new Pacer(undefined, { sliceMs: SLICE_MS });
  for (const call of rows) {
    for (const key of keysIn(call, !onOtherTypes.has(call.outcome))) {
      keys.push(hashes.get(key) ?? hashes.set(key, hashKey(key)).get(key)!);
      ids.push(call.id);
      if (pacer.due) await pacer.pause();
    }
  }
  await client.query(
    `INSERT INTO log_targets SELECT ${keyOfHash('key')}, call FROM unnest($1::text[], $2::uuid[]) AS given (key, call)
     ORDER BY 1, 2 -- so that nodes wait for each other in one order, and never deadlock
     ON CONFLICT DO NOTHING`,
    [`{${keys.join()}}`, `{${ids.join()}}`],
  );
}

/** The outcomes of those calls whose resource is not a target. The JSON operators would fail on a NUL. */
async function outcomesOnOtherTypes(client: pg.ClientBase, day: Day, calls: QueuedCall[]): Promise<Set<string>> {
  const { rows } = await client.query<{ id: string }>(
    `SELECT id FROM unnest($2::bigint[]) AS given (id)
     WHERE (SELECT strpos(body::text, $3) = 0 FROM log_outcomes o WHERE o.day = $1 AND o.id = given.id)`,
    [dateOf(day), [...new Set(calls.map(({ outcome }) => outcome))], `"resourceType":"${TYPES.target}"`],
  );
  return new Set(rows.map(({ id }) => id));
}

/** A row that was changed by hand must not hold up the others. */
function keysIn(call: QueuedCall, isOnTarget: boolean): Set<string> {
  try {
    const targets = (JSON.parse(call.targets) as Target[] | null) ?? [];
    const resource = unescapeText(call.resource);
    const isOwn = isOnTarget && !targets.some(({ kind, value }) => resource === `${kind}:${value}`);
    const own = isOwn ? keysOfOwnResource(resource.slice(resource.indexOf(':') + 1)) : [];
    return new Set([...targets.flatMap(keysOfTarget), ...own]);
  } catch {
    return new Set();
  }
}

/** Returns the id before which calls are left, if any are. */
async function queueEarlierCalls(client: pg.ClientBase, day: Day, before: string): Promise<string | undefined> {
  const { rows } = await client.query<{ rest: string | null }>(
    `SELECT log_queue_targets(array_agg(id) FILTER (WHERE size > 0), array_agg(size) FILTER (WHERE size > 0)),
       (array_agg(id))[${EARLIER_CALLS}] AS rest
     FROM (
       SELECT id, log_target_bytes(targets, resource) AS size FROM ${CALLS_OF_DAY} AND id < $3
       ORDER BY id DESC LIMIT ${EARLIER_CALLS}
     ) calls`,
    [...boundsOf(day), before],
  );
  return rows[0]!.rest ?? undefined;
}
