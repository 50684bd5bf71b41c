import { Module } from '@nestjs/common';
import { CatalogFetcher } from './catalog-fetcher.js';
import { CatalogsController } from './catalogs.controller.js';
import { CatalogsService } from './catalogs.service.js';
import { SchemaController } from './schema.controller.js';
import { SchemaService } from './schema.service.js';

@Module({
  controllers: [CatalogsController, SchemaController],
  providers: [CatalogsService, CatalogFetcher, SchemaService],
})
export class CatalogModule {}
