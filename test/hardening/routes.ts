import { API_PREFIX } from '#client';

const ANYONE = 'anyone';

/** Every route, and who may call it. A path with no leading slash is under the REST prefix. */
export const ROUTES: Record<string, string> = {
  'POST decisions': 'admin enforcer',
  'POST decisions/batch': 'admin enforcer',
  'POST tools': 'admin enforcer',
  'POST events': 'admin enforcer',
  'POST identities': 'admin enforcer',
  'GET mask-secret': 'admin enforcer',
  'GET approvals/:id/status': 'admin enforcer',
  'POST /access/v1/evaluation': 'admin enforcer',
  'POST /access/v1/evaluations': 'admin enforcer',

  'GET status': 'admin author enforcer auditor',
  'GET keys/self': 'admin author enforcer auditor approver',
  'GET catalogs': 'admin author enforcer auditor',
  'GET catalogs/:name': 'admin author enforcer auditor',
  'POST /access/v1/search/subject': 'admin author enforcer auditor',
  'POST /access/v1/search/resource': 'admin author enforcer auditor',
  'POST /access/v1/search/action': 'admin author enforcer auditor',

  'GET policies': 'admin author auditor',
  'GET policies/:id': 'admin author auditor',
  'GET policies/:id/versions': 'admin author auditor',
  'GET policies/:id/impact': 'admin author auditor',
  'GET impact': 'admin author auditor',
  'GET entities': 'admin author auditor',
  'GET entities/:type/:id': 'admin author auditor',
  'GET schema': 'admin author auditor',
  'GET keys': 'admin author auditor',
  'GET changes': 'admin author auditor',
  'GET nodes': 'admin author auditor',
  'GET decisions': 'admin author auditor',
  'GET decisions/summary': 'admin author auditor',
  'GET decisions/ranking': 'admin author auditor',
  'GET decisions/:id': 'admin author auditor',

  'GET approvals': 'admin author auditor approver',
  'GET approvals/:id': 'admin author auditor approver',
  'POST approvals/:id/approve': 'admin approver',
  'POST approvals/:id/reject': 'admin approver',

  'POST simulations': 'admin author',
  'POST replays': 'admin author',
  'POST policies/validate': 'admin author',
  'POST policies': 'admin author',
  'PATCH policies/:id': 'admin author',
  'POST policies/:id/versions': 'admin author',
  'PUT policies/:id/current': 'admin author',
  'PUT policies': 'admin author',
  'DELETE policies/:id': 'admin author',

  'PUT entities': 'admin',
  'PATCH entities/:type/:id': 'admin',
  'DELETE entities/:type/:id': 'admin',
  'PUT catalogs/:name': 'admin',
  'DELETE catalogs/:name': 'admin',
  'POST catalogs/default/refresh': 'admin',
  'PUT schema': 'admin',
  'POST keys': 'admin',
  'DELETE keys/:id': 'admin',

  'GET /health/live': ANYONE,
  'GET /health/ready': ANYONE,
  'GET /metrics': ANYONE,
  'GET /actuator/prometheus': ANYONE,
  'GET /.well-known/authzen-configuration': ANYONE,
  'GET /openapi.json': ANYONE,
  'GET /docs': ANYONE,
  'GET /docs/static/index.html': ANYONE,
  'GET /docs/static/swagger-initializer.js': ANYONE,
  'GET /docs/json': ANYONE,
  'GET /docs/yaml': ANYONE,
  'GET /docs/static/*': ANYONE,
  'GET /': ANYONE,
  'GET /policies': ANYONE,
  'GET /policies/:id': ANYONE,
  'GET /new-policy': ANYONE,
  'GET /log': ANYONE,
  'GET /approvals': ANYONE,
  'GET /approvals/:id': ANYONE,
  'GET /simulator': ANYONE,
  'GET /agents': ANYONE,
  'GET /catalogs': ANYONE,
  'GET /keys': ANYONE,
  'GET /changes': ANYONE,
  'GET /assets/:file': ANYONE,
};

/** The routes that print-routes.mjs saw, named as in `ROUTES`. */
export function registeredRoutes(stdout: string): string[] {
  return [...stdout.matchAll(/^route (\w+) (.+)$/gm)].map(
    ([, method, url]) => `${method} ${url.replace(`${API_PREFIX}/`, '')}`,
  );
}
