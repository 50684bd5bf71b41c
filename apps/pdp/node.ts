import 'reflect-metadata';
import type { AddressInfo } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance } from 'fastify';
import { Cedar } from '#cedar';
import { PdpError, messageOf } from '#contracts';
import { Tracing } from '#tracing';
import { AccountCleanup } from './accounts/account-cleanup.js';
import { AppModule } from './app.module.js';
import { ApprovalCleanup } from './approvals/approval-cleanup.js';
import { ApprovalWebhook } from './approvals/approval-webhook.js';
import { CatalogFetcher } from './catalog/catalog-fetcher.js';
import { serveUnknownScreens } from './console/console.module.js';
import { DataFolder } from './database/data-folder.js';
import { Database } from './database/database.js';
import { KeyGuard } from './auth/key.guard.js';
import { ProblemFilter } from './http/problem.filter.js';
import { createAdapter } from './http/server.js';
import { LoadShedder } from './http/load-shedder.js';
import { DtoPipe } from './http/validation.js';
import { KeysService } from './keys/keys.service.js';
import type { Settings } from './settings.js';
import { Notices } from './store/notices.js';
import { Store } from './store/store.js';
import { Sweep } from './store/sweep.js';
import type { Logger } from './telemetry/logger.js';

export interface RunningNode {
  port: number;
  /** The admin key made for a store that had none. */
  firstKey: string | undefined;
  stop(): Promise<void>;
}

/** Starts one node of the service. If it can't, it lets go of whatever it had opened. */
export async function startNode(settings: Settings, logger: Logger, onDatabaseLost: () => void): Promise<RunningNode> {
  // Where there is much memory, V8 lets garbage grow to three times the live heap. Previews make enough for that.
  setFlagsFromString('--heap-growing-percent=100');
  const closers: (() => unknown)[] = [];
  const stop = async (): Promise<void> => {
    for (let close = closers.pop(); close; close = closers.pop()) await close();
  };
  try {
    closers.push(new DataFolder(settings.dataDir).lock('give each node its own PDP_DATA_DIR'));
    const database = await Database.open(settings, logger, onDatabaseLost);
    closers.push(() => database.close());
    const cedar = new Cedar();
    closers.push(() => cedar.close());

    const tracing = await Tracing.start('mcp-pdp', (message) => logger.log.warn(message));
    closers.push(() => tracing.stop());

    const adapter = createAdapter();
    const fastify: FastifyInstance = adapter.getInstance();
    const app = await NestFactory.create<NestFastifyApplication>(
      AppModule.using([settings, logger, database, cedar, tracing]),
      adapter,
      {
        logger: logger.forNest(),
        bodyParser: false,
        abortOnError: false,
      },
    );
    closers.push(() => app.close());
    serveUnknownScreens(fastify);
    app.get(KeyGuard).install(fastify);
    app.get(LoadShedder).install(fastify);
    app.useGlobalGuards(app.get(KeyGuard)).useGlobalPipes(new DtoPipe()).useGlobalFilters(app.get(ProblemFilter));

    await app.get(Store).catchUp();
    const keys = app.get(KeysService);
    const replaced = settings.adminKey ? await keys.adopt(settings.adminKey) : 0;
    if (replaced === undefined) logger.log.warn('PDP_ADMIN_KEY has been revoked, has expired or is not an admin key');
    else if (replaced > 0) logger.log.info({ revoked: replaced }, 'PDP_ADMIN_KEY has replaced the earlier key');
    await app.init();
    const port = await listen(app, settings);
    settings.listeningPort = port;
    closers.push(() => app.get(LoadShedder).stop(fastify));

    app.get(Sweep).start(port);
    // That write came before the node could tell the others.
    if (replaced) app.get(Notices).publish(app.get(Store).snapshot.revision);
    app.get(CatalogFetcher).start();
    app.get(AccountCleanup).start();
    app.get(ApprovalCleanup).start();
    app.get(ApprovalWebhook).start();
    // Made last: the key is shown only once, so nothing may fail between making it and showing it.
    return { port, firstKey: await keys.createFirst(), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function listen(app: NestFastifyApplication, { host, port }: Settings): Promise<number> {
  try {
    return ((await app.listen(port, host)).address() as AddressInfo).port;
  } catch (error) {
    throw new PdpError('INVALID_SETTING', `cannot listen on HOST ${host} and PORT ${port}: ${messageOf(error)}`);
  }
}
