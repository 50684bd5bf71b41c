import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkPolicies, loadVocabulary, nameWarnings } from '#cedar';
import { DEFAULT_CATALOG, POLICY_DEFAULTS, type Catalog } from '#contracts';
import { NameChecker, parseCatalog, rememberedIn, type PolicySource, type Vocabulary } from '#engine';
import { inFile, parseJson, readText } from '../files.js';
import { badInput, failCheck } from '../terminal/failure.js';
import { count, formatDiagnostic, show, type FileDiagnostic, type JsonOption } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { cedar } from './cedar.js';
import { findPolicyFiles, isFolder, parsePolicyFiles, locateInFile } from './folder.js';
import { LOCK_FILE, catalogBody, readLock, type LockFile } from './lock-file.js';
import { annotatedSettings } from './push-plan.js';

export interface OfflineOptions extends JsonOption {
  schema?: string;
  catalog?: string[];
}

export interface CheckedPolicies {
  vocabulary: Vocabulary;
  /** As FULL, with the status that the last pull saw. */
  policies: PolicySource[];
  errors: FileDiagnostic[];
  warnings: FileDiagnostic[];
}

const SEEDED_CATALOG = fileURLToPath(import.meta.resolve('#seeds/catalog.json'));

export async function validatePolicies(paths: string[], options: OfflineOptions & { strict?: boolean }): Promise<void> {
  const { policies, errors, warnings } = await withProgress('Validating policies', () => checkOffline(paths, options));
  const valid = errors.length === 0 && !(options.strict && warnings.length > 0);
  if (!valid) failCheck();
  const tally = [
    count(policies.length, 'valid policy', 'valid policies'),
    count(errors.length, 'error'),
    count(warnings.length, 'warning'),
  ];
  show(options, { valid, policies: policies.map(({ id }) => id), errors, warnings }, () =>
    [
      ...errors.map((error) => formatDiagnostic(error)),
      ...warnings.map((warning) => formatDiagnostic(warning, 'warning')),
      `${tally.join(', ')}.`,
    ].join('\n'),
  );
}

/** Checks policy files as the service does when they are saved. */
export async function checkOffline(paths: string[], options: OfflineOptions): Promise<CheckedPolicies> {
  const { policies: local, errors } = await parsePolicyFiles(await findPolicyFiles(paths));
  const folder = (await isFolder(paths[0]!)) ? paths[0]! : dirname(paths[0]!);
  const lock = await readLock(folder);
  const vocabulary = await offlineVocabulary(folder, lock, options);
  const checks = await checkPolicies(
    cedar,
    vocabulary,
    local.map((policy) => policy.cedar),
  );
  const checked: CheckedPolicies = { vocabulary, policies: [], errors, warnings: [] };
  const names = new NameChecker(vocabulary, undefined, () =>
    rememberedIn(
      checks.flatMap(({ syntax }, index) =>
        syntax && lock?.policies.get(local[index]!.id)?.status !== 'DEPRECATED' ? syntax : [],
      ),
    ),
  );
  for (const [index, policy] of local.entries()) {
    const { syntax, ...found } = checks[index]!;
    errors.push(...found.errors.map((error) => locateInFile(policy, error)));
    const unknown = syntax ? nameWarnings(names, policy.cedar, syntax) : [];
    checked.warnings.push(...[...unknown, ...found.warnings].map((warning) => locateInFile(policy, warning)));
    if (!syntax || found.errors.length > 0) continue;
    const { status, priority } = { ...POLICY_DEFAULTS, ...lock?.policies.get(policy.id), ...annotatedSettings(policy) };
    checked.policies.push({
      id: policy.id,
      version: 1,
      status,
      enforcementMode: 'FULL',
      percentage: null,
      priority,
      syntax,
    });
  }
  return checked;
}

/** Options come first, then a schema file in the folder, then what the last pull saved, then the seeded catalog. */
async function offlineVocabulary(
  folder: string,
  lock: LockFile | undefined,
  options: OfflineOptions,
): Promise<Vocabulary> {
  const catalogs = new Map<string, Catalog>();
  const add = async (name: string, file: string, json?: unknown): Promise<void> => {
    const body = catalogBody(json ?? parseJson(await readText(file), file));
    try {
      catalogs.set(name, parseCatalog(name, body));
    } catch (error) {
      inFile(file)(error);
    }
  };
  const lockFile = join(folder, LOCK_FILE);
  if (!lock) await add(DEFAULT_CATALOG, SEEDED_CATALOG);
  for (const [name, json] of lock?.catalogs ?? []) await add(name, lockFile, json);
  for (const option of options.catalog ?? []) {
    const [, name = DEFAULT_CATALOG, file = option] = /^([\w.-]+)=(.+)$/.exec(option) ?? [];
    await add(name, file);
  }
  const file = options.schema ?? (await schemaFileIn(folder));
  if (file === undefined) return loadVocabulary(cedar, catalogs, lock?.schema ?? '');
  return loadVocabulary(cedar, catalogs, await readText(file)).catch(inFile(file));
}

async function schemaFileIn(folder: string): Promise<string | undefined> {
  const names = (await readdir(folder)).filter((name) => /^[^.].*\.cedarschema$/i.test(name));
  if (names.length <= 1) return names[0] && join(folder, names[0]);
  throw badInput(`${folder} has several schemas (${names.join(', ')}): choose one with --schema`);
}
