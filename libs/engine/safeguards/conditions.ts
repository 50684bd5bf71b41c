import { LIMIT_SUBJECTS, LIMITS, type Safeguard } from '#contracts';
import { DAY_MS } from '../directory/entity-node.js';
import { CONSTRUCTORS } from '../language/extensions.js';
import { attempt, EvaluationError } from '../language/values.js';

export type Conditions = Pick<Safeguard, 'limit' | 'approval' | 'memory' | 'log'>;
export type Params = Record<string, string>;
/** `problem` continues a sentence that starts with the annotation's name. */
export type Refuse = (problem: string, help?: string) => void;

const MAX_DAYS = 31;
/** Counters add up ten-thousandths, and twice this many of them are still exact. */
const MAX_LIMIT = 100_000_000_000;
const APPROVER = /^(?:(?:group|role|person):\S.*|sponsor|self)$/s;
const MEMORY_NAME = /^[\w.:-]{1,64}$/;

function refuseParameter(params: Params, key: string, expected: string, refuse: Refuse): void {
  if (params[key] === undefined) refuse(`needs \`${key}\`: ${expected}`);
  else refuse(`has ${key}=${JSON.stringify(params[key])}, which is not ${expected}`);
}

/** A duration as Cedar writes it, in milliseconds. Undefined for any other text. */
export function parseDuration(text: string): number | undefined {
  const parsed = attempt(() => CONSTRUCTORS.duration.parse(text));
  return parsed instanceof EvaluationError ? undefined : Number(parsed.amount);
}

function readDuration(params: Params, key: string, refuse: Refuse): number {
  const ms = parseDuration(params[key] ?? '') ?? 0;
  if (ms <= 0 || ms > MAX_DAYS * DAY_MS) {
    refuseParameter(params, key, `a duration such as 30s, 1h or 7d, of up to ${MAX_DAYS} days`, refuse);
  }
  return ms;
}

function readNumber(params: Params, key: 'calls' | 'max', refuse: Refuse): number {
  const [form, noun] =
    key === 'calls' ? [/^\d+$/, 'a whole number'] : [/^\d+(?:\.\d{1,4})?$/, 'a number with at most four decimals'];
  const value = form.test(params[key] ?? '') ? Number(params[key]) : 0;
  if (value <= 0 || value > MAX_LIMIT) {
    refuseParameter(params, key, `${noun}, above 0 and up to ${MAX_LIMIT.toLocaleString('en-US')}`, refuse);
  }
  return value;
}

export function readLimit(params: Params, refuse: Refuse): Conditions {
  const { calls, sum, max, by: subject = 'principal' } = params;
  if ((calls === undefined) === (sum === undefined && max === undefined)) {
    refuse('needs either `calls`, or `sum` and `max`', 'such as "calls=100;per=1h" or "sum=amount;max=500;per=1d"');
    return {};
  }
  if (calls === undefined && !sum) refuseParameter(params, 'sum', "an argument's name", refuse);
  const by = LIMIT_SUBJECTS.find((each) => each === subject);
  if (!by) refuseParameter(params, 'by', `one of ${LIMIT_SUBJECTS.join(', ')}`, refuse);
  const most = readNumber(params, calls === undefined ? 'max' : 'calls', refuse);
  return { limit: { sum, max: most, perMs: readDuration(params, 'per', refuse), by: by! } };
}

export function readApproval(params: Params, refuse: Refuse): Conditions {
  const by = [...new Set((params.by ?? '').split(',').map((each) => each.trim()))].sort();
  if (!by.every((each) => APPROVER.test(each))) {
    refuseParameter(params, 'by', 'a list, with commas, of group:ID, role:ID, person:ID, sponsor or self', refuse);
  }
  return { approval: { by, forMs: readDuration({ for: '15m', ...params }, 'for', refuse) } };
}

export function readLog(params: Params, refuse: Refuse): Conditions {
  const names = [...new Set((params.arguments ?? '').split(',').map((each) => each.trim()))].sort();
  const isName = (name: string): boolean =>
    name !== '' && !name.includes('*') && name.split('.').length < LIMITS.requestDepth;
  if (names.join() !== '*' && !names.every(isName)) {
    refuseParameter(params, 'arguments', "`*`, or a list of arguments' names, with commas", refuse);
  }
  return { log: { arguments: names } };
}

export function readMemory(params: Params, refuse: Refuse): Conditions {
  const { as: name = '' } = params;
  if (!MEMORY_NAME.test(name)) refuseParameter(params, 'as', 'a name of up to 64 letters, digits and `_.:-`', refuse);
  return { memory: { name, forMs: readDuration(params, 'for', refuse) } };
}
