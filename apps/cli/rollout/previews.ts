import { ACCESS_CHANGES, CALL_CHANGES, type PdpClient, type Preview, type PreviewRequest } from '#client';
import { pages } from '../paging.js';
import { inert, jsonArray, stream, table, type JsonOption } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { ACCESS_COLUMNS, accessRows } from './access-report.js';
import { CALL_COLUMNS } from './reports.js';

export const LISTS = ['calls', 'access'] as const;

export interface ListOptions extends JsonOption {
  list?: (typeof LISTS)[number];
}

/** A change is looked at as it would be stored, and also as it will be once its policies are FULL. */
export interface View {
  when: 'now' | 'once FULL';
  request: PreviewRequest;
}

export function runPreview(client: PdpClient, request: PreviewRequest, signal?: AbortSignal): Promise<Preview> {
  return withProgress('Previewing the change', (report) =>
    client.preview(request, { signal, onProgress: ({ done, total }) => report(done, total) }),
  );
}

/** Whether any call, tool or share changes, or may. */
export function findsChange(preview: Preview): boolean {
  return (
    CALL_CHANGES.some((kind) => preview[kind] > 0) ||
    ACCESS_CHANGES.some((kind) => preview.access.principals[kind] > 0) ||
    preview.access.indirect.length > 0
  );
}

/** Prints every changed call, or every principal whose access changes, a page at a time. */
export async function listChanges(client: PdpClient, views: View[], { list, json }: ListOptions): Promise<void> {
  async function* inViews<Item>(
    read: (request: PreviewRequest) => AsyncIterable<Item[]>,
  ): AsyncGenerator<(Item & Pick<View, 'when'>)[]> {
    for (const { when, request } of views) {
      for await (const items of read(request)) yield items.map((item) => ({ when, ...item }));
    }
  }
  const WHEN = ({ when }: Pick<View, 'when'>): string => when;
  if (list === 'calls') {
    const calls = inViews((request) => pages((page) => client.listChangedCalls({ ...request, ...page })));
    return stream(json ? jsonArray(calls) : tables(calls, (items) => table(items, { WHEN, ...CALL_COLUMNS })));
  }
  const changes = inViews(({ from: _from, to: _to, ...change }) =>
    pages((page) => client.listAccessChanges({ ...change, ...page })),
  );
  return stream(
    json
      ? jsonArray(changes)
      : tables(changes, (items) => table(items.flatMap(accessRows), { WHEN, ...ACCESS_COLUMNS })),
  );
}

async function* tables<Item>(
  batches: AsyncIterable<Item[]>,
  asTable: (items: Item[]) => string,
): AsyncGenerator<string> {
  let isEmpty = true;
  for await (const items of batches) {
    if (items.length === 0) continue;
    yield inert(`${isEmpty ? '' : '\n'}${asTable(items)}\n`);
    isEmpty = false;
  }
  if (isEmpty) yield 'None.\n';
}
