import { fork } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { PdpError } from '#contracts';

export interface EmbeddedDatabase {
  socketFolder: string;
  stop(): Promise<void>;
}

/** Starts PGlite in a child process, so that its queries never hold up a decision. */
export function startEmbedded(folder: string, onLost: () => void): Promise<EmbeddedDatabase> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const child = fork(new URL('embedded-server.js', import.meta.url), [folder], {
    execArgv: [],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()));
  return new Promise((resolve, reject) => {
    void exited.then(() =>
      reject(new PdpError('DATABASE_UNAVAILABLE', `the embedded database in ${folder} did not start`)),
    );
    child.once('message', (socketFolder: string) => {
      child.once('exit', onLost);
      const stop = (): Promise<void> => {
        child.off('exit', onLost);
        if (child.connected) child.disconnect();
        return exited;
      };
      resolve({ socketFolder, stop });
    });
  });
}
