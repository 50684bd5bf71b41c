import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, freePort, removeFolder, temporaryFolder } from '#support/processes';
import type { Answer, Call, Company } from './company.js';
import { installed, launch, type Peer } from './peer.js';

const VERSION = '0.55.0';
const PACKAGE = '@cerbos/cerbos-linux-x64';

function bodyOf({ people, agents, groups }: Company, call: Call): object {
  const agent = agents.get(call.agent ?? '');
  const person = call.kind === 'person' ? people.get(call.principal) : undefined;
  const common = { active: !person?.disabled && (!agent || agent.status === 'A'), throughAgent: agent !== undefined };
  const attr = person
    ? { ...common, roles: person.roles, sponsorRoles: [] }
    : { ...common, ...agent, sponsorRoles: people.get(agent!.sponsor)?.roles ?? [] };
  const { userId } = call.arguments;
  const resource = { kind: 'tool', id: call.tool, attr: { managers: userId && (people.get(userId)?.managers ?? []) } };
  const action = `${groups.get(call.tool)!.split(':')[2]}:${call.tool}`;
  return { principal: { id: call.principal, roles: [call.kind], attr }, resources: [{ actions: [action], resource }] };
}

function answerOf(response: unknown): Answer {
  const { actions, outputs = [] } = (response as { results: [{ actions: object; outputs?: unknown[] }] }).results[0];
  const allowed = Object.values(actions)[0] === 'EFFECT_ALLOW';
  return { allowed, masked: allowed && outputs.length > 0 };
}

export async function startCerbos(company: Company, logs: boolean): Promise<Peer> {
  const cerbos = installed(`node_modules/${PACKAGE}/cerbos-linux-x64`, (folder) => [
    'npm',
    ['install', '--prefix', folder, `${PACKAGE}@${VERSION}`],
  ]);
  const folder = temporaryFolder();
  mkdirSync(join(folder, 'policies'));
  copyFileSync(join(ROOT, 'bench/peers/starter-pack.yaml'), join(folder, 'policies/tool.yaml'));
  const address = `127.0.0.1:${await freePort()}`;
  const config = {
    // Its HTTP API forwards to its gRPC one, which is quicker over a Unix socket.
    server: {
      httpListenAddr: address,
      grpcListenAddr: `unix:${join(folder, 'grpc')}`,
      metricsEnabled: false,
      apiExplorerEnabled: false,
    },
    storage: { driver: 'disk', disk: { directory: join(folder, 'policies'), watchForChanges: false } },
    schema: { enforcement: 'none' },
    telemetry: { disabled: true },
    audit: {
      enabled: logs,
      accessLogsEnabled: false,
      decisionLogsEnabled: true,
      backend: 'file',
      file: { path: join(folder, 'audit.log') },
    },
  };
  writeFileSync(join(folder, 'config.yaml'), JSON.stringify(config));
  const args = ['server', '--log-level=error', `--config=${join(folder, 'config.yaml')}`];
  const stop = await launch(cerbos, args, folder, `http://${address}/_cerbos/health`);
  return {
    name: `Cerbos ${VERSION}, log ${logs ? 'to a file' : 'off'}`,
    logs,
    url: `http://${address}/api/check/resources`,
    bodyOf: (call) => bodyOf(company, call),
    answerOf,
    async stop() {
      await stop();
      removeFolder(folder);
    },
  };
}
