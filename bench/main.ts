import { readdirSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { formatRow, meetsBound, type Suite } from './report.js';

const { values, positionals } = parseArgs({ options: { quick: { type: 'boolean' } }, allowPositionals: true });
const known = readdirSync(new URL('suites', import.meta.url))
  .filter((file) => file.endsWith('.js'))
  .map((file) => file.slice(0, -'.js'.length));

const unknown = positionals.find((name) => !known.includes(name));
if (unknown) {
  console.error(`no benchmark named ${unknown}; choose from ${known.join(', ')}`);
  process.exit(2);
}

console.log(`${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);
for (const name of positionals.length > 0 ? positionals : known) {
  console.log(`\n${name}`);
  const { run } = (await import(`./suites/${name}.js`)) as { run: Suite };
  for await (const row of run({ quick: values.quick ?? false })) {
    console.log(formatRow(row));
    if (!values.quick && !meetsBound(row)) process.exitCode = 1;
  }
}
