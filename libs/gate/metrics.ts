import { Counter, Gauge, Histogram, Registry } from 'prom-client';

/** No label takes its value from a caller. */
export class GateMetrics {
  readonly decisions: Counter<'decision' | 'mode'>;
  readonly latency: Histogram;
  readonly unknownFields: Counter;
  readonly eventsLost: Counter;
  readonly breakerOpen: Gauge;

  constructor(readonly registry = new Registry()) {
    const registers = [registry];
    this.decisions = new Counter({
      name: 'openiam_mcp_policy_decisions_total',
      help: 'Tool calls, by the decision that they got and the mode of the gate',
      labelNames: ['decision', 'mode'],
      registers,
    });
    this.latency = new Histogram({
      name: 'openiam_mcp_policy_latency_seconds',
      help: 'The wait for a decision',
      buckets: [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1],
      registers,
    });
    this.unknownFields = new Counter({
      name: 'openiam_mcp_policy_obligation_unknown_fields_total',
      help: 'Fields that an obligation named and no record of the result had',
      registers,
    });
    this.eventsLost = new Counter({
      name: 'mcp_pdp_gate_events_lost_total',
      help: 'Events that found no room to wait in, or that the service rejected',
      registers,
    });
    this.breakerOpen = new Gauge({
      name: 'mcp_pdp_gate_breaker_open',
      help: '1 while the gate has stopped asking the decision service',
      registers,
    });
  }
}
