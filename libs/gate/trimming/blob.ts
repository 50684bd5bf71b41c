import { isUtf8 } from 'node:buffer';

const MEDIA = /^\s*(?:image|audio|video)\//i;
const TEXT = /^\s*text\/|[/+-](?:json|ndjson|xml|yaml|toml|javascript|sql|sh|pem-file|csv|rfc822)\b|charset=/i;

export function isBase64(text: string): boolean {
  return !/[^A-Za-z\d+/=\r\n]/.test(text);
}

/** A blob in base64, with `edit` applied if its type or its bytes say that it is text. Its encoding stays. */
export function editTextBlob(blob: string, mimeType: string, edit: (text: string) => string): string {
  if (MEDIA.test(mimeType)) return blob;
  const bytes = Buffer.from(blob, 'base64');
  const mark = bytes.length % 2 === 0 ? bytes.toString('hex', 0, 2) : '';
  const isBigEndian = mark === 'feff' || (mark !== '' && /utf-16be/i.test(mimeType));
  const isUtf16 = isBigEndian || mark === 'fffe' || /utf-16/i.test(mimeType);
  // Latin-1 keeps every byte of an encoding that we can't tell.
  const encoding = isUtf16 ? 'utf16le' : isUtf8(bytes) ? 'utf8' : 'latin1';
  if (!TEXT.test(mimeType) && !isUtf16 && (encoding === 'latin1' || bytes.includes(0))) return blob;

  const text = (isBigEndian ? bytes.swap16() : bytes).toString(encoding);
  const edited = edit(text);
  if (edited === text) return blob;
  const editedBytes = Buffer.from(edited, encoding);
  return (isBigEndian ? editedBytes.swap16() : editedBytes).toString('base64');
}
