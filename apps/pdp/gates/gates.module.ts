import { Module } from '@nestjs/common';
import { IdentityRoutes } from './identity-routes.js';
import { MaskSecretController } from './mask-secret.controller.js';

@Module({ controllers: [MaskSecretController], providers: [IdentityRoutes] })
export class GatesModule {}
