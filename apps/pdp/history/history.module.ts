import { Module } from '@nestjs/common';
import { StoreModule } from '../store/store.module.js';
import { ChangeHistory } from './change-history.js';
import { HistoryController } from './history.controller.js';

@Module({ imports: [StoreModule], controllers: [HistoryController], providers: [ChangeHistory] })
export class HistoryModule {}
