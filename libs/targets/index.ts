// Neither the gate nor the console loads this, so a form may use Node's modules and parsers of its own.
import { command } from './command/index.js';
import { email } from './email.js';
import { lowercase } from './lowercase.js';
import { path } from './path.js';
import { sql } from './sql/index.js';
import { url } from './url.js';

export { valuesOf, type Refuse, type TargetFacts, type TargetForm } from './form.js';

export const TARGET_FORMS = { path, lowercase, url, email, command, sql };

export type TargetFormName = keyof typeof TARGET_FORMS;
