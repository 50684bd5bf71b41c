import { Controller, Get, Query } from '@nestjs/common';
import { IsBoolean, IsIn } from 'class-validator';
import { API_PREFIX, FEED_STARTS, type FeedPage, type FeedQuery, type FeedStart, type LogRow } from '#contracts';
import { Route } from '../http/route.js';
import { LogPageDto, inOrder } from './log-query.dto.js';
import { LogFeed } from './read/log-feed.js';
import { LogFilters } from './read/log-filters.js';

class LogFeedDto extends LogPageDto implements FeedQuery {
  /** Where to start without a cursor. */
  @IsIn(FEED_STARTS) start?: FeedStart;
  /** Makes each gate's event a row of its own, and leaves it out of its call's entry. */
  @IsBoolean() events?: boolean;
}

@Controller(`${API_PREFIX}/decisions`)
export class FeedController {
  constructor(
    private readonly feed: LogFeed,
    private readonly filters: LogFilters,
  ) {}

  @Get('feed')
  @Route('read', 'Logged calls in the order of their arrival, for an export')
  async page(@Query() query: LogFeedDto): Promise<FeedPage<LogRow>> {
    const { limit, cursor, start, events = false, ...filter } = inOrder(query);
    const page = await this.feed.page(await this.filters.selectionOf(filter), limit, { cursor, start }, events);
    return { ...page, items: page.items.map((row) => (row.type === 'GATE_EVENT' ? row : this.filters.withName(row))) };
  }
}
