import { AMBIGUOUS_TEXT, type TargetForm } from './form.js';

export const lowercase: TargetForm = {
  ambiguous: AMBIGUOUS_TEXT,
  mixesWithText: true,
  parse: (text) => [text.toLowerCase().normalize('NFC')],
};
