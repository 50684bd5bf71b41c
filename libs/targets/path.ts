import { posix } from 'node:path';
import { AMBIGUOUS_TEXT, type Refuse, type TargetForm } from './form.js';

function absolute(text: string, root: string | undefined, refuse: Refuse): string {
  if (text.startsWith('/')) return posix.resolve(text);
  if (root === undefined) refuse('is a relative path, and the catalog gives no root');
  const resolved = posix.resolve(root, text);
  // A server with several folders would try the path against each in turn.
  if (/^\.\.(\/|$)/.test(posix.relative(root, resolved))) refuse('is a relative path that leaves the root');
  return resolved;
}

function withFoldersAbove(value: string): string[] {
  const above = Array.from(value.matchAll(/\//g), ({ index }) => value.slice(0, index || 1));
  return [...new Set([value, ...above.reverse()])];
}

export const path: TargetForm = {
  root: { pattern: /^\/[^\\]*$/, problem: 'must be an absolute path with forward slashes' },
  ambiguous: [
    ...AMBIGUOUS_TEXT,
    [/\\/, 'holds a backslash'],
    [/^~/, 'starts with ~, which only the server can expand'],
    [/^["']/, 'starts with a quotation mark'],
    [/^(?:[a-z]:|file:|[a-z][a-z\d+.-]*:\/)/i, 'starts with a drive letter or a URL scheme'],
  ],
  countsSpellings: true,
  mixesWithText: true,
  // Servers open a file by any canonically equivalent spelling of its name.
  parse: (text, root, refuse) => [absolute(text, root, refuse).normalize('NFC')],
  describe: (value) => ({ name: posix.basename(value), within: withFoldersAbove(value) }),
  spelling: {
    rule: "a path's `name` is its last part, and `within` holds absolute paths with no final slash",
    name: (text) => posix.basename(text).normalize('NFC'),
    within: (text) =>
      text.startsWith('/') ? posix.resolve(text.replace(/\/\*\*?$/, '/')).normalize('NFC') : undefined,
  },
};
