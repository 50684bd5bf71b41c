// An approver decides by what is on the screen, and the caller wrote much of it.
import type { JsonObject } from './json.js';

/** Characters that a screen acts on, hides, or shows as a plain space, and halves of characters. */
const UNSEEN = /(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

const escaped = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** The text on one line, with each unseen character written as in JSON. */
export function visibleText(text: string): string {
  return text.replace(UNSEEN, escaped);
}

/** A request's arguments as indented JSON of the same meaning, and a remark if the call's own may differ. */
export function describeArguments(args: JsonObject): { text: string; remark?: string } {
  let rounded = false;
  const noteRounding = (_key: string, value: unknown): unknown => {
    // A gate sends such a number as the nearest double.
    rounded ||= typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return value;
  };
  const text = JSON.stringify(args, noteRounding, 2).split('\n').map(visibleText).join('\n');
  const remarks = [
    text.includes('[redacted:') &&
      'Text shown as [redacted:…] is hidden from you. The call runs with the original text.',
    rounded && 'A number of 16 digits or more may be shown with its last digits rounded.',
  ];
  return { text, remark: remarks.filter(Boolean).join(' ') || undefined };
}
