import { Module } from '@nestjs/common';
import { DirectoryModule } from '../directory/directory.module.js';
import { StoreModule } from '../store/store.module.js';
import { TelemetryModule } from '../telemetry/telemetry.module.js';
import { DecisionLogController } from './decision-log.controller.js';
import { DecisionLog } from './decision-log.js';
import { EventsController } from './events.controller.js';
import { FeedController } from './feed.controller.js';
import { LogCounts } from './read/log-counts.js';
import { LogFeed } from './read/log-feed.js';
import { LogFilters } from './read/log-filters.js';
import { LogSearch } from './read/log-search.js';
import { LogTables } from './read/log-tables.js';
import { TargetIndexer } from './targets/target-indexer.js';

@Module({
  imports: [TelemetryModule, StoreModule, DirectoryModule],
  controllers: [DecisionLogController, EventsController, FeedController],
  providers: [DecisionLog, TargetIndexer, LogFeed, LogFilters, LogTables, LogSearch, LogCounts],
  exports: [DecisionLog, LogFilters, LogTables, LogSearch, LogCounts],
})
export class DecisionLogModule {}
