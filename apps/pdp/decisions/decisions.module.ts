import { Global, Module } from '@nestjs/common';
import { Decider } from './decider.js';
import { DecisionRoutes } from './decision-routes.js';

@Global()
@Module({ providers: [Decider, DecisionRoutes], exports: [Decider] })
export class DecisionsModule {}
