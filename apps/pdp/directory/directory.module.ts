import { Global, Module } from '@nestjs/common';
import { AgentUsage } from './agent-usage.js';
import { DirectoryController } from './directory.controller.js';
import { DirectoryService } from './directory.service.js';

@Global()
@Module({ controllers: [DirectoryController], providers: [DirectoryService, AgentUsage], exports: [AgentUsage] })
export class DirectoryModule {}
