import { Controller, Delete, Get, HttpCode, Param, Query } from '@nestjs/common';
import { API_PREFIX, type Usage } from '#contracts';
import { EntityIdQuery, uidOf } from '../../directory/entity.dto.js';
import { Author, Route } from '../../http/route.js';
import type { Actor } from '../../store/write.js';
import { UsageService } from './usage.service.js';

@Controller(API_PREFIX)
export class UsageController {
  constructor(private readonly usage: UsageService) {}

  @Get('usage/:type/:id')
  @Route('read', 'Read the counts that bind a principal, and its remembered names')
  get(@Param('type') type: string, @Param('id') id: string, @Query() query: EntityIdQuery): Promise<Usage> {
    return this.usage.get(uidOf(type, id, query));
  }

  @Delete('usage/:type/:id')
  @HttpCode(204)
  @Route('administer', "Clear a principal's own counts and remembered names")
  clear(
    @Param('type') type: string,
    @Param('id') id: string,
    @Query() query: EntityIdQuery,
    @Author() actor: Actor,
  ): Promise<void> {
    return this.usage.clear(uidOf(type, id, query), actor);
  }

  @Delete('policies/:id/usage')
  @HttpCode(204)
  @Route('administer', 'Clear the count that all callers share under a limit with by=all')
  clearShared(@Param('id') id: string, @Author() actor: Actor): Promise<void> {
    return this.usage.clearShared(id, actor);
  }
}
