import { Module } from '@nestjs/common';
import { StoreModule } from '../store/store.module.js';
import { TelemetryModule } from '../telemetry/telemetry.module.js';
import { ApprovalCleanup } from './approval-cleanup.js';
import { ApprovalWebhook } from './approval-webhook.js';
import { ApprovalsController } from './approvals.controller.js';
import { ApprovalsService } from './approvals.service.js';

@Module({
  imports: [StoreModule, TelemetryModule],
  controllers: [ApprovalsController],
  providers: [ApprovalsService, ApprovalCleanup, ApprovalWebhook],
})
export class ApprovalsModule {}
