import { PdpError, formatRef, nameFrom, type EntityRef, type PdpClient } from '#client';
import { mapRequests } from './paging.js';
import { shortRef } from './service.js';

/** Writes an entity for people to read. */
export type Label = (ref: EntityRef) => string;

/** `person:00u1 (Alice Ng)` */
export const withName = (ref: EntityRef, name: string | undefined): string =>
  name === undefined ? shortRef(ref) : `${shortRef(ref)} (${name})`;

/** Looks up the names of a list's entities. One that isn't stored, or that the key may not read, has none. */
export async function labelsOf(client: PdpClient, refs: (EntityRef | undefined)[]): Promise<Label> {
  const distinct = new Map(refs.flatMap((ref) => (ref ? [[formatRef(ref), ref]] : [])));
  const names = new Map<string, string | undefined>();
  await mapRequests([...distinct], async ([key, ref]) => {
    try {
      const { attrs } = await client.getEntity(ref);
      names.set(
        key,
        nameFrom(ref, (name) => attrs[name]),
      );
    } catch (error) {
      if (!(error instanceof PdpError) || error.status >= 500) throw error;
    }
  });
  return (ref) => withName(ref, names.get(formatRef(ref)));
}
