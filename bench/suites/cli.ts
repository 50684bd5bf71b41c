import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TYPES } from '#contracts';
import { runCli, temporaryFolder } from '#support/processes';
import { ADMIN_KEY, startService } from '#support/service';
import { elapsedMs, median, sampleMs, type Suite } from '../report.js';

const COMMAND_MS = 300;
const COMMANDS = [
  'status',
  'policy list',
  'agent suspend bot',
  'simulate bot whoami',
  'log',
  'policy promote MCP-05 --dry-run',
];

const lines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => line(index)).join('\n');

const personRow = (index: number): string =>
  `u${index},u${index}@example.com,Person ${index},Active,u${Math.floor(index / 10)}@example.com,g${index % 500}; staff`;

const policy = (index: number): string => `@id("p${index}")
permit (principal in ${TYPES.group}::"g${index}", action == ${TYPES.toolAction}::"get_user", resource)
when { context.timeOfDay >= ${index % 24} };
`;

export const run: Suite = async function* ({ quick }) {
  const [people, policies] = quick ? [1000, 100] : [100_000, 10_000];
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, 'people.csv'), `User ID,Email,Name,Status,Manager,Groups\n${lines(people, personRow)}`);
  writeFileSync(join(cwd, 'many.cedar'), lines(policies, policy));
  const service = await startService();
  const cli = async (command: string): Promise<void> => {
    const { code, stderr } = await runCli(command.split(' '), {
      cwd,
      env: { PDP_URL: service.url, PDP_KEY: ADMIN_KEY },
    });
    if (code !== 0) throw new Error(`mcp-pdp ${command} ended with ${code}: ${stderr}`);
  };
  const typicalMs = async (command: string): Promise<number> =>
    median(await sampleMs(quick ? 1 : 5, () => cli(command)));
  try {
    await service.client.putEntities([{ uid: { type: TYPES.agent, id: 'bot' }, attrs: { relatedHumanUserId: 'u0' } }]);
    await cli('policy pull policies');
    for (const command of [...COMMANDS, 'policy diff policies']) {
      yield { name: `mcp-pdp ${command}`, value: await typicalMs(command), unit: 'ms', atMost: COMMAND_MS };
    }
    yield {
      name: 'mcp-pdp policy validate, with no service',
      value: await typicalMs('policy validate policies'),
      unit: 'ms',
    };
    for (const [name, command] of [
      [`Import of ${people} people from CSV`, 'entities import people.csv'],
      ['The same import again, with nothing to change', 'entities import people.csv'],
      [`Push of ${policies} new policies`, 'policy push many.cedar'],
      ['The same push again, with nothing to change', 'policy push many.cedar'],
    ] as const) {
      yield { name, value: (await elapsedMs(() => cli(command))) / 1000, unit: 's' };
    }
  } finally {
    await service.dispose();
  }
};
