import { Module } from '@nestjs/common';
import { DecisionLogModule } from '../decision-log/decision-log.module.js';
import { DecisionsModule } from '../decisions/decisions.module.js';
import { HttpModule } from '../http/http.module.js';
import { StoreModule } from '../store/store.module.js';
import { GatesController } from './gates.controller.js';
import { PresumedCallsController } from './presumed-calls.controller.js';

@Module({
  imports: [HttpModule, StoreModule, DecisionsModule, DecisionLogModule],
  controllers: [GatesController, PresumedCallsController],
})
export class GatesModule {}
