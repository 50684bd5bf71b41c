import { hash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { PdpError } from '#contracts';
import { lockFile } from '#spool';
import { flush } from '../../pdp/database/data-folder.js';
import { badInput } from '../terminal/failure.js';

const MAX_BYTES = 1024 * 1024;

/** Which rows an export takes. */
export interface ExportScope {
  command: 'log' | 'changes';
  filter: { from?: string };
}

interface Saved extends ExportScope {
  cursor?: string;
}

const digestOf = (saved: object): string => hash('sha256', JSON.stringify(saved));

/** How far an export has come. One process holds the file, until it ends. */
export class CursorFile {
  private readonly path: string;
  private readonly saved: Saved;

  constructor(
    private readonly name: string,
    scope: ExportScope,
  ) {
    if (name === '') throw badInput('--cursor-file needs the name of a file');
    const exists = existsSync(name);
    if (exists && !statSync(name).isFile()) throw badInput(`${name} is not a file`);
    // A link must lead to the same lock, and survive the rename.
    this.path = exists ? realpathSync(name) : name;
    if (!lockFile(`${this.path}.lock`)) throw new PdpError('CONFLICT', `another export is using ${name}`);
    this.saved = existsSync(this.path) ? this.read(scope) : scope;
    // A first run may end before its first page, and `--from 1h` would then skip the time until the next.
    if (this.saved.cursor === undefined) this.write();
  }

  get cursor(): string | undefined {
    return this.saved.cursor;
  }

  /** That of the first run, since a span such as `1h` means a later time at each start. */
  get from(): string | undefined {
    return this.saved.filter.from;
  }

  save(cursor: string): void {
    if (cursor === this.saved.cursor) return;
    this.saved.cursor = cursor;
    this.write();
  }

  private write(): void {
    const text = JSON.stringify({ ...this.saved, digest: digestOf(this.saved) }, null, 2);
    writeFileSync(`${this.path}.new`, `${text}\n`, { flush: true });
    renameSync(`${this.path}.new`, this.path);
    flush(dirname(this.path));
  }

  private read({ command, filter }: ExportScope): Saved {
    const saved = statSync(this.path).size <= MAX_BYTES ? parse(readFileSync(this.path, 'utf8')) : undefined;
    if (!saved) throw badInput(`${this.name} is damaged, or is no cursor file; ${this.advice}`);
    if (saved.command !== command) throw badInput(`${this.name} is the cursor of "mcp-pdp ${saved.command}"`);
    const withoutTime = (each: object): unknown => JSON.parse(JSON.stringify({ ...each, from: undefined }));
    const startsEarlier = (filter.from ?? '') < (saved.filter.from ?? '');
    if (startsEarlier || !isDeepStrictEqual(withoutTime(filter), withoutTime(saved.filter))) {
      if (saved.cursor === undefined) return { command, filter };
      const made = JSON.stringify(saved.filter);
      throw badInput(`${this.name} was made with other filters, ${made}; give those, or name another file`);
    }
    return saved;
  }

  get advice(): string {
    return `to start again, remove ${this.name} and give --from a time before the last row that you have`;
  }
}

function parse(text: string): Saved | undefined {
  try {
    const { digest, ...saved } = JSON.parse(text) as Saved & { digest: string };
    return digest === digestOf(saved) ? saved : undefined;
  } catch {
    return undefined;
  }
}
