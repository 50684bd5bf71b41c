import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { validateManifest } from '#manifest';
import { ROOT, runCli, temporaryFolder } from '#support/processes';

const search = { id: 'search', description: 'Search documents' };
const manifest = { id: 'agent', capabilities: [search] };

test('a manifest may have no capabilities, unbound ones, and extensions', () => {
  expect(validateManifest({ id: 'agent', capabilities: [], extensions: { a: 1 } })).toMatchObject({ valid: true });
  expect(validateManifest(manifest)).toEqual({ valid: true, manifest, bindings: {}, unbound: ['search'] });
  expect(validateManifest(manifest, { search: 'http://127.0.0.1:8090/mcp/files' })).toMatchObject({ unbound: [] });
});

test.each([
  [[], {}, '', 'must be an object'],
  [{ capabilities: [] }, {}, 'id', 'is required'],
  [{ id: ' ', capabilities: [] }, {}, 'id', 'must not be blank'],
  [{ id: 'agent' }, {}, 'capabilities', 'is required'],
  [{ ...manifest, permissions: ['all'] }, {}, '', 'unknown field "permissions"'],
  [{ ...manifest, capabilities: [{ id: 'a' }] }, {}, 'capabilities[0].description', 'is required'],
  [{ ...manifest, capabilities: [search, search] }, {}, 'capabilities[1].id', 'repeats the id of capabilities[0]'],
  [{ id: 'agent', required_mcp_servers: [] }, {}, 'required_mcp_servers', 'the earlier GPARS draft'],
  [manifest, { constructor: 'http://a.example.com' }, 'bindings.constructor', 'does not declare'],
  [manifest, { search: 'file:///etc' }, 'bindings.search', 'http or https URL'],
  [manifest, null, 'bindings', 'must be an object'],
])('%j with the bindings %j is refused at %j', (value, bindings, path, message) => {
  expect(validateManifest(value, bindings)).toEqual({
    valid: false,
    errors: [{ path, message: expect.stringContaining(message) }],
  });
});

test('manifest validate accepts the example, and names the file at fault', async () => {
  const example = (name: string) => join(ROOT, 'examples/agent', name);
  const wrong = join(temporaryFolder(), 'wrong.yaml');
  writeFileSync(wrong, '\uFEFFother: http://127.0.0.1:8090/mcp/files\r\n');
  const validate = (bindings: string) =>
    runCli(['manifest', 'validate', example('manifest.json'), '--bindings', bindings]);
  expect(await Promise.all([validate(example('bindings.json')), validate(wrong)])).toMatchObject([
    { code: 0, stdout: expect.stringContaining('a valid manifest of docs-reader') },
    { code: 1, stdout: expect.stringContaining(`${wrong}: bindings.other: names a capability`) },
  ]);
});
