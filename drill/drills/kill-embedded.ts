import assert from 'node:assert/strict';
import { temporaryFolder } from '#support/processes';
import { databasePid } from '#support/service';
import { survive, twiceInARow } from '../crashes.js';
import type { Drill } from '../run.js';

export const drill: Drill = async (run) => {
  // A killed database leaves its socket's folder behind.
  const node = await run.node({ TMPDIR: temporaryFolder() });
  const kill = (): Promise<unknown> => node.program.stop('SIGKILL');

  await survive(run, node, run.size(50, 2), [
    function withItsDatabase() {
      process.kill(databasePid(node), 'SIGKILL');
      return kill();
    },
    kill,
    async function onlyItsDatabase() {
      process.kill(databasePid(node), 'SIGKILL');
      assert.equal(await node.program.exited, 1, 'a node that has lost its database ends, to be started again');
    },
    twiceInARow(node, 3000),
  ]);
};
