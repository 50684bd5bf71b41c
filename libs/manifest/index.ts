export { validateManifest } from './manifest.js';
export type { Bindings, Capability, Manifest, ManifestProblem, ManifestValidation } from './manifest.js';
