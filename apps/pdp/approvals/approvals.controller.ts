import { Body, Controller, Get, Header, HttpCode, Param, Post, Query, Req } from '@nestjs/common';
import { IsIn } from 'class-validator';
import type { FastifyRequest } from 'fastify';
import { API_PREFIX, APPROVAL_STATUSES, LIMITS, type Approval, type ApprovalStatus, type Page } from '#contracts';
import { PageQueryDto } from '../http/paging.js';
import { Route } from '../http/route.js';
import { IsText } from '../http/validation.js';
import { ApprovalsService } from './approvals.service.js';

class ApprovalQueryDto extends PageQueryDto {
  @IsIn(APPROVAL_STATUSES) status?: ApprovalStatus;
}

class AnswerDto {
  static readonly optional = true;

  @IsText(LIMITS.commentBytes) comment?: string;
}

@Controller(`${API_PREFIX}/approvals`)
export class ApprovalsController {
  constructor(private readonly approvals: ApprovalsService) {}

  @Get()
  @Route('readApprovals', 'List approval requests, newest first and without their arguments')
  list(@Query() query: ApprovalQueryDto, @Req() request: FastifyRequest): Promise<Page<Approval>> {
    return this.approvals.list(query, request.key!);
  }

  @Get(':id')
  @Header('cache-control', 'no-store')
  @Route('readApprovals', 'Read an approval request, with its arguments if this key may answer it')
  get(@Param('id') id: string, @Req() request: FastifyRequest): Promise<Approval> {
    return this.approvals.get(id, request.key!);
  }

  @Get(':id/status')
  @Header('cache-control', 'no-store')
  @Route('enforce', "An approval request's status, for a gate that holds the call")
  status(@Param('id') id: string): Promise<{ status: ApprovalStatus }> {
    return this.approvals.status(id);
  }

  @Post(':id/approve')
  @HttpCode(200)
  @Route('approve', 'Allow the call, once')
  approve(@Param('id') id: string, @Body() body: AnswerDto, @Req() request: FastifyRequest): Promise<Approval> {
    return this.approvals.answer(id, 'approved', body.comment, request.key!);
  }

  @Post(':id/reject')
  @HttpCode(200)
  @Route('approve', 'Refuse the call until the request expires')
  reject(@Param('id') id: string, @Body() body: AnswerDto, @Req() request: FastifyRequest): Promise<Approval> {
    return this.approvals.answer(id, 'rejected', body.comment, request.key!);
  }
}
