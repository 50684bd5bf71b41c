import { Cedar, checkPolicies } from '#cedar';
import { TYPES } from '#contracts';
import type { Vocabulary } from '#engine';
import { snapshotOf } from '#support/snapshot';
import { elapsedMs, type Suite } from '../report.js';
import { Workload } from '../workload.js';

function largeCatalog(size: number): object {
  const tools = Array.from({ length: size }, (_, n) => ({
    name: `tool_${n}`,
    group: `large:${n % 2 ? 'write' : 'read'}`,
    inputSchema: { type: 'object', properties: { path: { type: 'string' }, [`option_${n}`]: { type: 'integer' } } },
  }));
  return { tools };
}

export const run: Suite = async function* ({ quick }) {
  const [count, tools] = quick ? [500, 500] : [10_000, 5000];
  const cedar = new Cedar();
  const check = async (vocabulary: Vocabulary, texts: string[]): Promise<void> => {
    const [error] = (await checkPolicies(cedar, vocabulary, texts)).flatMap(({ errors }) => errors);
    if (error) throw new Error(error.message);
  };
  try {
    const { vocabulary } = snapshotOf({});
    const texts = new Workload().extraPolicies(count).map(({ cedar: text }) => text);
    const [policies, catalog] = [`${count.toLocaleString('en-US')} policies`, `${tools.toLocaleString('en-US')} tools`];
    const one = (): Promise<void> => check(vocabulary, texts.slice(0, 1));
    yield { name: 'validate one policy, starting the worker', value: await elapsedMs(one), unit: 'ms' };
    const bulk = elapsedMs(() => check(vocabulary, texts));
    const meanwhile = await elapsedMs(one);
    yield { name: `validate ${policies}`, value: (await bulk) / 1000, unit: 's', atMost: 15 };
    yield { name: 'validate one policy meanwhile', value: meanwhile, unit: 'ms', atMost: 1000 };

    const large = snapshotOf({ catalogs: { large: largeCatalog(tools) } }).vocabulary;
    const reading = (head: string): string =>
      `forbid (principal, action ${head}, resource) when { context.input has path && context.input.path like "/etc/*" };`;
    const onAll = [reading(`in ${TYPES.toolAction}::"large"`)];
    const onEach = Array.from({ length: count }, (_, n) =>
      reading(`== ${TYPES.toolAction}::"large/tool_${n % tools}"`),
    );
    const first = await elapsedMs(() => check(large, onAll));
    yield {
      name: `validate one policy on ${catalog}, after the catalog changed`,
      value: first,
      unit: 'ms',
      atMost: 2000,
    };
    const each = await elapsedMs(() => check(large, onEach));
    yield { name: `validate ${policies}, each on one of ${catalog}`, value: each / 1000, unit: 's', atMost: 30 };
  } finally {
    await cedar.close();
  }
};
