import { Global, Module } from '@nestjs/common';
import { DecisionLog } from './decision-log.js';

@Global()
@Module({ providers: [DecisionLog], exports: [DecisionLog] })
export class DecisionLogModule {}
