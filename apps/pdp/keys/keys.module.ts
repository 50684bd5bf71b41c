import { Global, Module } from '@nestjs/common';
import { KeyRing } from './key-ring.js';
import { KeysController } from './keys.controller.js';
import { KeysService } from './keys.service.js';

@Global()
@Module({ controllers: [KeysController], providers: [KeyRing, KeysService], exports: [KeyRing, KeysService] })
export class KeysModule {}
