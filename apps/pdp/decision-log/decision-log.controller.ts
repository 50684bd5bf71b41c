import { Controller, Get, Param, Query } from '@nestjs/common';
import { API_PREFIX, PdpError, type LogEntry, type LogRanking, type LogSummary, type Page } from '#contracts';
import { UUID_V7 } from '#contracts/schemas';
import { decodeCursor, pageOf } from '../http/paging.js';
import { Route } from '../http/route.js';
import { malformed } from '../http/validation.js';
import { LogFilterDto, LogPageDto, LogRankingDto, inOrder } from './log-query.dto.js';
import { LogCounts } from './read/log-counts.js';
import { LogFilters } from './read/log-filters.js';
import { LogSearch } from './read/log-search.js';

@Controller(`${API_PREFIX}/decisions`)
export class DecisionLogController {
  constructor(
    private readonly filters: LogFilters,
    private readonly search: LogSearch,
    private readonly counts: LogCounts,
  ) {}

  @Get()
  @Route('read', 'Logged calls, the newest first')
  async list(@Query() query: LogPageDto): Promise<Page<LogEntry>> {
    const { limit, cursor, ...filter } = inOrder(query);
    const selection = await this.filters.selectionOf(filter);
    const [before] = decodeCursor(cursor, [selection.highId]);
    if (cursor !== undefined && !UUID_V7.test(before)) throw malformed('cursor is not a nextCursor of this list');
    if (before < selection.highId) selection.highId = before;
    const entries = await this.search.newest(selection, limit + 1);
    return pageOf(
      entries.map((entry) => this.filters.withName(entry)),
      limit,
      ({ decisionId }) => [decisionId],
    );
  }

  @Get('summary')
  @Route('read', 'Exact counts of logged calls, by decision and over time')
  async summary(@Query() filter: LogFilterDto): Promise<LogSummary> {
    return this.counts.summary(await this.filters.selectionOf(inOrder(filter)), filter);
  }

  @Get('ranking')
  @Route('read', 'The most refused agents and tools')
  async ranking(@Query() query: LogRankingDto): Promise<LogRanking> {
    const { limit, ...filter } = inOrder(query);
    const { agents, tools } = await this.counts.ranking(await this.filters.selectionOf(filter), limit);
    return { agents: agents.map((agent) => ({ ...agent, name: this.filters.agentName(agent.id) })), tools };
  }

  @Get(':id')
  @Route('read', 'One logged call')
  async one(@Param('id') id: string): Promise<LogEntry> {
    const entry = UUID_V7.test(id.toLowerCase()) ? await this.search.byId(id.toLowerCase()) : undefined;
    if (!entry) throw new PdpError('NOT_FOUND', `no logged call has the id ${JSON.stringify(id.slice(0, 100))}`);
    return this.filters.withName(entry);
  }
}
