// Runs the official conformance suite against a server, directly and through the gateway, and compares the checks.
// Usage: node dist/test/support/conformance/main.js COMMAND...   where COMMAND starts the suite.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { addAgent, enforce, permit, startGateway } from '../gateway.js';
import { freePort, temporaryFolder } from '../processes.js';
import { startService } from '../service.js';
import { conformanceServer } from './server.js';

const [command, ...args] = process.argv.slice(2);
if (command === undefined) {
  console.error('give the command that starts the suite, such as: npx -y @modelcontextprotocol/conformance');
  process.exit(2);
}

/** Each check's status, by scenario and check. */
async function runSuite(url: string): Promise<Map<string, string>> {
  const folder = temporaryFolder();
  const options = ['server', '--url', url, '--suite', 'all', '--output-dir', folder];
  await once(spawn(command!, [...args, ...options], { stdio: ['ignore', 'ignore', 'inherit'] }), 'exit');
  const statuses = new Map<string, string>();
  for (const run of readdirSync(folder)) {
    const scenario = run.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, '');
    const checks = JSON.parse(readFileSync(join(folder, run, 'checks.json'), 'utf8')) as Record<string, string>[];
    for (const { id, status } of checks) if (status !== 'INFO') statuses.set(`${scenario}: ${id}`, status!);
  }
  return statuses;
}

const [serverPort, proxyPort] = [await freePort(), await freePort()];
conformanceServer(serverPort);
const serverUrl = `http://127.0.0.1:${serverPort}/mcp`;
const service = await startService();
const gateway = await startGateway({
  service,
  servers: { suite: { url: serverUrl, sampling: true, elicitation: true } },
  config: { allowedOrigins: [`http://127.0.0.1:${proxyPort}`] },
});
const key = await addAgent(service, 'suite', ['testers']);
await enforce(service, { suite: permit('testers', 'suite') });

// The suite can't send a key, so a proxy adds one and changes nothing else.
const proxy = createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${key}` };
  const onward = httpRequest(gateway.urlOf('suite'), { method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  response.on('close', () => onward.destroy());
  request.pipe(onward).on('error', () => response.destroy());
}).listen(proxyPort, '127.0.0.1');
await once(proxy, 'listening');

const direct = await runSuite(serverUrl);
const gated = await runSuite(`http://127.0.0.1:${proxyPort}/mcp`);
for (const [name, statuses] of Object.entries({ direct, gateway: gated })) {
  const count = (status: string): number => [...statuses.values()].filter((each) => each === status).length;
  console.log(`${name}: ${count('SUCCESS')} passed, ${count('WARNING')} warnings, ${count('FAILURE')} failed`);
}
for (const check of new Set([...direct.keys(), ...gated.keys()])) {
  const [before = 'not run', after = 'not run'] = [direct.get(check), gated.get(check)];
  if (before !== after || before !== 'SUCCESS') console.log(`${check}: direct ${before}, gateway ${after}`);
}
await gateway.dispose();
await service.dispose();
process.exit(gated.size === 0 || [...gated.values()].includes('FAILURE') ? 1 : 0);
