import type { FeedPage } from '#client';

/** Reads a feed to its end. */
export async function readFeed<Item>(
  read: (query: { cursor?: string }) => Promise<FeedPage<Item>>,
  cursor?: string,
): Promise<{ items: Item[]; cursor: string }> {
  const items: Item[] = [];
  for (;;) {
    const page = await read({ cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
    if (!page.more) return { items, cursor };
  }
}
