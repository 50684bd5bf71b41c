import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { ROOT, freePort, removeFolder, temporaryFolder } from '#support/processes';
import type { Answer, Company } from './company.js';
import { installed, launch, type Peer } from './peer.js';

const VERSION = '1.17.0';

const setOf = (members: string[]): object => Object.fromEntries(members.map((member) => [member, true]));

function dataOf({ people, agents, groups }: Company): object {
  return {
    tools: Object.fromEntries(groups),
    people: Object.fromEntries(
      [...people].map(([id, each]) => [id, { ...each, managers: setOf(each.managers), roles: setOf(each.roles) }]),
    ),
    agents: Object.fromEntries(
      [...agents].map(([id, each]) => [id, { ...each, declared: setOf(each.declared), roles: setOf(each.roles) }]),
    ),
  };
}

/** OPA logs decisions to its output, which goes to a file, or uploads them, here to a server that throws them away. */
export async function startOpa(company: Company, log: 'file' | 'upload' | 'off'): Promise<Peer> {
  const opa = installed('opa/bin/opa', (folder) => [
    'micromamba',
    ['create', '-yq', '-p', join(folder, 'opa'), '-c', 'conda-forge', `opa=${VERSION}`],
  ]);
  const sink = createServer((request, response) => request.resume().on('end', () => response.end())).listen(
    0,
    '127.0.0.1',
  );
  await once(sink, 'listening');
  const config = {
    file: { decision_logs: { console: true } },
    upload: {
      services: { sink: { url: `http://127.0.0.1:${(sink.address() as AddressInfo).port}` } },
      // This buffer has no size limit, so it drops nothing.
      decision_logs: {
        service: 'sink',
        reporting: { min_delay_seconds: 1, max_delay_seconds: 1, upload_size_limit_bytes: 2 ** 20 },
      },
    },
    off: {},
  }[log];

  const folder = temporaryFolder();
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  writeFileSync(join(folder, 'data.json'), JSON.stringify(dataOf(company)));
  copyFileSync(join(ROOT, 'bench/peers/starter-pack.rego'), join(folder, 'policy.rego'));
  const address = `127.0.0.1:${await freePort()}`;
  const options = [
    '--addr',
    address,
    '--skip-version-check',
    '--log-level',
    'error',
    '--optimize-store-for-read-speed',
  ];
  const files = ['--config-file', join(folder, 'config.json'), join(folder, 'policy.rego'), join(folder, 'data.json')];
  const stop = await launch(opa, ['run', '--server', ...options, ...files], folder, `http://${address}/health`);
  return {
    name: `OPA ${VERSION}, log ${{ file: 'to a file', upload: 'uploaded', off: 'off' }[log]}`,
    logs: log !== 'off',
    url: `http://${address}/v1/data/mcp/decision`,
    bodyOf: (input) => ({ input }),
    answerOf: (response) => (response as { result: Answer }).result,
    async stop() {
      await stop();
      sink.close();
      removeFolder(folder);
    },
  };
}
