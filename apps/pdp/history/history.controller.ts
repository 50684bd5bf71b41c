import { Controller, Get, Query } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { API_PREFIX, type Change, type FeedPage, type NodeInfo, type Page } from '#contracts';
import { Database } from '../database/database.js';
import { NodeRow } from '../database/tables.js';
import { inOrder } from '../decision-log/log-query.dto.js';
import { PageQueryDto, decodeCursor, pageOf } from '../http/paging.js';
import { Route } from '../http/route.js';
import { ChangeHistory } from './change-history.js';
import { ChangeFeedDto, ChangePageDto } from './change-query.dto.js';

const MISSED_SWEEPS = 3;

@Controller(API_PREFIX)
export class HistoryController {
  constructor(
    private readonly database: Database,
    private readonly history: ChangeHistory,
  ) {}

  @Get('changes')
  @Route('read', 'Who changed what, newest first')
  changes(@Query() query: ChangePageDto): Promise<Page<Change>> {
    const { limit, cursor, ...filter } = inOrder(query);
    return this.history.newest(filter, limit, cursor);
  }

  @Get('changes/feed')
  @Route('read', 'Every change, oldest first, for an export')
  feed(@Query() query: ChangeFeedDto): Promise<FeedPage<Change>> {
    const { limit, cursor, start, ...filter } = inOrder(query);
    return this.history.feed(filter, limit, { cursor, start });
  }

  @Get('nodes')
  @Route('read', "Each node's revision and last contact")
  async nodes(@Query() { limit, cursor }: PageQueryDto): Promise<Page<NodeInfo>> {
    const [after] = decodeCursor(cursor, ['']);
    const rows = await this.database.read((manager) =>
      manager.find(NodeRow, { where: { id: MoreThan(after) }, order: { id: 'ASC' }, take: limit + 1 }),
    );
    return pageOf(rows.map(nodeInfo), limit, ({ id }) => [id]);
  }
}

function nodeInfo({ startedAt, lastSeenAt, sweepSeconds, ...node }: NodeRow): NodeInfo {
  const live = Date.now() - lastSeenAt.getTime() < MISSED_SWEEPS * sweepSeconds * 1000;
  return { ...node, startedAt: startedAt.toISOString(), lastSeenAt: lastSeenAt.toISOString(), live };
}
