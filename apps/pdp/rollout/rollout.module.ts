import { Module } from '@nestjs/common';
import { Impacts } from './impacts.js';
import { Replays } from './replays.js';
import { RolloutController } from './rollout.controller.js';

@Module({ controllers: [RolloutController], providers: [Impacts, Replays] })
export class RolloutModule {}
