import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ResultTrimmer, type Fields } from '#gate';
import { combineObligations } from '#obligations';
import { SENSITIVE_KINDS, kindsIn } from '#sensitive';
import { FILESYSTEM_SERVER, addAgent, enforce, permit, startGateway } from '#support/gateway';
import { ROOT, removeFolder, temporaryFolder } from '#support/processes';
import { SensitiveValues } from '#support/sensitive-values';
import { startService } from '#support/service';
import { median, sampleMs, type Measurement, type Suite } from '../report.js';

const MB = 1e6;
const MS_PER_MB = 20;
const KINDS = SENSITIVE_KINDS.join();
const EFFECTS = combineObligations([{ type: 'REDACT', params: { kinds: KINDS }, mandatory: true, policyId: 'redact' }]);
const values = new SensitiveValues(1);

/** Each is repeated, so that a search that reads on from every match would take quadratic time. */
const WORST_CASES: Record<string, string> = {
  'one letter': 'a',
  'one digit': '4',
  'groups of digits': '4111 ',
  'country codes': 'DE12 ',
  'at signs': 'a.b@',
  'token prefixes': 'sk-ant-',
  'JWT headers': 'eyJhbGciOiJIUzI1-',
  'URL schemes': 'a://b:',
  'secret names': 'token=',
  'short passwords': 'pwd=a1b ',
  'broken JSON lines': '{"@}\n',
  'open quotes': 'password=\\"\'',
  'key boundaries': `${values.keyLines()[0]} `,
  'percent escapes': '%25',
  backslashes: '\\',
};

const fill = (text: string, length: number): string => text.repeat(Math.ceil(length / text.length)).slice(0, length);
const textResult = (text: string): Fields => ({ content: [{ type: 'text', text }] });

function filesIn(folder: string, extension: string): string {
  const names = readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' });
  return names.map((name) => (name.endsWith(extension) ? readFileSync(join(ROOT, folder, name), 'utf8') : '')).join('');
}

function ordinaryResults(size: number): Record<string, Fields> {
  const digits = (length: number): string => values.characters(length, '0123456789');
  const row = (): string =>
    `${digits(6)},${digits(16)},${digits(4)}.${digits(2)},2026-03-14,${digits(3)} ${digits(4)}\n`;
  const records = Array.from({ length: size / 150 }, (_, id) => ({
    id,
    name: `Person ${values.characters(8)}`,
    title: 'Support engineer',
    createdAt: '2026-03-14T09:26:53Z',
    active: true,
    contact: id % 10 === 0 ? `person${id}@example.com` : 'By the help desk',
  }));
  return {
    prose: textResult(fill(filesIn('docs', '.md'), size)),
    'source code': textResult(fill(filesIn('apps', '.ts'), size)),
    'a lock file': textResult(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')),
    'CSV of numbers': textResult(Array.from({ length: size / 52 }, row).join('')),
    'records as JSON text': textResult(JSON.stringify(records)),
    'records as structured content': { content: [], structuredContent: { records } },
  };
}

async function msPerMb(result: Fields, runs: number, work: () => unknown = () => redact(result)): Promise<number> {
  return median(await sampleMs(runs, work)) / (JSON.stringify(result).length / MB);
}

function redact(result: Fields): void {
  if (!new ResultTrimmer(EFFECTS).result(result)) throw new Error('the result was withheld');
}

async function* inProcess(size: number, runs: number): AsyncIterable<Measurement> {
  const results = ordinaryResults(size);
  for (const [name, result] of Object.entries(results)) {
    yield { name: `all five kinds in ${name}`, value: await msPerMb(result, runs), unit: 'ms/MB', atMost: MS_PER_MB };
  }
  const args = results['records as structured content']!;
  const found = await msPerMb(args, runs, () => kindsIn(args as never));
  yield { name: 'context.found, of the same records', value: found, unit: 'ms/MB', atMost: MS_PER_MB };

  for (const [name, unit] of Object.entries(WORST_CASES)) {
    const small = await msPerMb(textResult(fill(unit, size / 4)), 5);
    const large = await msPerMb(textResult(fill(unit, size * 2.5)), 3);
    yield { name: `nothing but ${name}`, value: small, unit: 'ms/MB' };
    yield {
      name: `nothing but ${name}: time for each byte at ten times the size`,
      value: large / small,
      unit: '×',
      atMost: 2.5,
    };
  }
}

/** The server sends a file twice, as text and as structured content. */
async function* throughGateway(size: number, runs: number): AsyncIterable<Measurement> {
  const folder = temporaryFolder();
  const path = join(folder, 'notes.md');
  writeFileSync(path, `${fill(filesIn('docs', '.md'), size / 2)} ${values.card()}`);
  const service = await startService();
  const servers = { files: { command: process.execPath, args: [FILESYSTEM_SERVER, folder] } };
  const gateway = await startGateway({ service, servers });
  try {
    await enforce(service, {
      plain: permit('plain', 'files'),
      redacted: `@obligation1("REDACT") @obligation1_params("kinds=${KINDS}") ${permit('redacted', 'files')}`,
    });
    const times: number[] = [];
    for (const group of ['plain', 'redacted']) {
      const key = await addAgent(service, group, [group]);
      const read = async (): Promise<void> => {
        const { text } = await gateway.call('files', key, 'read_text_file', { path });
        const isRight = text.length > size / 2 && text.includes(' [redacted:card]"') === (group === 'redacted');
        if (!isRight) throw new Error(`the call failed: ${text.slice(0, 200)}`);
      };
      await sampleMs(3, read);
      times.push(median(await sampleMs(runs, read)) / (size / MB));
      yield { name: `reading a file through the gateway, ${group}`, value: times.at(-1)!, unit: 'ms/MB' };
    }
    yield { name: 'added by redaction', value: times[1]! - times[0]!, unit: 'ms/MB', atMost: MS_PER_MB };
  } finally {
    await gateway.dispose();
    await service.dispose();
    removeFolder(folder);
  }
}

export const run: Suite = async function* ({ quick }) {
  const [size, runs] = quick ? [MB / 20, 3] : [MB, 21];
  yield* inProcess(size, runs);
  yield* throughGateway(size, runs);
};
