import { Module } from '@nestjs/common';
import { DecisionLogModule } from '../../decision-log/decision-log.module.js';
import { StoreModule } from '../../store/store.module.js';
import { TelemetryModule } from '../../telemetry/telemetry.module.js';
import { StateExpiry } from './state-expiry.js';
import { StateMetrics } from './state-metrics.js';
import { StateQueue } from './state-queue.js';
import { UsageController } from './usage.controller.js';
import { UsageService } from './usage.service.js';

@Module({
  imports: [TelemetryModule, StoreModule, DecisionLogModule],
  controllers: [UsageController],
  providers: [StateQueue, StateMetrics, StateExpiry, UsageService],
  exports: [StateQueue, StateMetrics],
})
export class SafeguardsModule {}
