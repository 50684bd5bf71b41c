#!/usr/bin/env node
import { Command } from 'commander';

const program = new Command('mcp-pdp');

program
  .command('serve')
  .description('run the decision service')
  .action(async () => (await import('../pdp/serve.js')).serve(process.env));

await program.parseAsync();
