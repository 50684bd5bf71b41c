import { validateManifest, type ManifestValidation } from '#manifest';
import type { CommandReport } from './command-report.js';
import { readDocument } from './config/document.js';

export async function validateManifestFile(options: {
  file: string;
  bindings?: string;
}): Promise<CommandReport<ManifestValidation>> {
  const manifest = await readDocument(options.file);
  const bindings = options.bindings === undefined ? undefined : await readDocument(options.bindings);
  const data = validateManifest(manifest.value, bindings?.value);
  if (!data.valid) {
    const lines = data.errors.map(({ path, message }) => {
      const file = (/^bindings\b/.test(path) && options.bindings) || options.file;
      return `${file}: ${path || 'the manifest'}: ${message}`;
    });
    return { ok: false, data, lines };
  }
  const { id, capabilities } = data.manifest;
  const lines = [`${options.file} is a valid manifest of ${id}. Capabilities: ${capabilities.length}.`];
  if (bindings && data.unbound.length > 0) lines.push(`Not bound: ${data.unbound.join(', ')}`);
  return { ok: true, data, lines };
}
