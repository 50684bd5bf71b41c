import { TYPES } from '#contracts';
import { RABBITMQ_URL, createDatabase } from '#support/postgres';
import { eventually } from '#support/processes';
import { startService } from '#support/service';
import { median, percentile, sampleMs, type Suite } from '../report.js';

/** From sending a change to one node until another decides by it, with the sweep too slow to help. */
export const run: Suite = async function* ({ quick }) {
  const database = await createDatabase();
  const env = { DATABASE_URL: database.url, AMQP_URL: RABBITMQ_URL, PDP_SWEEP_SECONDS: '120' };
  const [writer, reader] = await Promise.all([startService({ env }), startService({ env })]);
  try {
    await eventually(
      async () => (await writer.client.listNodes()).items.filter(({ broker }) => broker === 'connected').length === 2,
    );
    const request = { principal: { type: TYPES.human, id: 'sam' }, action: 'search_audit_events' };
    const samples = await sampleMs(quick ? 10 : 300, async (index) => {
      const inForce = index % 2 === 0;
      await writer.client.updatePolicy('MCP-03', { enforcementMode: inForce ? 'FULL' : 'SHADOW' });
      const deadline = Date.now() + 10_000;
      while ((await reader.client.decide(request)).allowed === inForce) {
        if (Date.now() > deadline) throw new Error('the change did not arrive');
      }
    });
    yield { name: 'a change on one node decides on the other, median', value: median(samples), unit: 'ms' };
    yield { name: 'the same, p95', value: percentile(samples, 0.95), unit: 'ms', atMost: 100 };
  } finally {
    await Promise.all([writer.dispose(), reader.dispose()]);
    await database.drop();
  }
};
