import { TARGET_FORMS, valuesOf } from '#targets';

/** What a form makes of one string: its `values`, or the `problem` that refuses it. */
export function read(name, text) {
  let problem;
  try {
    return {
      values: valuesOf(TARGET_FORMS[name], text, undefined, (given) => {
        problem = given;
        throw new Error(given);
      }),
    };
  } catch (error) {
    if (!problem) throw error;
    return { problem };
  }
}

export const lines = (text) => text.trim().split(/\n\s*/);

/** Turns `{ cause: [text, …] }` into rows of a text and its cause. */
export const byCause = (table) => Object.entries(table).flatMap(([cause, texts]) => texts.map((text) => [text, cause]));
