import type { Json, JsonObject } from '#contracts';

/** With less room than this, a member is left out, so that the ones before it keep something worth reading. */
const SMALLEST_SHARE = 48;

const bytesOf = (value: Json): number => Buffer.byteLength(JSON.stringify(value));

/**
 * An object whose JSON takes `maxBytes` at most. An object's members share the room, so a large one never pushes out a
 * small one. A text or a list keeps its beginning. Each part that fits is returned as it is. This recurses.
 */
export function cutJson(object: JsonObject, maxBytes: number): JsonObject {
  return new Cutter(maxBytes).cut(object, maxBytes) as JsonObject;
}

class Cutter {
  private readonly sizes = new Map<object, number>();

  constructor(private readonly maxBytes: number) {}

  /** Undefined when nothing of the value fits. */
  cut(value: Json, room: number): Json | undefined {
    if (this.sizeOf(value) <= room) return value;
    if (room < 2) return undefined;
    if (typeof value === 'string') return cutText(value, room);
    if (typeof value !== 'object' || value === null) return undefined;
    return Array.isArray(value) ? this.cutList(value, room) : this.cutObject(value, room);
  }

  /** Exact up to `maxBytes`. */
  private sizeOf(value: Json): number {
    if (typeof value === 'string' && value.length > this.maxBytes) return value.length;
    if (typeof value !== 'object' || value === null) return bytesOf(value);
    let size = this.sizes.get(value);
    if (size !== undefined) return size;
    size = 1;
    if (Array.isArray(value)) for (const item of value) size += this.sizeOf(item) + 1;
    else for (const name in value) size += this.sizeOf(name) + this.sizeOf(value[name]!) + 2;
    size = Math.max(size, 2);
    this.sizes.set(value, size);
    return size;
  }

  private cutList(list: Json[], room: number): Json[] {
    const items: Json[] = [];
    let left = room - 1;
    for (const item of list) {
      const kept = this.cut(item, left - 1);
      if (kept !== undefined) items.push(kept);
      if (kept !== item) break;
      left -= this.sizeOf(item) + 1;
    }
    return items;
  }

  private cutObject(object: JsonObject, room: number): JsonObject {
    const members = Object.entries(object).map(([name, value]) => {
      const nameBytes = this.sizeOf(name) + 2;
      return { name, value, nameBytes, size: nameBytes + this.sizeOf(value) };
    });
    const kept = new Map<string, Json>();
    let left = room - 1;
    for (const [at, { name, value, nameBytes }] of members.toSorted((a, b) => a.size - b.size).entries()) {
      const share = Math.max(Math.floor(left / (members.length - at)), nameBytes + SMALLEST_SHARE);
      const cut = this.cut(value, Math.min(share, left) - nameBytes);
      if (cut === undefined) continue;
      kept.set(name, cut);
      left -= nameBytes + this.sizeOf(cut);
    }
    return Object.fromEntries(members.flatMap(({ name }) => (kept.has(name) ? [[name, kept.get(name)!]] : [])));
  }
}

function cutText(text: string, room: number): string {
  // Never between the halves of a surrogate pair.
  const start = (length: number): string => text.slice(0, text.codePointAt(length - 1)! > 0xffff ? length - 1 : length);
  let [fits, tooLong] = [0, Math.min(text.length, room)];
  while (tooLong - fits > 1) {
    const middle = (fits + tooLong) >> 1;
    if (bytesOf(start(middle)) <= room) fits = middle;
    else tooLong = middle;
  }
  return start(fits);
}
