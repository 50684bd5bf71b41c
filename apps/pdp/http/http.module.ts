import { Global, Module } from '@nestjs/common';
import { AccessControl } from './access-control.js';
import { FastRoutes } from './fast-routes.js';
import { Problems } from './problems.js';
import { Traffic } from './traffic.js';

@Global()
@Module({ providers: [AccessControl, FastRoutes, Problems, Traffic], exports: [FastRoutes, Problems, Traffic] })
export class HttpModule {}
