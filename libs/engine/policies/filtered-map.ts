const FILTER_BYTES_PER_KEY = 2;

/** A Map with a bit filter before it, for look-ups that mostly miss: the filter is small enough to stay in the cache. */
export class FilteredMap<T> extends Map<number, T> {
  private filter = new Uint8Array(4);
  private marked = 0;

  /** Finds what `add` has put in. */
  find(key: number): T | undefined {
    const { filter } = this;
    return filter[(key >> 3) & (filter.length - 1)]! & (1 << (key & 7)) ? this.get(key) : undefined;
  }

  add(key: number, value: T): T {
    this.set(key, value);
    if (++this.marked * FILTER_BYTES_PER_KEY <= this.filter.length) {
      this.mark(key);
      return value;
    }
    // Starting afresh also clears the bits of deleted keys.
    this.filter = new Uint8Array(2 ** Math.ceil(Math.log2(2 * this.size * FILTER_BYTES_PER_KEY)));
    this.marked = this.size;
    for (const each of this.keys()) this.mark(each);
    return value;
  }

  private mark(key: number): void {
    this.filter[(key >> 3) & (this.filter.length - 1)]! |= 1 << (key & 7);
  }
}
