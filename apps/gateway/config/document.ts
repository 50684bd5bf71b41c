import { open } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { LineCounter, isCollection, isMap, isNode, isScalar, parseDocument, visit } from 'yaml';
import { PdpError, messageOf, type Diagnostic } from '#contracts';

const MAX_FILE_BYTES = 256 * 1024;
const SLASH_COMMENT = 'a comment starts with #, not with // or /*; if this is a value, put it in quotes';

export type FileDiagnostic = Diagnostic & { file: string };

/** A YAML or JSON file that can say where each of its values is. */
export interface SourceDocument {
  value: unknown;
  /** A finding at `path`, or at its nearest ancestor that the file has. */
  diagnose(path: readonly PropertyKey[], message: string): FileDiagnostic;
}

export async function readDocument(file: string): Promise<SourceDocument> {
  let text: string;
  try {
    const bytes = await buffer((await open(file)).createReadStream({ end: MAX_FILE_BYTES }));
    if (bytes.length > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES / 1024} KiB`);
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    throw new PdpError('INVALID_SETTING', `cannot read ${file}: ${messageOf(error)}`);
  }
  return parseSource(file, text);
}

export function parseSource(file: string, text: string): SourceDocument {
  const lineCounter = new LineCounter();
  // Pretty errors quote the source, which may hold a secret.
  const options = { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' } as const;
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), options);
  const at = (offset: number, message: string): FileDiagnostic => {
    const { line, col: column } = lineCounter.linePos(offset);
    return { file, line, column, message };
  };
  const unreadable = (errors: FileDiagnostic[]): PdpError =>
    new PdpError('INVALID_SETTING', `${file} is not valid YAML or JSON`, errors);

  const faults = [...document.errors, ...document.warnings].map(({ pos, message }) =>
    at(pos[0], withoutExcerpt(message)),
  );
  // YAML would take such a comment for a value.
  visit(document, {
    Scalar: (_key, { type, source = '', range }) => {
      if (type === 'PLAIN' && /^\/[/*]/.test(source)) faults.unshift(at(range![0], SLASH_COMMENT));
    },
  });
  if (faults.length > 0) throw unreadable(faults);
  if (document.contents === null) throw unreadable([at(0, 'the file is empty')]);
  let value: unknown;
  try {
    value = document.toJS();
    JSON.stringify(value);
  } catch {
    throw unreadable([at(0, 'an alias is undefined, refers to itself, or is used too often')]);
  }

  const offsetOf = (path: readonly PropertyKey[]): number => {
    if (path.length === 0) return 0;
    const parent = document.getIn(path.slice(0, -1), true);
    const node: unknown = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
      : isCollection(parent) && parent.get(path.at(-1), true);
    return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(path.slice(0, -1));
  };
  return { value, diagnose: (path, message) => at(offsetOf(path), message) };
}

function withoutExcerpt(message: string): string {
  return message.replace(/: .*/s, '');
}
