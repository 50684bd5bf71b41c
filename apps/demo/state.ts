import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { PdpError } from '#contracts';

const State = z.object({
  adminKey: z.string(),
  gateKey: z.string().optional(),
  callerKeys: z.record(z.string(), z.string()),
  /** The company has been loaded, so a later run leaves the user's changes alone. */
  loaded: z.boolean(),
  /** Set once the back office has been loaded. */
  approverKey: z.string().optional(),
  url: z.string().optional(),
  mcpUrl: z.string().optional(),
  officeUrl: z.string().optional(),
});

/** What the demo keeps between runs. The service stores only the keys' hashes. */
export type DemoState = z.infer<typeof State>;

export function stateFile(dataDir: string): string {
  return join(dataDir, 'demo.json');
}

export function readState(dataDir: string): DemoState {
  const file = stateFile(dataDir);
  if (!existsSync(file))
    return { adminKey: `pdp_${randomBytes(32).toString('base64url')}`, callerKeys: {}, loaded: false };
  try {
    return State.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    throw new PdpError('INVALID_SETTING', `${file} is damaged; delete ${dataDir} to start the demo afresh`);
  }
}

export function writeState(dataDir: string, state: DemoState): void {
  const file = stateFile(dataDir);
  writeFileSync(`${file}.new`, `${JSON.stringify(state, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}
