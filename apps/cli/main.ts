#!/usr/bin/env node
import { createProgram } from './program.js';
import { reportFailure } from './terminal/failure.js';

// A reader that has seen enough, such as `head`, is no failure, and a write in progress must still finish.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

let json = false;
try {
  await createProgram()
    .hook('preAction', (_, command) => {
      json = command.opts().json === true;
    })
    .parseAsync();
} catch (error) {
  const code = reportFailure(error, json);
  // A server that failed to start may have left sockets or children that would keep the process alive.
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code)));
}
