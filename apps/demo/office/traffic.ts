import { connect, type CallCounts } from '../traffic.js';
import { madeUpSecret } from './records.js';

type Call = [caller: string, tool: string, args?: Record<string, unknown>];

const [NIA, ETHAN, GRACE] = [
  'nia.roberts@desk-assistant',
  'ethan.brooks@desk-assistant',
  'grace.mwangi@desk-assistant',
];

const times = (count: number, call: (turn: number) => Call): Call[] =>
  Array.from({ length: count }, (_, turn) => call(turn));
const lookUp =
  (caller: string) =>
  (turn: number): Call => [caller, 'get_customer', { id: `c-${(turn % 6) + 1}` }];
const mail = (caller: string, text: string): Call => [caller, 'send_mail', { to: 'orders@example.org', text }];

/** Each safeguard lets some of these through, and refuses others. */
export const OFFICE_CALLS: readonly Call[] = [
  [NIA, 'delete_customer', { id: 'c-6' }],
  ...times(16, lookUp(ETHAN)),
  ...times(4, (turn) => [NIA, 'refund_order', { id: `c-${turn + 1}`, amount: 150 }]),
  mail(GRACE, 'Your invoice is on its way.'),
  [GRACE, 'read_payroll'],
  mail(GRACE, 'Here are the figures that you asked for.'),
  mail(NIA, `Sign in with ${madeUpSecret()}`),
  ...times(7, () => mail(ETHAN, 'Our new rates start in May.')),
  ...times(4, lookUp(NIA)),
];

/** Makes the first `count` of them, in order. The delete is given up as soon as it waits, which leaves its request pending. */
export async function sendOfficeTraffic(url: string, keys: Record<string, string>, count: number): Promise<CallCounts> {
  const counts = { answered: 0, refused: 0 };
  const calls = OFFICE_CALLS.slice(0, count).filter(([caller]) => caller in keys);
  for (const caller of new Set(calls.map(([name]) => name))) {
    const client = await connect(url, keys[caller]!);
    for (const [, name, args] of calls.filter(([each]) => each === caller)) {
      const waiting = new AbortController();
      const options = { signal: waiting.signal, onprogress: () => waiting.abort() };
      const { isError } = await client.callTool({ name, arguments: args }, options).catch(() => ({ isError: true }));
      counts[isError ? 'refused' : 'answered']++;
    }
    await client.close();
  }
  return counts;
}
