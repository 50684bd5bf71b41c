// An approver decides by what is on the screen, and the caller wrote much of it.
import type { ApprovalInput } from './safeguards.js';

/** Characters that a screen acts on, hides, or shows as a plain space, and halves of characters. */
const UNSEEN = /(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

const escaped = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** The text on one line, with each unseen character written as in JSON. */
export function visibleText(text: string): string {
  return text.replace(UNSEEN, escaped);
}

export interface InputText {
  /** Each is indented JSON of the same meaning. The arguments come first. */
  parts: { title: string; text: string }[];
  /** How the call may differ from what its arguments show. */
  remark?: string;
}

/** Undefined for a request that came without its input. */
export function describeInput(input: Partial<ApprovalInput>): InputText | undefined {
  const { arguments: args, otherReadings = [], context } = input;
  if (!args) return undefined;
  let rounded = false;
  const noteRounding = (_key: string, value: unknown): unknown => {
    // A gate sends such a number as the nearest double.
    rounded ||= typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return value;
  };
  const part = (title: string, value: object): InputText['parts'][number] => ({
    title,
    text: JSON.stringify(value, noteRounding, 2).split('\n').map(visibleText).join('\n'),
  });
  const parts = [part('Arguments', args), ...otherReadings.map((reading) => part('Also read as', reading))];
  if (context) parts.push(part('Context', context));
  const remarks = [
    otherReadings.length > 0 &&
      'The call may act on something other than its arguments name, as when a path is a link. See "Also read as".',
    parts.some(({ text }) => text.includes('[redacted:')) &&
      'Text shown as [redacted:…] is hidden from you. The call runs with the original text.',
    rounded && 'A number of 16 digits or more may be shown with its last digits rounded.',
  ];
  return { parts, remark: remarks.filter(Boolean).join(' ') || undefined };
}
