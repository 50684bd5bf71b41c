import type { EntityManager } from 'typeorm';

const PAGE_ROWS = 2000;

/** A query's rows, a page at a time. It needs a transaction, and only one scan may be open in it. */
export async function* scan<Row>(manager: EntityManager, sql: string, parameters?: unknown[]): AsyncGenerator<Row[]> {
  await manager.query(`DECLARE scan NO SCROLL CURSOR FOR ${sql}`, parameters);
  let rows: Row[];
  do {
    rows = await manager.query<Row[]>(`FETCH ${PAGE_ROWS} FROM scan`);
    yield rows;
  } while (rows.length === PAGE_ROWS);
  await manager.query('CLOSE scan');
}
