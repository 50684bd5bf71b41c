// Loaded before the service, so that the list comes from the router itself and no route can be left off it.
import { subscribe } from 'node:diagnostics_channel';

subscribe('fastify.initialization', ({ fastify }) => {
  fastify.addHook('onRoute', ({ method, url }) => {
    for (const each of [method].flat()) console.log(`route ${each} ${url}`);
  });
});
