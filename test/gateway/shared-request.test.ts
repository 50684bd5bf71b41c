import { expect, test, vi } from 'vitest';
import { PdpError } from '#contracts';
import { person, snapshotOf } from '#support/snapshot';
import { PresumedCallsController } from '../../dist/apps/pdp/gates/presumed-calls.controller.js';
import { ResilientClient } from '../../dist/libs/gate/resilient-client.js';

/** Three calls in one request, of which the second meets this error. */
function decideAround(error: Error) {
  const decideAtOnce = ({ action }) => {
    if (action === 'second') throw error;
    return { decisionId: action };
  };
  const controller = new PresumedCallsController(
    { current: () => snapshotOf({}) },
    { decideAtOnce, latency: { observe: () => {} } },
    { written: async () => {} },
  );
  const principal = person('alice');
  const callOf = (action: string) => ({ request: { principal, action }, credential: { principal } });
  return controller.decide({ calls: ['first', 'second', 'third'].map(callOf) });
}

test('a call that meets a fault in the service fails no other call of its request', async () => {
  const { results } = await decideAround(new RangeError('Maximum call stack size exceeded'));
  expect(results).toEqual([{ decisionId: 'first' }, 'ASK_ALONE', { decisionId: 'third' }]);
});

test('a node that can log nothing fails the whole request', async () => {
  await expect(decideAround(new PdpError('LOG_UNAVAILABLE', 'the log spool is full'))).rejects.toThrow('full');
});

test('a key that is revoked between the two requests of a covered call gets no decision', async () => {
  const service = new ResilientClient({ url: 'http://127.0.0.1:1', key: 'a-key', timeoutMs: 1000 }, {});
  vi.spyOn(service.client, 'decidePresumed')
    .mockResolvedValueOnce({ results: ['NEEDS_STATE'] })
    .mockResolvedValueOnce({ results: ['IDENTIFY'] });
  const [principal, onConfirmed] = [person('alice'), vi.fn()];
  const call = { request: { principal, action: 'send' }, credential: { principal } };
  expect(await service.decidePresumed(call, false, onConfirmed)).toBeUndefined();
  expect(onConfirmed).not.toHaveBeenCalled();
});
