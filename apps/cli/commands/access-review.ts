import type { Command } from 'commander';

export function addAccessReviewCommands(_program: Command): void {}
