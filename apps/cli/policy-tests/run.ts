import { dirname } from 'node:path';
import { POLICY_FILE, findFiles, refuseErrors } from '../policy-files/folder.js';
import { checkOffline, type OfflineOptions } from '../policy-files/offline.js';
import { conditionText } from '../terminal/decisions.js';
import { badInput, failCheck } from '../terminal/failure.js';
import { count, oneLine, paragraphs, show, warn } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { runCases, type CaseResult } from './cases.js';
import { readTestFile } from './test-file.js';

const TEST_FILE = /[._]test\.ya?ml$/i;
const YAML_FILE = /\.ya?ml$/i;

export async function testPolicies(
  paths: string[],
  options: OfflineOptions & { requireCoverage?: boolean },
): Promise<void> {
  const { policyPaths, testFiles } = await sortPaths(paths);
  const results: CaseResult[] = [];
  const { policies, warnings } = await withProgress('Running cases', async (report) => {
    const checked = await checkOffline(policyPaths, options);
    refuseErrors(checked.errors);
    for (const file of testFiles) {
      for await (const result of runCases(await readTestFile(file), checked)) report(results.push(result));
    }
    return checked;
  });

  const traces = results.flatMap((result) => result.policies);
  const held = new Set(traces.filter(({ result }) => result === 'HELD').map(({ id }) => id));
  for (const call of results.flatMap(({ earlier }) => earlier)) for (const id of call.held) held.add(id);
  const neverHeld = policies.filter(({ id, status }) => status !== 'DEPRECATED' && !held.has(id)).map(({ id }) => id);
  const failures = results.filter(({ passed }) => !passed);
  const passed = results.length - failures.length;
  if (failures.length > 0 || (options.requireCoverage && neverHeld.length > 0)) failCheck();
  warn(warnings);
  show(options, { passed, failed: failures.length, neverHeld, cases: results }, () =>
    paragraphs(
      failures.map(describeFailure).join('\n\n'),
      neverHeld.length > 0 && `No case made these policies hold: ${neverHeld.join(', ')}`,
      `${count(passed, 'case')} passed, ${failures.length} failed.`,
    ),
  );
}

/** A test file that is named alone runs against the policies beside it. */
async function sortPaths(paths: string[]): Promise<{ policyPaths: string[]; testFiles: string[] }> {
  const named = paths.filter((path) => YAML_FILE.test(path));
  const policyPaths = paths.filter((path) => !YAML_FILE.test(path));
  const folders = policyPaths.filter((path) => !POLICY_FILE.test(path));
  const testFiles = await findFiles(named.length > 0 ? named : folders, TEST_FILE);
  if (testFiles.length === 0) throw badInput(`there are no *.test.yaml files in ${paths.join(', ')}`);
  return { policyPaths: policyPaths.length > 0 ? policyPaths : named.map(dirname), testFiles };
}

function describeFailure({ name, file, line, problems, policies, earlier }: CaseResult): string {
  const refused = earlier
    .filter(({ refusal }) => refusal !== undefined)
    .map(
      (call) =>
        `  line ${call.line}: ${call.allowed} of ${count(call.times, 'earlier call')} allowed, then ${call.refusal}`,
    );
  const reasons = policies.map(
    (policy) => `    ${policy.id} (${policy.effect}) ${policy.result}: ${conditionText(policy)}`,
  );
  return [`FAIL ${file}:${line}: ${name}`, ...problems.map((problem) => `  ${problem}`), ...reasons, ...refused]
    .map(oneLine)
    .join('\n');
}
