// A GPARS agent. It reads tasks from standard input, one JSON object a line, and prints how each ended:
//   echo '{"capability":"read-documents","tool":"read_text_file","arguments":{"path":"public/a.txt"}}' |
//     AGENT_KEY=pdp_... node examples/agent/agent.mjs [manifest.json] [bindings.json]
import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { validateManifest } from 'mcp-pdp/manifest';

const ATTEMPTS = 8;
const FIRST_PAUSE_MS = 200;

const readJson = async (file) => JSON.parse(new TextDecoder().decode(await readFile(file)));
const [manifestFile, bindingsFile] = process.argv.slice(2);
const checked = validateManifest(
  await readJson(manifestFile ?? new URL('manifest.json', import.meta.url)),
  await readJson(bindingsFile ?? new URL('bindings.json', import.meta.url)),
);
if (!checked.valid) {
  for (const { path, message } of checked.errors) console.error(`${path}: ${message}`);
  process.exit(2);
}

// Nothing is connected until a task needs it, so the agent starts whatever is down.
const clients = new Map();

async function clientFor(capability) {
  if (!clients.has(capability)) {
    const client = new Client(
      { name: checked.manifest.id, version: '1.0.0' },
      { versionNegotiation: { mode: 'auto' } },
    );
    // The key says who this is. The manifest's id counts for nothing at the gateway.
    const requestInit = { headers: { authorization: `Bearer ${process.env.AGENT_KEY}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(checked.bindings[capability]), { requestInit }));
    clients.set(capability, client);
  }
  return clients.get(capability);
}

async function perform({ capability, tool, arguments: args }) {
  if (!Object.hasOwn(checked.bindings, capability)) return { outcome: 'unbound', attempts: 0 };
  for (let attempts = 1; ; attempts++) {
    let client;
    try {
      client = await clientFor(capability);
      return { outcome: 'done', attempts, result: await client.callTool({ name: tool, arguments: args }) };
    } catch (error) {
      const { gpars_code: code, forwarded, decisionId } = error.data ?? {};
      // Asking again won't change a policy.
      if (code === 'AUTHORIZATION_DENIED') return { outcome: 'denied', attempts, decisionId };
      // A call that may have run is not repeated: it could take effect twice.
      if (code === 'SERVER_UNAVAILABLE' && forwarded) return { outcome: 'unknown', attempts };
      const notSent = code === 'SERVER_UNAVAILABLE' || (!client && error.status !== 401);
      if (!notSent) return { outcome: 'failed', attempts, message: error.message };
      if (attempts === ATTEMPTS) return { outcome: 'unavailable', attempts };
      console.error(`${capability} is unavailable; trying again`);
      await sleep(FIRST_PAUSE_MS * 2 ** (attempts - 1));
    }
  }
}

console.error(`${checked.manifest.id} has started`);
for await (const line of createInterface(process.stdin)) {
  if (line.trim()) console.log(JSON.stringify(await perform(JSON.parse(line))));
}
await Promise.all([...clients.values()].map((client) => client.close()));
