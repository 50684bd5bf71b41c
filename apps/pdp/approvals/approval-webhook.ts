import { Injectable, type BeforeApplicationShutdown } from '@nestjs/common';
import { Webhook } from 'standardwebhooks';
import type { Approval } from '#contracts';
import { Database } from '../database/database.js';
import { Settings } from '../settings.js';
import { Logger } from '../telemetry/logger.js';
import { Metrics } from '../telemetry/metrics.js';
import { COLUMNS, approvalOf, type ApprovalRow } from './approval-rows.js';
import { BackgroundJob } from '../background-job.js';
import { webhookMessage } from './webhook-message.js';

const POLL_MS = 500;
const TIMEOUT_MS = 10_000;
const DELIVERIES_AT_ONCE = 8;
const LONGEST_RETRY_SECONDS = 300;

// Moving `notify_at` past the time-out keeps other nodes away, and hands the request on if this node dies.
// A request that was answered at once still gets its first attempt.
const CLAIM = `UPDATE approvals SET notify_at = now() + interval '30 seconds', notify_attempts = notify_attempts + 1
  WHERE id = ANY (ARRAY(
    SELECT id FROM approvals WHERE notify_at <= now() AND expires_at > now() AND (state = 'pending' OR notify_attempts = 0)
    ORDER BY notify_at LIMIT $1 FOR UPDATE SKIP LOCKED))
  RETURNING ${COLUMNS}, notify_attempts`;

type ClaimedRow = ApprovalRow & { notify_attempts: number };

/** Posts each new request to PDP_APPROVAL_WEBHOOK_URL. It works from the table, so no decision waits for it. */
@Injectable()
export class ApprovalWebhook implements BeforeApplicationShutdown {
  private readonly job: BackgroundJob;
  private readonly deliveries = new Set<Promise<void>>();
  private failures = 0;

  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly logger: Logger,
    metrics: Metrics,
  ) {
    this.job = new BackgroundJob('looking for approval requests to post', logger, () => this.claim());
    metrics.counter('mcp_pdp_approval_webhook_failures_total', 'Failed posts to the webhook', () => this.failures);
  }

  /** Call it once the node listens, since links hold its port. */
  start(): void {
    if (this.settings.approvalWebhookUrl) this.job.start(POLL_MS);
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.job.stop(() => this.deliveries);
  }

  private async claim(): Promise<boolean> {
    const room = DELIVERIES_AT_ONCE - this.deliveries.size;
    const rows = await this.database.query<ClaimedRow>(CLAIM, [room]);
    for (const row of rows) {
      const delivery = this.deliver(row).finally(() => this.deliveries.delete(delivery));
      this.deliveries.add(delivery);
    }
    if (rows.length < room) return false;
    await Promise.race(this.deliveries);
    return true;
  }

  private async deliver(row: ClaimedRow): Promise<void> {
    const { id, notify_attempts: attempt } = row;
    const failure = await this.post(approvalOf(row, this.settings)).catch(causeOf);
    if (failure) {
      this.failures++;
      this.logger.log.warn({ approvalId: id, attempt, cause: failure }, 'the approval webhook failed');
    }
    const retrySeconds = failure ? Math.min(2 ** (attempt - 1), LONGEST_RETRY_SECONDS) : null;
    await this.database
      .query('UPDATE approvals SET notify_at = now() + make_interval(secs => $2) WHERE id = $1', [id, retrySeconds])
      .catch((err: unknown) => this.logger.log.warn({ err, approvalId: id }, 'the webhook may be posted again'));
  }

  /** Resolves to why the receiver didn't take it, if it didn't. */
  private async post(approval: Approval): Promise<string | undefined> {
    const body = webhookMessage(approval);
    const now = new Date();
    const response = await fetch(this.settings.approvalWebhookUrl!, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'webhook-id': approval.id,
        'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
        'webhook-signature': new Webhook(this.settings.approvalWebhookSecret!).sign(approval.id, now, body),
      },
      body,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel().catch(() => {});
    return response.ok ? undefined : `status ${response.status}`;
  }
}

/** A code, and never a message, which may hold the address. A Slack webhook's address is its credential. */
function causeOf(error: Error): string {
  return (error.cause as NodeJS.ErrnoException | undefined)?.code ?? error.name;
}
