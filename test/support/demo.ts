import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PdpClient } from '#client';
import { callTool, connectClient, type ToolAnswer } from './mcp-client.js';
import { CLI, Program, eventually, removeFolder, temporaryFolder } from './processes.js';

export interface TestDemo {
  url: string;
  adminKey: string;
  mcpUrl: string;
  /** The back office, behind the gateway. */
  officeUrl: string;
  approverKey: string;
  /** By name: `jane.doe`, `jane.doe@desk-assistant`, `ada.okafor` (an administrator), `report-bot` and others. */
  callerKeys: Record<string, string>;
  /** Holds the admin key. */
  client: PdpClient;
  dataDir: string;
  program: Program;
  /** One real MCP call, as the holder of the named caller key. */
  call(caller: string, tool: string, args?: Record<string, unknown>): Promise<ToolAnswer>;
  dispose(): Promise<void>;
}

export interface DemoOptions {
  calls?: number;
  /** The folder of an earlier run. */
  dataDir?: string;
  env?: Record<string, string>;
}

/** A real `mcp-pdp demo` on free ports. Its gate enforces, MCP-02 is FULL, and the other starter policies are SHADOW. */
export async function startDemo({
  calls = 300,
  dataDir = temporaryFolder(),
  env,
}: DemoOptions = {}): Promise<TestDemo> {
  const program = new Program([CLI, 'demo', '--data-dir', dataDir, '--port', '0', '--calls', String(calls)], { env });
  await eventually(() => !program.running || program.stdout.includes('Press Ctrl-C'), 110_000);
  if (!program.running) throw new Error(`ended with ${await program.exited}:\n${program.stdout}${program.stderr}`);

  const state = JSON.parse(readFileSync(join(dataDir, 'demo.json'), 'utf8')) as TestDemo;
  const { url, adminKey, mcpUrl, officeUrl, approverKey, callerKeys } = state;
  const client = new PdpClient({ url, key: adminKey });
  await eventually(async () => (await client.getSummary()).total >= calls);
  return {
    url,
    adminKey,
    mcpUrl,
    officeUrl,
    approverKey,
    callerKeys,
    client,
    dataDir,
    program,
    async call(caller, tool, args) {
      const mcp = await connectClient(mcpUrl, callerKeys[caller]);
      return callTool(mcp, tool, args).finally(() => mcp.close());
    },
    async dispose() {
      await program.stop();
      removeFolder(dataDir);
    },
  };
}
