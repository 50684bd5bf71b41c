import { LIMITS, type Page, type PageQuery } from '#contracts';

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The first `limit` items of a list, asking for no more than that. */
export async function* firstItems<Item>(
  limit: number,
  list: (page: PageQuery) => Promise<Page<Item>>,
): AsyncGenerator<Item> {
  let cursor: string | undefined;
  for (let left = limit; left > 0;) {
    const page = await list({ limit: Math.min(left, LIMITS.pageItems), cursor });
    yield* page.items;
    if (page.nextCursor === null) return;
    cursor = page.nextCursor;
    left -= page.items.length;
  }
}
