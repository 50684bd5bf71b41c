import { Global, Module } from '@nestjs/common';
import { Drafts } from './drafts.js';
import { PoliciesController } from './policies.controller.js';
import { PolicyReader } from './policy-reader.js';
import { PolicyWriter } from './policy-writer.js';

@Global()
@Module({ controllers: [PoliciesController], providers: [PolicyReader, PolicyWriter, Drafts], exports: [Drafts] })
export class PoliciesModule {}
