import { diffArrays } from 'diff';

/** The base's lines from `start` up to `end` become `lines`. */
interface Edit {
  start: number;
  end: number;
  lines: string[];
}

const linesOf = (text: string): string[] => text.split(/\r?\n/);

function editsBetween(base: string[], changed: string[]): Edit[] {
  const parts = diffArrays(base, changed, { maxEditLength: 1000 });
  if (!parts) return [{ start: 0, end: base.length, lines: changed }];
  const edits: Edit[] = [];
  let line = 0;
  for (const { added, removed, value } of parts) {
    const next = added ? line : line + value.length;
    if (added || removed) edits.push({ start: line, end: next, lines: added ? value : [] });
    line = next;
  }
  return edits;
}

/**
 * Both sides' changes to a text, or undefined if they touch the same or neighbouring lines. Changes are placed by line
 * number: applying a patch searches for its context, and could land on a similar condition elsewhere.
 */
export function mergeText(base: string, mine: string, theirs: string): string | undefined {
  if (theirs === base || theirs === mine) return mine;
  if (mine === base) return theirs;
  const lines = linesOf(base);
  const [myEdits, theirEdits] = [editsBetween(lines, linesOf(mine)), editsBetween(lines, linesOf(theirs))];
  if (myEdits.some((a) => theirEdits.some((b) => a.start <= b.end && b.start <= a.end))) return undefined;
  for (const edit of [...myEdits, ...theirEdits].toSorted((a, b) => b.start - a.start || b.end - a.end)) {
    lines.splice(edit.start, edit.end - edit.start, ...edit.lines);
  }
  return lines.join('\n');
}
