/** Ends the call. `problem` follows the argument's name, and must not quote its value, since it is logged. */
export type Refuse = (problem: string, code?: 'INVALID_TARGET' | 'TOO_LARGE') => never;

/** What policies see of a target besides its value. What is left out is empty. */
export interface TargetFacts {
  name: string;
  within?: string[];
  operation?: string;
}

/** How a form writes names, so that a text in a policy that can never match gets a warning. */
export interface Spelling {
  /** For the policy's author. */
  rule: string;
  /** The rare case in which a target has a name that breaks the rule, to follow "unless". */
  nameException?: string;
  /** The text itself if a target can have that name. Otherwise the name that was probably meant, if any. */
  name(text: string): string | undefined;
  /** The same, for a member of `within`. */
  within(text: string): string | undefined;
}

/** One `normalize` form of a target rule. */
export interface TargetForm {
  /** What a rule's `root` must look like. Without this, the form takes no `root`. */
  root?: { pattern: RegExp; problem: string };
  /** Spellings that servers read in different ways, so that no one value can stand for them. */
  ambiguous: readonly (readonly [pattern: RegExp, problem: string])[];
  /** The most text that one call may give to this form. Without it, each string has the limit of an id. */
  maxBytes?: number;
  /** Each spelling may lead through other links, and a gateway follows only so many. They count as targets do. */
  countsSpellings?: boolean;
  /** Its values are close to the text as given, so a tool may have one kind both in this form and as plain text. */
  mixesWithText?: boolean;
  /** A value may hold secrets, so the log gets only the target's name. */
  logsNameOnly?: boolean;
  /** Loads a parser. It has ended before `parse` is called, and is called only if a catalog uses the form. */
  load?(): Promise<void>;
  /** The values of the targets that one string names. None is empty. */
  parse(text: string, root: string | undefined, refuse: Refuse): string[];
  /** Needs only the value, so that a logged call can be replayed. A request may name any value, so it never throws. */
  describe?(value: string): TargetFacts;
  /** Every `operation` that `describe` gives. */
  operations?: readonly string[];
  /** Without this, a name can be any text. */
  spelling?: Spelling;
}

/** The values that a text names in a form, unless its spelling is ambiguous. */
export function valuesOf(form: TargetForm, text: string, root: string | undefined, refuse: Refuse): string[] {
  for (const [pattern, problem] of form.ambiguous) if (pattern.test(text)) refuse(problem);
  return form.parse(text, root, refuse);
}

export const AMBIGUOUS_TEXT: TargetForm['ambiguous'] = [
  [/\p{Cc}/u, 'holds a control character'],
  [/^\s|\s$/, 'starts or ends with white space'],
];
